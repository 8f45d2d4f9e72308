import Repl.Attempt
import Repl.Kernel

/-! What Lean says of a text that has no problem to answer to. It may run no code, like an attempt. -/

namespace Repl
open Lean Elab Parser

def positionsOf (input : InputContext) (stx : Syntax) : List (String × Json) :=
  let place (byte : Nat) := toJson (input.fileMap.toPosition ⟨byte⟩)
  [("pos", place (spanOf stx).start), ("endPos", place (spanOf stx).stop)]

def goalAtHole (context : ContextInfo) : Info → IO (Option Format)
  | .ofTacticInfo info => { context with mctx := info.mctxBefore }.ppGoals (info.goalsBefore.take 1)
  | .ofTermInfo info => context.runMetaM info.lctx do
    Meta.ppGoal (← Meta.mkFreshExprMVar info.expectedType?).mvarId!
  | _ => return none

/-- Keeps each hole in `holes`, with its goal. -/
def notingHoles (cancel : IO.CancelToken) (holes : IO.Ref (Array Json)) : Elaborator :=
  fun input state stx => do
    let (after, messages) ← elaborate cancel none input { state with infoState := { enabled := true } } stx
    for tree in after.infoState.trees do
      let found := tree.foldInfo (init := #[]) fun context info found =>
        let isWritten := isHole info.stx && info.stx.getHeadInfo matches .original ..
        if isWritten then found.push (context, info) else found
      for (context, info) in found do
        if let some goal ← goalAtHole context info then
          let hole := Json.mkObj (("goal", toJson goal.pretty.trimAscii.toString) :: positionsOf input info.stx)
          holes.modify fun known => if known.contains hole then known else known.push hole
    return (after, messages)

def messageJson (message : Message) (limit : Nat) : IO Json := do
  let severity := match message.severity with
    | .information => "info" | .warning => "warning" | .error => "error"
  let data := ((← message.data.toString).take limit).trimAscii.toString
  return json% {severity: $severity, pos: $message.pos, endPos: $message.endPos, data: $data}

def runSnippet (elaborator : Elaborator) (limits : Options) (problem : Problem) (text : String) :
    CheckM (Array Json × Bool) := do
  if text.contains "import" then
    let (header, _, _) ← parseHeader (mkInputContext text "attempt.lean")
    for { module, .. } in HeaderSyntax.imports header do
      if (problem.start.env.getModuleIdx? module).isNone then reject .error s!"unknown module `{module}`"
  let result ← elaborateCommands elaborator problem text
  let added := addedConstants problem.start.env result.state.env
  let hasError := result.messages.any isError
  unless hasError do
    if let .error error ← (checkInKernel problem.start.env limits added).toBaseIO then
      reject .kernel (toString error)
  let messages ← result.messages.mapM (messageJson · (← read).feedbackCharacters)
  let axioms ← runCore (α := Array Name) result.state.env (added.flatMapM (collectAxioms ·.name))
  return (messages, !hasError && axioms.contains ``sorryAx)

end Repl
