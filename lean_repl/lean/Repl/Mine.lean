import Repl.Settings
import Repl.Statement

/-! The theorems of built modules: their text from Lean's parser, their meaning from the build. -/

namespace Repl
open Lean Elab Parser

structure Mined where
  name : String
  /-- Where the command starts, docstring and attributes included. -/
  start : Nat
  statement : Span
  proof : Span
  /-- Equal for theorems with the same elaborated statement, whatever their binders are called. -/
  fingerprint : String
  cites : Array String
  deriving ToJson

/-- The commands that change how later ones parse. All else is in the built environment already. -/
def shapesParsing (stx : Syntax) : Bool :=
  [``Command.namespace, ``Command.section, ``Command.end, ``Command.open].contains stx.getKind
    || [``Command.notation, ``Command.mixfix, ``Command.macro, ``Command.syntax].contains stx.getKind
      && (stx.find? (·.isOfKind ``Term.local)).isSome

def theoremsByPosition (env : Environment) (data : ModuleData) : Std.HashMap (Nat × Nat) ConstantInfo :=
  data.constants.foldl (init := {}) fun found info =>
    match info, declRangeExt.find? env info.name with
    | .thmInfo _, some { range, selectionRange := { pos, .. } } =>
      -- A generated theorem borrows a name or an attribute as its whole range.
      if range.pos == pos then found else found.insert (pos.line, pos.column) info
    | _, _ => found

/-- The constants that a proof both names and uses. What `simp` finds by itself is not among them. -/
def citations (info : ConstantInfo) (proof : Syntax) : Array String :=
  let written := (nodes proof).flatMap (·.getId.components.toArray)
  ((info.value? (allowOpaque := true)).getD default).getUsedConstants.filterMap fun used =>
    -- `simp [foo]` may use `foo._simp_1`.
    let name := privateToUserName used
    let name := if name.isInternalDetail then name.getPrefix else name
    if name.components.getLast?.any written.contains then some (toString name) else none

def mineModule (env : Environment) (data : ModuleData) (source : String) : IO (Array Mined) := do
  let input := mkInputContext source "module.lean"
  let theorems := theoremsByPosition env data
  let mut (_, position, _) ← parseHeader input
  let mut state := { Command.mkState env with infoState.enabled := false }
  let mut found := #[]
  repeat
    let parsed := parse input state position
    if parsed.endsFile then break
    position := parsed.next
    let stx := parsed.stx
    if shapesParsing stx then state := (← elaborate none none input state stx).1
    unless parsed.errors.isEmpty && stx[1].isOfKind ``Command.theorem do continue
    let place := input.fileMap.toPosition (stx[1][1].getPos?.getD 0)
    let some info := theorems[(place.line, place.column)]? | continue
    unless (← runCore env (collectAxioms info.name)).all standardAxioms.contains do continue
    let afterAttributes := mkNullNode ((stx[0].getArgs.extract 2 stx[0].getNumArgs).push stx[1])
    let signature := spanOf stx[1][2]
    let type := canonical env env info info.type
    found := found.push {
      name := toString (privateToUserName info.name), start := (spanOf stx).start
      statement := ⟨(spanOf afterAttributes).start, signature.stop⟩
      proof := ⟨signature.stop, (spanOf stx).stop⟩, cites := citations info stx[1][3]
      -- `hash` has 32 bits, too few for a library.
      fingerprint := s!"{hash type}-{hash type.getUsedConstants}" }
  return found

/-- Prints a line for each module under `roots`. No module comes before one that it imports. -/
def mine (sources : System.FilePath) (roots : List Name) : IO Unit := do
  unsafe enableInitializersExecution
  let env ← importModules (roots.toArray.map ({ module := · })) {} (loadExts := true) (leakEnv := true)
  Command.lintersRef.set #[]
  let modules := (env.header.moduleNames.zip env.header.moduleData).filter fun (name, _) =>
    roots.any (·.isPrefixOf name)
  for (name, data) in modules do
    let source := (← IO.FS.readFile (modToFilePath sources name "lean")).crlfToLf
    let theorems ← mineModule env data source
    IO.println (json% {module: $name, modules: $modules.size, source: $source, theorems: $theorems}).compress

end Repl
