import Repl.Gate
import Repl.Restated
import Repl.Screen
import Repl.Step

/-! Elaborates an attempt where its problem's context ends, and refuses what it may not do. -/

namespace Repl
open Lean Elab Parser

inductive Reason where
  | error | «sorry» | «axiom» | runs_code | kernel | target_missing | statement_changed | conditional
  deriving ToJson

structure Rejection where
  reason : Reason
  feedback : String
  deriving ToJson

abbrev CheckM := ReaderT Settings (ExceptT Rejection IO)

def rejectWith (reason : Reason) (feedback : String) : CheckM α := do
  let limit := (← read).feedbackCharacters
  throw ⟨reason, if feedback.length ≤ limit then feedback else (feedback.take limit).toString⟩

def reject (reason : Reason) (text : String) : CheckM α := rejectWith reason s!"error: {text}\n"

def rejectAt (input : InputContext) (stx : Syntax) (reason : Reason) (text : String) : CheckM α :=
  let position := input.fileMap.toPosition (stx.getPos?.getD 0)
  rejectWith reason (mkErrorStringWithPos input.fileName position s!"error: {text}\n")

def checkAllowed (problem : Problem) (axioms : Array Name) : CheckM Unit := do
  let settings ← read
  let declaredByProblem := problem.start.env.toKernelEnv.constants.map₂.contains
  for name in axioms do
    unless name == ``sorryAx || settings.allows name || settings.problemAxioms && declaredByProblem name do
      reject .axiom s!"the attempt depends on the axiom `{name}`"

/-- Rejects an unfinished attempt for what is wrong with its marked step, if anything is. -/
def checkSteps (problem : Problem) (env : Environment) : CheckM Unit := do
  let axiomsOf (names : Array Name) : IO _ := runCore env (names.flatMapM collectAxioms)
  let added := addedConstants problem.start.env env
  for value in added.filterMap (·.value? (allowOpaque := true)) |>.filter holdsStep do
    let opened ← value.getUsedConstants.filterM fun name =>
      return (← axiomsOf #[name]).contains ``sorryAx
    let isOpen (term : Expr) := term.getUsedConstants.any opened.contains
    for (body, tainted) in stepsIn env isOpen [] value do
      if body.hasSorry then reject .error "the step holds a `sorry`"
      checkAllowed problem (← axiomsOf body.getUsedConstants)
      let names := tainted ++ (body.getUsedConstants.filter opened.contains).toList
      unless names.isEmpty do
        let listed := ", ".intercalate (names.map (s!"`{privateToUserName · |>.eraseMacroScopes}`"))
        reject .conditional s!"the proof rests on what is still a `sorry`: {listed}"

structure Elaborated where
  state : Command.State
  /-- The attempt's own commands, each with the environment after it. -/
  commands : Array (Syntax × Environment) := #[]
  dropped : Array Span := #[]
  messages : Array Message := #[]

def elaborateCommands (elaborator : Elaborator) (problem : Problem) (text : String) :
    CheckM Elaborated := do
  let settings ← read
  let input := mkInputContext text "attempt.lean"
  let mut result : Elaborated := { state := problem.start }
  let mut position : ModuleParserState := {}
  -- `parseHeader` builds an environment, which takes as long as a short proof.
  if ["import", "module", "prelude"].any (text.contains ·) then
    let (header, start, log) ← parseHeader input
    result := { result with dropped := #[spanOf header.raw], messages := log.toList.toArray }
    position := start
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
      let newAxiom := stx.find? (·.isOfKind ``Command.axiom)
      let ((state, messages, reworded), refused) ← withGate settings problem.start.env do
        let (state, messages) ← elaborator input result.state (settings.capSyntax stx)
        let mayRepeat := newAxiom.isSome || messages.any isError
        return (state, messages, ← if mayRepeat then rewordedStep? problem input stx else pure none)
      if let some what := refused then
        rejectAt input stx .runs_code s!"{what} is not allowed in an attempt"
      repeated := reworded
      if repeated.isNone then
        if let some node := newAxiom then
          rejectAt input node .axiom "an attempt may not declare an axiom"
        if buildsSyntax stx result.state.env state.env then
          rejectAt input stx .runs_code "a definition that builds syntax is not allowed in an attempt"
        result := { result with
          state, commands := result.commands.push (stx, state.env)
          messages := result.messages ++ messages }
    if let some index := repeated then
      cursor := index + 1
      result := { result with dropped := result.dropped.push (spanOf stx) }
    if settings.firstError && result.messages.any isError then break
  return result

def elaborateAttempt (elaborator : Elaborator) (problem : Problem) (text : String) :
    CheckM Elaborated := do
  let (settings, input) := (← read, mkInputContext text "attempt.lean")
  let result ← elaborateCommands elaborator problem text
  if let some error := result.messages.find? isError then
    let shown := if settings.firstError then #[error] else result.messages
    rejectWith .error (← render shown settings.feedbackCharacters)
  if let some hole := result.commands.findSome? (·.1.find? isHole) then
    if text.contains (toString stepMark) then checkSteps problem result.state.env
    rejectAt input hole .sorry "the attempt holds a `sorry`"
  return result

end Repl
