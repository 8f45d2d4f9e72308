import Repl.Problem

/-!
Models often repeat the problem's context before their proof. An attempt starts where the context
ends, so such commands are passed over. That can lose an honest proof at worst: it adds nothing.
-/

namespace Repl
open Lean Elab Parser

def Step.declares (step : Step) : Bool :=
  !(addedConstants step.before.env step.after.env).isEmpty

/-- Whether the scope in which the step at `index` stands, or which it opens, is open at the target. -/
def Problem.inForce (problem : Problem) (index : Nat) : Bool :=
  problem.context[index]?.any fun step =>
    (problem.context.extract index problem.context.size).all
      (·.after.scopes.length ≥ step.after.scopes.length)

/-- The index of the context's command that `stx` repeats, given that `cursor` comes next. -/
def repeatedStep? (problem : Problem) (state : Command.State) (cursor : Nat) (stx : Syntax) :
    Option Nat := do
  let closes := stx.isOfKind ``Command.end
  guard !(closes && state.scopes.length > problem.start.scopes.length)
  let size := problem.context.size
  (List.range size).map (fun offset => (cursor + offset) % size) |>.find? fun index =>
    problem.context[index]?.any fun step => step.stx.structEq stx && (
      index == cursor || step.declares ||
      if closes then index > cursor else !stx.isOfKind ``Command.section && problem.inForce index)

/-- Like `repeatedStep?`, for a declaration in other words: renamed binders, say, or no docstring. -/
def rewordedStep? (problem : Problem) (input : InputContext) (stx : Syntax) : IO (Option Nat) := do
  let some name := declaredName? stx | return none
  let some index := problem.context.findIdx? (·.name == some name) | return none
  let some step := problem.context[index]? | return none
  let (after, messages) ← elaborate none none input step.before stx
  let isSame := (addedConstants step.before.env step.after.env).all fun info =>
    (privateToUserName info.name).isInternalDetail ||
    (after.env.toKernelEnv.find? info.name).any fun again =>
      again.type == info.type && (info matches .thmInfo _ || again.value? == info.value?)
  let isSound := !messages.any isError && (stx.find? isHole).isNone
  return if isSame && isSound then some index else none

end Repl
