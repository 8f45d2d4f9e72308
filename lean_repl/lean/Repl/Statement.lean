import Repl.Problem

/-! Whether an attempt declares the problem's target, compared on elaborated terms. -/

namespace Repl
open Lean

/--
`term` over the constants of `base`: a name that is new could mean anything, so its value stands in
for it. Matchers and proofs that Lean made lose their names too, which depend on what came before.
A new constant with no value becomes a metavariable. With `named`, a name that a person wrote stays
beside its value, which makes a term to compare and not to type-check.
-/
partial def inlineNew (base env : Environment) (term : Expr) (named := true) : Expr :=
  term.replace fun
    | .mdata _ inner => inlineNew base env inner named
    | .const name levels => do
      guard (!base.toKernelEnv.constants.contains name)
      let info ← env.toKernelEnv.find? name
      let some value := info.value? (allowOpaque := info matches .thmInfo _) | some (.mvar ⟨name⟩)
      let value := inlineNew base env (value.instantiateLevelParams info.levelParams levels) named
      if named && !(privateToUserName name).isInternalDetail then Expr.app (.const name []) value else value
    | _ => none

/-- A part of `info`, with universes numbered as they appear in its type. -/
def numberUniverses (info : ConstantInfo) (part : Expr) : Expr :=
  let universes := (collectLevelParams {} info.type).params.toList
  let numbered := (List.range universes.length).map fun index => Level.param (.num .anonymous index)
  part.instantiateLevelParams universes numbered

def canonical (base env : Environment) (info : ConstantInfo) (part : Expr) : Expr :=
  numberUniverses info (inlineNew base env part)

/-- Equality, except that a `sorry` in `expected` stands for anything. -/
partial def fills (expected actual : Expr) : Bool :=
  expected == actual || expected.isAppOf ``sorryAx || match expected, actual with
    | .app f a, .app g b => fills f g && fills a b
    | .lam _ s a _, .lam _ t b _ | .forallE _ s a _, .forallE _ t b _ => fills s t && fills a b
    | .letE _ s v a _, .letE _ t w b _ => fills s t && fills v w && fills a b
    | .proj _ i a, .proj _ j b => i == j && fills a b
    | _, _ => false

/-- The value of a definition, with every proof in it made the same. -/
def dataOf (base env : Environment) (info : ConstantInfo) : IO Expr := do
  let erased ← runCore env <| Meta.MetaM.run' <| Meta.transform (info.value?.getD default)
    (pre := fun term => return if ← Meta.isProof term then .done (mkConst ``lcProof) else .continue)
  return canonical base env info erased

def keepsStatement (problem : Problem) (target : ConstantInfo) (env : Environment)
    (found : ConstantInfo) : IO Bool := do
  let (base, posed) := (problem.start.env, problem.declaration.after.env)
  let statement := canonical base posed target target.type
  if statement.hasExprMVar || statement != canonical base env found found.type then return false
  if ← runCore posed (Meta.isProp target.type).run' then return true
  -- The type of a definition does not say what it defines: what the problem wrote must stay.
  let data ← dataOf base posed target
  return !data.hasExprMVar && fills data (← dataOf base env found)

/-- Whether `found` answers to the name `wanted`. Any `example` answers to an `example`. -/
def answersTo (wanted found : Name) : Bool :=
  privateToUserName wanted == privateToUserName found || (isExample wanted && isExample found)

end Repl
