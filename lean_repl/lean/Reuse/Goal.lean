import Lean

/-! All that a tactic sees of its goal, without the identifiers that differ from run to run. -/

namespace Reuse
open Lean Meta

structure Goal where
  /-- The goal's tag, then the variables. -/
  names : Array Name
  /-- For each variable: whether it is hidden, and whether it has a value. -/
  kinds : Array (BinderInfo × Bool × Bool)
  /-- The variables' types and values, then the target. Variables are loose bound ones. -/
  terms : Array ExprStructEq
  deriving BEq, Hashable

/-- No source text can spell a name with macro scopes, so their numbers do not matter. -/
def withoutScopes (name : Name) : Name :=
  if name.hasMacroScopes then name.eraseMacroScopes.num 0 else name

partial def withPlainBinders (term : Expr) : Expr :=
  term.replace fun
    | .forallE name type body info => do
      guard name.hasMacroScopes
      return .forallE (withoutScopes name) (withPlainBinders type) (withPlainBinders body) info
    | _ => none

/-- None if the goal has metavariables, which a tactic might assign. -/
def Goal.of? (goal : MetavarDecl) : OptionT MetaM Goal := do
  let variables := goal.lctx.getFVars
  let close (term : Expr) (bound : Nat) : OptionT MetaM ExprStructEq := do
    let term ← instantiateMVars term
    guard !term.hasMVar
    return withPlainBinders (term.abstractRange bound variables)
  let mut (names, kinds, terms) := (#[withoutScopes goal.userName], #[], #[])
  for decl in goal.lctx do
    terms := terms.push (← close decl.type kinds.size)
    if let some value := decl.value? then terms := terms.push (← close value kinds.size)
    names := names.push (withoutScopes decl.userName)
    kinds := kinds.push (decl.binderInfo, decl.isImplementationDetail, decl.value?.isSome)
  return { names, kinds, terms := terms.push (← close goal.type kinds.size) }

end Reuse
