import Repl.Files

/-! A problem: the last declaration of a trusted file that holds a `sorry`, and all before it. -/

namespace Repl
open Lean Elab

structure Hole extends Span where
  isTactic : Bool
  deriving ToJson

/-- Where a declaration with holes stands in its file. -/
structure Outline extends Span where
  name : String
  proof : Span
  holes : Array Hole
  /-- Whether a hole stands for a value, and not for a proof. -/
  lacksData : Bool
  /-- How many binders its type starts with, those of its section included. -/
  arity : Nat
  deriving ToJson

structure Problem where
  context : Array Step
  declaration : Step
  /-- One constant, except in a `mutual` block with holes in several. -/
  targets : Array ConstantInfo
  outline : Outline

def Problem.start (problem : Problem) : Command.State := problem.declaration.before

def isExample (name : Name) : Bool := name.getPrefix.components.getLast? == examplePrefix

def displayName (name : Name) : String :=
  if isExample name then "example" else toString (privateToUserName name)

/-- The outermost constant that `step` declares around `hole`: not a `where` helper of it. -/
def targetOf? (step : Step) (hole : Position) : Option ConstantInfo := Id.run do
  let mut best : Option (ConstantInfo × Position) := none
  for info in addedConstants step.before.env step.after.env do
    let some { range, .. } := declRangeExt.find? step.after.env info.name | continue
    if !hole.lt range.pos && !range.endPos.lt hole && best.all (range.pos.lt ·.2) then
      best := (info, range.pos)
  return best.map (·.1)

def Step.holes (step : Step) : Array Syntax := (nodes step.stx).filter isHole

def lacksData (info : ConstantInfo) : Bool :=
  (info.value? (allowOpaque := info matches .thmInfo _)).any fun value => Option.isSome <| value.find? fun
    | .const ``sorryAx [level] => !level.normalize.isAlwaysZero
    | _ => false

/-- A hash of what a command states and defines. Its proofs and its holes do not count. -/
def Step.meaning (step : Step) : Nat :=
  let digest (term : Expr) := hash (term.replace fun part => if part.isSorry then some default else none)
  addedConstants step.before.env step.after.env
    |>.filter (fun info => isExample info.name || !(privateToUserName info.name).isInternalDetail)
    |>.foldl (init := 0) fun sum info => sum + (mixHash (digest info.type)
      (if let .defnInfo { value, .. } := info then digest value else 0)).toNat

def problemOf? (context : Array Step) (step : Step) (fileMap : FileMap) : Option Problem := do
  let targets ← step.holes.mapM fun hole => targetOf? step (fileMap.toPosition (hole.getPos?.getD 0))
  let outline : Outline := {
    toSpan := spanOf step.stx, proof := proofSpan step.stx, name := displayName (← targets.back?).name
    lacksData := targets.any lacksData, arity := (← targets.back?).type.getForallArity
    holes := step.holes.map fun hole => ⟨spanOf hole, !hole.isOfKind ``Parser.Term.sorry⟩ }
  return { context, declaration := step, targets, outline }

def loadProblem (source : String) : FilesM Problem := do
  let steps ← loadFile source
  let some index := (List.range steps.size).reverse.find? (steps[·]?.any (!·.holes.isEmpty))
    | throw (.userError "the problem has no `sorry`")
  let some problem := steps[index]?.bind (problemOf? (steps.extract 0 index) · source.toFileMap)
    | throw (.userError "the problem's last `sorry` is not in a theorem or a definition")
  return problem

def outlineFile (source : String) : FilesM Json := do
  let (fileMap, steps) := (source.toFileMap, ← loadFile source)
  let outlines := steps.filterMap fun step => (problemOf? #[] step fileMap).map (·.outline)
  let meanings := steps.map fun step => ((spanOf step.stx).start, step.meaning)
  return json% {outlines: $outlines, meanings: $meanings}

end Repl
