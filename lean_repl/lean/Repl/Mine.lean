import Repl.Settings
import Repl.Statement

/-! The theorems of built modules: their text from Lean's parser, their meaning from the build. -/

namespace Repl
open Lean Elab Parser

structure Mined where
  name : String
  /-- From the start of its command to its docstring or attributes: any `open … in` before it. -/
  preamble : Span
  statement : Span
  proof : Span
  /-- Those beyond the standard ones, `sorryAx` among them. -/
  axioms : Array String
  /-- Equal for theorems with the same elaborated statement, whatever their binders are called. -/
  fingerprint : String
  cites : Array String
  deriving ToJson

/-- The commands that change how later ones parse. All else is in the built environment already. -/
def shapesParsing (stx : Syntax) : Bool :=
  [``Command.namespace, ``Command.section, ``Command.end, ``Command.open].contains stx.getKind
    || [``Command.notation, ``Command.mixfix, ``Command.macro, ``Command.syntax].contains stx.getKind
      && (stx.find? (·.isOfKind ``Term.local)).isSome

/-- By the place of their names. -/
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

/-- A macro that takes no modifiers gets an empty place for them, and so a declaration's shape. -/
partial def innermost (command : Syntax) : Syntax :=
  if command.isOfKind ``Command.in then innermost command[2]
  else if command[1].isOfKind ``Command.declId then mkNullNode #[mkNullNode, command]
  else command

/-- By its shape, because a library's `lemma` is syntax of its own. -/
def isTheorem (stx : Syntax) : Bool :=
  stx[1][1].isOfKind ``Command.declId && stx[1][2].isOfKind ``Command.declSig
    && stx[1][0].isAtom && stx[1][0].getAtomVal != "instance"

def describe (env : Environment) (info : ConstantInfo) (command stx : Syntax) : IO Mined := do
  let afterAttributes := mkNullNode ((stx[0].getArgs.extract 2 stx[0].getNumArgs).push stx[1])
  let signature := spanOf stx[1][2]
  let type := canonical env env info info.type
  let axioms ← runCore env (collectAxioms info.name)
  return {
    name := toString (privateToUserName info.name)
    preamble := ⟨(spanOf command).start, (spanOf stx).start⟩
    statement := ⟨(spanOf afterAttributes).start, signature.stop⟩
    proof := ⟨signature.stop, (spanOf stx).stop⟩, cites := citations info stx[1][3]
    axioms := (axioms.filter (!standardAxioms.contains ·)).map toString
    -- `hash` has 32 bits, too few for a library.
    fingerprint := s!"{hash type}-{hash type.getUsedConstants}" }

/-- Also the names of the theorems that it leaves out: those that do not parse, or are `mutual`. -/
def mineModule (env : Environment) (data : ModuleData) (source : String) :
    IO (Array Mined × Array String × Array String) := do
  let input := mkInputContext source "module.lean"
  let theorems := theoremsByPosition env data
  let theoremOf (stx : Syntax) :=
    let place := input.fileMap.toPosition (stx[1][1].getPos?.getD 0)
    if isTheorem stx then theorems[(place.line, place.column)]? else none
  let nameOf (info : ConstantInfo) := toString (privateToUserName info.name)
  let mut (_, position, _) ← parseHeader input
  let mut state := { Command.mkState env with infoState.enabled := false }
  let mut (found, unparsed, inMutual) := (#[], #[], #[])
  repeat
    let parsed := parse input state position
    if parsed.endsFile then break
    position := parsed.next
    let stx := innermost parsed.stx
    if shapesParsing parsed.stx then state := (← elaborate none none input state stx).1
    if stx.isOfKind ``Command.mutual then
      inMutual := inMutual ++ (stx[1].getArgs.filterMap theoremOf).map nameOf
    let some info := theoremOf stx | continue
    -- A parser that stops early reports no error, so the end must be where the build saw it.
    let isWhole := (declRangeExt.find? env info.name).any fun built =>
      built.range.endPos == input.fileMap.toPosition (stx.getTailPos?.getD 0)
    if parsed.errors.isEmpty && isWhole then found := found.push (← describe env info parsed.stx stx)
    else unparsed := unparsed.push (nameOf info)
  return (found, unparsed, inMutual)

/-- Prints a line for each imported module that is `wanted`, after those that it imports. -/
def mine (imports : List Name) (wanted : Name → Bool) : IO Unit := do
  unsafe enableInitializersExecution
  let env ← importModules (imports.toArray.map ({ module := · })) {} (loadExts := true) (leakEnv := true)
  Command.lintersRef.set #[]
  let sources := System.SearchPath.parse ((← IO.getEnv "LEAN_SRC_PATH").getD "")
  let total := (env.header.moduleNames.filter wanted).size
  let mut depths : Std.HashMap Name Nat := {}
  for name in env.header.moduleNames, data in env.header.moduleData do
    let depth := data.imports.foldl (fun depth imported => max depth (depths.getD imported.module 0 + 1)) 0
    depths := depths.insert name depth
    unless wanted name do continue
    let some file ← SearchPath.findModuleWithExt sources "lean" name
      | throw (.userError s!"the source of {name} is missing")
    let source := (← IO.FS.readFile file).crlfToLf
    let (theorems, unparsed, inMutual) ← mineModule env data source
    IO.println (json% {
      module: $name, modules: $total, depth: $depth, source: $source,
      theorems: $theorems, unparsed: $unparsed, inMutual: $inMutual }).compress

end Repl
