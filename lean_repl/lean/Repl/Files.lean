import Repl.Frontend

/-!
Trusted files, elaborated once. Their commands form a tree, so that files which start alike
(the problems of one library file, say) share the work.
-/

namespace Repl
open Lean Elab Parser

/-- One elaborated command of a trusted file. -/
structure Step where
  /-- The source from the end of the step before to the start of the next. -/
  text : ByteArray
  stx : Syntax
  name : Option Name
  before : Command.State
  after : Command.State
  next : ModuleParserState
  errors : Array Message

instance : Nonempty Step :=
  let state := Command.mkState (Classical.choice inferInstance)
  ⟨⟨.empty, .missing, none, state, state, {}, #[]⟩⟩

structure Files where
  afterImport : Environment → Environment
  options : Options
  imports : Std.HashMap String Environment := {}
  /-- By the text of their header: the state after the imports, and a node of the tree. -/
  roots : Std.HashMap String (Command.State × Nat) := {}
  children : Std.HashMap Nat (Array (Step × Nat)) := {}
  size : Nat := 0

abbrev FilesM := StateRefT Files IO

def newNode : FilesM Nat := modifyGet fun files => (files.size, { files with size := files.size + 1 })

def importOnce (header : HeaderSyntax) (input : InputContext) : FilesM Environment := do
  let key := toString header.raw
  if let some env := (← get).imports[key]? then return env
  unsafe enableInitializersExecution
  let (env, log) ← processHeader header {} {} input (leakEnv := true) (mainModule := `_stdin)
  if log.hasErrors then throw (.userError (← render log.toList.toArray))
  -- Linters cost time and add nothing to a verdict. Imports register their own.
  Command.lintersRef.set #[]
  let env := (← get).afterImport env
  modify fun files => { files with imports := files.imports.insert key env }
  return env

def rootOf (source : ByteArray) (input : InputContext) :
    FilesM (Command.State × Nat × ModuleParserState) := do
  let (header, position, log) ← parseHeader input
  if log.hasErrors then throw (.userError (← render log.toList.toArray))
  let key := String.fromUTF8! (source.extract 0 position.pos.byteIdx)
  if let some (state, node) := (← get).roots[key]? then return (state, node, position)
  let env ← importOnce header input
  -- After the imports, which may declare some of the options.
  let options ← Language.Lean.reparseOptions (← get).options
  let state := { Command.mkState env {} options with infoState.enabled := false }
  let node ← newNode
  modify fun files => { files with roots := files.roots.insert key (state, node) }
  return (state, node, position)

/-- The known steps after `node` with which `source` goes on at `offset`. -/
def continuations (source : ByteArray) (node offset : Nat) : FilesM (Array (Step × Nat)) :=
  return (← get).children.getD node #[] |>.filter fun (step, _) =>
    source.extract offset (offset + step.text.size) == step.text

/-- A known step that needs no parsing: the command after it is known too, so it ends as it did. -/
def settledStep? (source : ByteArray) (node offset : Nat) : FilesM (Option (Step × Nat)) := do
  (← continuations source node offset).findM? fun (step, child) =>
    return !(← continuations source child step.next.pos.byteIdx).isEmpty

/-- Elaborates a file. Throws Lean's messages if it has an error. -/
def loadFile (text : String) : FilesM (Array Step) := do
  let input := mkInputContext text "problem.lean"
  let source := text.toUTF8
  let mut (state, node, position) ← rootOf source input
  let mut steps := #[]
  repeat
    let offset := position.pos.byteIdx
    let mut known ← settledStep? source node offset
    if known.isNone then
      let parsed := parse input state position
      unless parsed.errors.isEmpty do throw (.userError (← render parsed.errors))
      if parsed.endsFile then break
      known := (← continuations source node offset).find? (·.1.next.pos == parsed.next.pos)
      if known.isNone then
        let (after, messages) ← elaborate none none input state parsed.stx
        let step : Step := {
          text := source.extract offset parsed.next.pos.byteIdx, stx := parsed.stx
          name := declaredName? parsed.stx, before := state, after, next := parsed.next
          errors := messages.filter isError }
        let entry := (step, ← newNode)
        modify fun files => { files with
          children := files.children.insert node ((files.children.getD node #[]).push entry) }
        known := entry
    let some (step, child) := known | break
    unless step.errors.isEmpty do throw (.userError (← render step.errors))
    steps := steps.push step
    (state, node, position) := (step.after, child, step.next)
  return steps

end Repl
