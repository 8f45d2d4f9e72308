import Reuse.Goal

/-!
A repair mostly changes one step and keeps those after it. This remembers how each costly tactic
ended on its goal, closing it or failing, wherever in a proof the two meet again.
-/

namespace Reuse
open Lean Meta Elab Tactic

structure Call where
  elaborator : Name
  source : String
  opened : List OpenDecl
  /-- What `first` changes, and `with_reducible` and its like. -/
  mode : Bool × Bool × UInt64
  goal : Goal
  deriving BEq

instance : Hashable Call := ⟨fun call => mixHash (hash call.source) (hash call.goal)⟩

inductive Ending where
  /-- `proof` is over the goal's variables, and over `lemmas`, which the tactic declared. -/
  | closed (proof : Expr) (lemmas : Array TheoremVal)
  | failed (offset : Nat) (message : MessageData)

structure Known where
  tactic : Syntax
  options : Options
  ending : Ending
  heartbeats : Nat

/-- What is known of the tactics in the proofs of one statement. -/
structure Memo where
  /-- The environment in which each of those proofs starts. -/
  base : Environment
  calls : Std.HashMap Call Known := {}
  /-- Those of `calls`. The others are not worth a look-up. -/
  elaborators : NameSet := {}

/-- About half a millisecond. -/
def costlyHeartbeats := 10000

def Call.of? (elaborator : Name) (tactic : Syntax) (goal : MetavarDecl) : OptionT TacticM Call := do
  let some source := tactic.getSubstring? (withLeading := false) (withTrailing := false) | failure
  guard (tactic.find? fun node => node.isMissing || node.getId.hasMacroScopes).isNone
  let some goal ← (Goal.of? goal).run | failure
  let (recover, errToSorry) := ((← readThe Tactic.Context).recover, (← readThe Term.Context).errToSorry)
  let mode := (recover, errToSorry, (← readThe Meta.Context).configKey)
  return { elaborator, source := source.toString, opened := ← getOpenDecls, mode, goal }

def startOf (stx : Syntax) : Nat := (stx.getPos?.getD 0).byteIdx

def isOver (base : Environment) (term : Expr) : Bool := term.getUsedConstants.all base.contains

def closedBy? (base : Environment) (goal : MVarId) : OptionT TacticM Ending := goal.withContext do
  guard ((← getGoals).all (· == goal) && (← isProp (← goal.getType)))
  let proof ← instantiateMVars (.mvar goal)
  let context ← getLCtx
  -- A recursive call carries its place in the source.
  guard (!proof.hasMVar && !proof.hasAnyFVar fun id => (context.find? id).all (·.isAuxDecl))
  let lemmas ← proof.getUsedConstants.filter (!base.contains ·) |>.mapM fun name => do
    let some (.thmInfo lemma) := (← getEnv).find? name | failure
    guard (isOver base lemma.type && isOver base lemma.value)
    return lemma
  return .closed (proof.abstract context.getFVars) lemmas

def failedBy? (tactic : Syntax) : Exception → Option Ending
  | .error ref message => do
    guard (startOf tactic ≤ startOf ref && startOf ref < (← tactic.getTailPos?).byteIdx)
    return .failed (startOf ref - startOf tactic) message
  | .internal .. => none

def Known.repeat (known : Known) (tactic : Syntax) (goal : MVarId) : TacticM Unit := goal.withContext do
  IO.addHeartbeats known.heartbeats
  checkSystem "tactic execution"
  match known.ending with
  | .failed offset message =>
    let position := ⟨startOf tactic + offset⟩
    throw (.error (.atom (.synthetic position position) "") message)
  | .closed proof lemmas =>
    let names ← withOptions (·.setBool `warn.sorry false) <| lemmas.mapM fun lemma =>
      return (lemma.name, ← mkAuxLemma lemma.levelParams lemma.type lemma.value)
    let proof := proof.replace fun term => do
      let .const name levels := term | none
      return .const (← names.find? (·.1 == name)).2 levels
    goal.assign (proof.instantiateRev (← getLCtx).getFVars)
    setGoals []

/-- `classical` and `open … in` start a scope, with instances and lemmas that a goal does not show. -/
def hasScopeOf (base env : Environment) : Bool :=
  let depth (env : Environment) := (instanceExtension.ext.getState (asyncMode := .local) env).stateStack.length
  depth base == depth env && unsafe ptrEq (instanceExtension.getState base) (instanceExtension.getState env)

def remembering (memo : IO.Ref Memo) (elaborator : Name) (run : Tactic) : Tactic := fun tactic => do
  let [goal] ← getGoals | run tactic
  let base := (← memo.get).base
  -- Lean's own snapshots serve a tactic that is given one.
  if (← readThe Term.Context).tacSnap?.isSome || (← goal.isAssigned) || !hasScopeOf base (← getEnv) then
    return ← run tactic
  let (before, options, decl) := (← getMCtx, ← getOptions, ← goal.getDecl)
  let call? := (withMCtx before (Call.of? elaborator tactic decl).run : TacticM _)
  if (← memo.get).elaborators.contains elaborator then
    if let some known := (← call?).bind (← memo.get).calls.get? then
      if known.tactic.structEq tactic && known.options == options then
        return ← known.repeat tactic goal
  let messages := (← Core.getMessageLog).unreported.size
  let started ← IO.getNumHeartbeats
  let failure ← Tactic.tryCatch (run tactic *> pure none) (pure ∘ some)
  let heartbeats := (← IO.getNumHeartbeats) - started
  if heartbeats ≥ costlyHeartbeats && (← Core.getMessageLog).unreported.size == messages then
    if let some ending ← failure.elim (closedBy? base goal).run (pure ∘ failedBy? tactic) then
      if let some call ← call? then
        -- A name that the attempt declared may mean something else in the next one.
        if call.goal.terms.all (isOver base ·.val) then
          memo.modify fun memo => { memo with
            calls := memo.calls.insert call { tactic, options, ending, heartbeats }
            elaborators := memo.elaborators.insert elaborator }
  if let some exception := failure then throw exception

/-- `decide +kernel` asks the kernel whether to succeed, so the kernel has to answer. -/
def withKernel (run : Tactic) : Tactic := fun tactic =>
  withOptions (debug.skipKernelTC.set · false) (run tactic)

/-- Makes each tactic of `env` consult the memo that `current` holds when the tactic runs. -/
def wrapTactics (current : IO.Ref (Option (IO.Ref Memo))) (stopsAtError : Bool)
    (env : Environment) : Environment :=
  tacticElabAttribute.ext.modifyState env fun state =>
    let wrap (entry : KeyedDeclsAttribute.AttributeEntry Tactic) :=
      let run := if entry.key == ``Parser.Tactic.decide then withKernel entry.value else entry.value
      { entry with value := fun tactic => do
          let some memo ← current.get | entry.value tactic
          -- `first` can take back an error, but not one that a snapshot has reported.
          if stopsAtError && (← Core.getMessageLog).reported.any (·.severity matches .error) then
            throwAbortTactic
          remembering memo entry.declName run tactic }
    { state with table := state.table.fold (init := state.table) fun table kind entries =>
        table.insert kind (entries.map wrap) }

end Reuse
