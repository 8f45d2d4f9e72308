import Repl.Frontend

/-!
What one step of an unfinished proof rests on. A step starts with `have oprover_step := True.intro`.
This decides no verdict of `verified`: an attempt that holds a `sorry` never gets one.
-/

namespace Repl
open Lean

def stepMark : Name := `oprover_step

/-- The body of a step, if `term` is one. Older Leans write `have` with `letFun`. -/
def stepBody? : Expr → Option Expr
  | .letE name _ _ body _ | .lam name _ body _ => if name == stepMark then body else none
  | _ => none

def holdsStep (term : Expr) : Bool := (term.find? (stepBody? · |>.isSome)).isSome

/-- For each variable in scope, innermost first: its name, if it comes from an open hole. -/
abbrev Taints := List (Option Name)

def taintsUsed (taints : Taints) (term : Expr) : List Name :=
  (List.range taints.length).filterMap fun index =>
    (taints.getD index none).filter fun _ => term.hasLooseBVar index

/-- For an eliminator, whether each argument is a branch. It takes the others apart. -/
def branchesOf (type : Expr) : Array Bool := Id.run do
  let mut (type, heads) := (type, #[])
  while type.isForall do
    let parameter := type.bindingDomain!.instantiateRev ((Array.range heads.size).map variableAt)
    heads := heads.push parameter.getForallBody.getAppFn
    type := type.bindingBody!
  let result := (type.instantiateRev ((Array.range heads.size).map variableAt)).getAppFn
  return heads.map fun head => result.isFVar && head == result
where variableAt (index : Nat) : Expr := .fvar ⟨.num .anonymous index⟩

/-- Each step in `term`, with the tainted variables that it uses. `fresh` binders are tainted. -/
partial def stepsIn (env : Environment) (isOpen : Expr → Bool) (taints : Taints) (term : Expr)
    (fresh := false) : List (Expr × List Name) :=
  let isTainted (part : Expr) := isOpen part || !(taintsUsed taints part).isEmpty
  let under (name : Name) (tainted : Bool) := (if tainted then some name else none) :: taints
  if let some body := stepBody? term then [(body, taintsUsed (none :: taints) body)]
  else if !holdsStep term then []
  else match term with
    | .lam name _ body _ => stepsIn env isOpen (under name fresh) body fresh
    | .letE name _ value body _ =>
      stepsIn env isOpen taints value ++ stepsIn env isOpen (under name (isTainted value)) body
    | .mdata _ inner | .proj _ _ inner => stepsIn env isOpen taints inner fresh
    | .app .. =>
      let (head, arguments) := (term.getAppFn, term.getAppArgs)
      let branches := (head.constName?.bind env.find?).elim #[] (branchesOf ·.type)
      let indices := List.range arguments.size
      let isFed := indices.any fun i => !branches.getD i false && isTainted arguments[i]!
      stepsIn env isOpen taints head isFed ++ indices.flatMap fun i =>
        stepsIn env isOpen taints arguments[i]! (isFed && branches.getD i false)
    | _ => []

end Repl
