import Repl.Gate
import Repl.Restated
import Repl.Screen
import Repl.Statement

/-! The verdict on an attempt. -/

namespace Repl
open Lean Elab Parser

inductive Reason where
  | error | «sorry» | «axiom» | runs_code | kernel | target_missing | statement_changed | conditional
  deriving ToJson

structure Rejection where
  reason : Reason
  feedback : String
  deriving ToJson

structure Acceptance where
  /-- What of the attempt is not its own: imports, repeated context, all after `#exit`. -/
  dropped : Array Span
  declaration : Span
  proof : Span
  deriving ToJson

abbrev CheckM := ExceptT Rejection IO

def reject (reason : Reason) (text : String) : CheckM α := throw ⟨reason, s!"error: {text}\n"⟩

def rejectAt (input : InputContext) (stx : Syntax) (reason : Reason) (text : String) : CheckM α :=
  let position := input.fileMap.toPosition (stx.getPos?.getD 0)
  throw ⟨reason, mkErrorStringWithPos input.fileName position s!"error: {text}\n"⟩

structure Elaborated where
  state : Command.State
  /-- The attempt's own commands, each with the environment after it. -/
  commands : Array (Syntax × Environment) := #[]
  dropped : Array Span := #[]
  messages : Array Message := #[]

def elaborateAttempt (problem : Problem) (text : String) : CheckM Elaborated := do
  let input := mkInputContext text "attempt.lean"
  let (header, start, _) ← parseHeader input
  let mut result : Elaborated := { state := problem.start, dropped := #[spanOf header.raw] }
  let mut position := start
  let mut cursor := 0
  repeat
    let mut parsed := parse input result.state position
    -- A repeated command may need the notation of its own place in the context.
    if let (true, some step) := (cursor > 0 || !parsed.errors.isEmpty, problem.context[cursor]?) then
      let again := parse input step.before position
      if again.errors.isEmpty && again.stx.structEq step.stx then parsed := again
    let stx := parsed.stx
    position := parsed.next
    result := { result with messages := result.messages ++ parsed.errors }
    if parsed.endsFile then
      result := { result with dropped := result.dropped.push ⟨(spanOf stx).start, text.utf8ByteSize⟩ }
      break
    let mut repeated := repeatedStep? problem result.state cursor stx
    if repeated.isNone then
      if let some (node, what) := screen stx then
        rejectAt input node .runs_code s!"{what} is not allowed in an attempt"
      if let some node := stx.find? (·.isOfKind ``Command.axiom) then
        repeated ← rewordedStep? problem input stx
        if repeated.isNone then rejectAt input node .axiom "an attempt may not declare an axiom"
      else
        let ((state, messages, reworded), refused) ← withGate problem.start.env do
          let (state, messages) ← elaborate input result.state stx
          return (state, messages, ← if messages.any isError then rewordedStep? problem input stx else pure none)
        if let some what := refused then
          rejectAt input stx .runs_code s!"{what} is not allowed in an attempt"
        repeated := reworded
        if repeated.isNone then
          result := { result with
            state, commands := result.commands.push (stx, state.env)
            messages := result.messages ++ messages }
    if let some index := repeated then
      cursor := index + 1
      result := { result with dropped := result.dropped.push (spanOf stx) }
  if result.messages.any isError then throw ⟨.error, ← render result.messages⟩
  if let some hole := result.commands.findSome? (·.1.find? isHole) then
    rejectAt input hole .sorry "the attempt holds a `sorry`"
  return result

def standardAxioms : List Name := [``propext, ``Classical.choice, ``Quot.sound]

def checkAxioms (problem : Problem) (env : Environment) (added : Array ConstantInfo) : CheckM Unit := do
  let declaredByProblem := problem.start.env.toKernelEnv.constants.map₂.contains
  for info in added do
    if info.getUsedConstantsAsSet.contains ``sorryAx then
      reject .sorry s!"`{privateToUserName info.name}` uses `sorry`"
  let used ← runCore (α := Array Name) env (added.flatMapM (collectAxioms ·.name))
  for name in used do
    unless name == ``sorryAx || standardAxioms.contains name || declaredByProblem name do
      reject .axiom s!"the attempt depends on the axiom `{name}`"
  if used.contains ``sorryAx then
    reject .conditional "the proof rests on another declaration that is still a `sorry`"

/-- Sends all that the attempt added to the kernel again, whatever options it was added under. -/
def replayInKernel (problem : Problem) (added : Array ConstantInfo) : CheckM Unit := do
  let constants := added.foldl (init := {}) fun constants info => constants.insert info.name info
  if let .error error ← (problem.start.env.replay constants).toBaseIO then
    reject .kernel (toString error)

def findTarget (problem : Problem) (env : Environment) (added : Array ConstantInfo)
    (target : ConstantInfo) : CheckM Name := do
  let candidates := added.filter fun info =>
    -- `replayInKernel` passes over what is unsafe or partial.
    answersTo target.name info.name && (info matches .thmInfo _ | .defnInfo _)
      && !info.isUnsafe && !info.isPartial
  let name := displayName target.name
  if candidates.isEmpty then reject .target_missing s!"the attempt does not prove `{name}`"
  let some found ← candidates.findM? (keepsStatement problem target env ·)
    | reject .statement_changed s!"the attempt changes the statement of `{name}`"
  return found.name

def check (problem : Problem) (text : String) : CheckM Acceptance := do
  let attempt ← elaborateAttempt problem text
  let env := attempt.state.env
  let added := addedConstants problem.start.env env
  let found ← problem.targets.mapM (findTarget problem env added)
  replayInKernel problem added
  checkAxioms problem env added
  let declaration := attempt.commands.findSome? (fun (stx, env) =>
    if found.all env.toKernelEnv.constants.contains then some stx else none) |>.getD .missing
  return { dropped := attempt.dropped, declaration := spanOf declaration, proof := proofSpan declaration }

end Repl
