import Repl.Serve

/-! The same rules with no reuse of work, for a Lean on which `Reuse` does not build. -/

def main : List String → IO Unit := Repl.run none
