import Repl.Frontend

/-! What the user asks of every check, and the cap on heartbeats. -/

namespace Repl
open Lean Elab Parser

structure Settings where
  /-- In the unit of `maxHeartbeats`. -/
  heartbeats : Nat
  feedbackCharacters : Nat
  /-- Allowed beside the standard ones. -/
  axioms : Array String
  /-- Whether those that the problem declares are allowed too. -/
  problemAxioms : Bool
  /-- Whether one error is feedback enough, so that all after it can be skipped. -/
  firstError : Bool
  reuse : Bool
  /-- What every file starts with. -/
  options : LeanOptions
  deriving FromJson

def standardAxioms : List Name := [``propext, ``Classical.choice, ``Quot.sound]

def Settings.allowsNative (settings : Settings) : Bool := settings.axioms.contains "Lean.ofReduceBool"

/-- `native_decide` and `bv_decide` compile a definition, and declare an axiom, under such a name. -/
def isNative (name : Name) : Bool := name.components.contains `_native

def Settings.allows (settings : Settings) (name : Name) : Bool :=
  standardAxioms.contains name || settings.axioms.contains (toString name)
    || settings.allowsNative && (isNative name || name == `Lean.trustCompiler)

def Settings.cap (settings : Settings) (wanted : Nat) : Nat :=
  if wanted == 0 then settings.heartbeats else min wanted settings.heartbeats

/-- Under a problem's `doc.verso`, the docstring of an attempt would run code that no screen sees. -/
def Settings.capState (settings : Settings) (state : Command.State) : Command.State :=
  { state with scopes := state.scopes.map fun scope =>
    let opts := if doc.verso.get scope.opts then doc.verso.set scope.opts false else scope.opts
    { scope with opts := maxHeartbeats.set opts (settings.cap (maxHeartbeats.get opts)) } }

def setsOption (node : Syntax) : Bool :=
  [``Command.set_option, ``Term.set_option, ``Tactic.set_option].contains node.getKind

def Settings.capSyntax (settings : Settings) (command : Syntax) : Syntax :=
  if (command.find? setsOption).isNone then command else
  command.rewriteBottomUp fun node =>
    if setsOption node && node[1].getId == `maxHeartbeats then
      let capped := settings.cap (node[3].isNatLit?.getD 0)
      node.setArg 3 (Syntax.mkNumLit (toString capped) node[3].getHeadInfo)
    else node

end Repl
