import Repl.Settings

/-!
Syntax that an attempt may not use, refused before it is elaborated. This names what Lean itself
offers; `Repl.Gate` stops code that arrives through syntax this file has never heard of.
-/

namespace Repl
open Lean Parser

def refusedKinds : List (SyntaxNodeKind × String) := [
  (``Command.eval, "#eval"), (``Command.evalBang, "#eval!"), (``Command.guardCmd, "#guard"),
  (``Lean.runCmd, "run_cmd"), (``Lean.runElab, "run_elab"), (``Lean.runMeta, "run_meta"),
  (``Tactic.runTac, "run_tac"), (``Lean.byElab, "by_elab"), (``Lean.includeStr, "include_str"),
  (``Command.elab, "elab"), (``Command.elab_rules, "elab_rules"),
  (``Command.initialize, "initialize"), (``Command.unsafe, "unsafe"), (``Term.unsafe, "unsafe"),
  (``Command.binderPredicate, "binder_predicate"),
  (``Tactic.bvTrace, "bv_decide?"), (``Tactic.bvCheck, "bv_check"),
  (``Lean.guardMsgsCmd, "#guard_msgs"),
  (``Attr.extern, "@[extern]"), (``Attr.export, "@[export]"), (``Attr.macro, "@[macro]")]

def refusedAttributes : List Name :=
  [`implemented_by, `csimp, `init, `builtin_init, `app_unexpander]

/-- Families of options that switch checks off, name a program to run, or run text as code. -/
def refusedOptions : List Name := [`debug, `compiler, `interpreter, `bootstrap, `sat, `doc]

/-- The names under which Lean stores the tactic of a binder `(h : p := by …)`. -/
def isAutoTactic (name : Name) : Bool :=
  name.eraseMacroScopes.components.any (·.toString.startsWith "_auto")

/-- A macro's own code is made of Lean's terms, so a rule for those could rewrite that code. -/
def rewritesLean (alternative : Syntax) : Bool :=
  (alternative[1].find? (·.isQuot)).all fun pattern =>
    let kind := pattern.getQuotContent.getKind
    kind == identKind || [`Lean.Parser.Term, `Lean.Parser.Command].any (·.isPrefixOf kind)

def refusedSyntax? (node : Syntax) : Option String := do
  let kind := node.getKind
  if let some name := refusedKinds.lookup kind then return s!"`{name}`"
  -- A name that is not written out could be any name, once a macro fills it in.
  if kind == ``Attr.simple && (!node[0].isIdent || refusedAttributes.contains node[0].getId) then
    return s!"the attribute `{node[0].getId}`"
  if node.isIdent && (isNative node.getId || isAutoTactic node.getId) then
    return s!"the name `{node.getId}`"
  if node.isAntiquot && !node.getAntiquotTerm.isIdent && !node.getAntiquotTerm.isOfKind ``Term.hole
      && !node.getAntiquotTerm.isAtom then
    return "an antiquotation that computes"
  if setsOption node && (!node[1].isIdent || refusedOptions.contains node[1].getId.getRoot) then
    return s!"the option `{node[1].getId}`"
  let rules := if kind == ``Command.macro_rules then node.getArgs.back![0].getArgs else #[]
  if rules.any rewritesLean then return "a macro for Lean's own terms or commands"
  let expansions := if kind == ``Command.macroRhs then #[node[0]] else rules.map (·[3])
  guard (!expansions.all (·.isQuot))
  return "a macro that is more than a quotation"

/-- The first node of `command` that is refused, and what to call it. -/
def screen (command : Syntax) : Option (Syntax × String) :=
  (nodes command).findSome? fun node => (refusedSyntax? node).map (node, ·)

end Repl
