import Repl.Serve
import Reuse.Commands

def main (arguments : List String) : IO Unit := do
  Repl.run (some (← Reuse.shortcut)) arguments
