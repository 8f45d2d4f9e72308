import Reuse.Commands

def main : List String → IO Unit := Repl.run (some Reuse.shortcut)
