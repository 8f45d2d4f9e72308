import Repl.Screen

/-!
Whatever syntax asks for it, an attempt's code runs only after it is compiled. While the gate is
up, the compiler takes pure, safe code alone: a helper definition or a tactic's settings, but
nothing that can act on the world or build a term by hand.
-/

namespace Repl
open Lean

/-- The types from which all effects and all metaprograms are made. -/
def effectRoots : List Name := [``EST, ``ST, ``IO.RealWorld, ``Task, ``Expr]

/-- The constants that say what a value of this constant can do. -/
def typeDependencies : ConstantInfo → Array Name
  | .thmInfo _ => #[]
  | .inductInfo info => info.type.getUsedConstants ++ info.ctors
  | .defnInfo info =>
    let isType := info.type.getForallBody.isSort
    info.type.getUsedConstants ++ if isType then info.value.getUsedConstants else #[]
  | info => info.type.getUsedConstants

def reaches (roots : List Name) (env : Environment) (names : Array Name) : Bool := Id.run do
  let mut pending := names
  let mut seen : NameSet := {}
  while let some name := pending.back? do
    pending := pending.pop
    if roots.contains name then return true
    unless seen.contains name || name == ``autoParam || isAutoTactic name do
      seen := seen.insert name
      pending := pending ++ ((env.find? name).map typeDependencies).getD #[]
  return false

def objection? (settings : Settings) (trusted env : Environment) (name : Name) : Option String := do
  let info ← env.find? name
  let used := info.type.getUsedConstants ++ (← info.value? (allowOpaque := true)).getUsedConstants
  if isNative name && !settings.allowsNative then "native evaluation"
  else if used.any fun name => (trusted.find? name).any (·.isUnsafe) then "unsafe code"
  else if reaches effectRoots env used then "a metaprogram or code with effects"
  else none

open Parser.Command in
partial def declaresSyntax (command : Syntax) : Bool :=
  if command.isOfKind ``«in» then
    [``«set_option», ``«open»].contains command[0].getKind && declaresSyntax command[2]
  else [``«macro», ``«macro_rules», ``«notation», ``mixfix, ``«syntax», ``syntaxAbbrev, ``syntaxCat]
    |>.contains command.getKind

/-- Syntax that a definition builds has not been screened, and a macro could put it in place. -/
def buildsSyntax (command : Syntax) (before after : Environment) : Bool :=
  !declaresSyntax command && (addedConstants before after).any fun info =>
    !(info matches .thmInfo _) && !isAutoTactic info.name &&
      reaches [``Syntax, ``ParserDescr] after info.getUsedConstantsAsSet.toArray

/--
Runs `action` with the gate up, and says what the gate refused, if anything. That is reported
here and not as a message, because `first` or `#guard_msgs` could swallow a message.
-/
def withGate (settings : Settings) (trusted : Environment) (action : IO α) :
    IO (α × Option String) := do
  let refused ← IO.mkRef none
  let compile ← compileDeclsRef.get
  compileDeclsRef.set fun names options => do
    for name in names do
      if let some objection := objection? settings trusted (← getEnv) name then
        refused.set objection
        throwError "{objection} is not allowed in an attempt"
    -- A false premise would make a cast, and so memory, unsafe.
    if ← names.anyM fun name => return (← collectAxioms name).contains ``sorryAx then return
    compile names options
  try return (← action, ← refused.get) finally compileDeclsRef.set compile

end Repl
