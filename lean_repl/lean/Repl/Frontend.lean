import Lean

/-! Parsing and elaborating one command at a time, without losing a message. -/

namespace Repl
open Lean Elab Parser

/-- A range of UTF-8 bytes. -/
structure Span where
  start : Nat
  stop : Nat
  deriving ToJson, Inhabited

def spanOf (stx : Syntax) : Span :=
  ⟨(stx.getPos?.getD 0).byteIdx, (stx.getTailPos?.getD 0).byteIdx⟩

structure Parsed where
  stx : Syntax
  next : ModuleParserState
  errors : Array Message
  deriving Inhabited

def parse (input : InputContext) (state : Command.State) (position : ModuleParserState) : Parsed :=
  let scope := state.scopes.head!
  let context := { env := state.env, options := scope.opts, currNamespace := scope.currNamespace,
                   openDecls := scope.openDecls }
  let (stx, next, log) := parseCommand input context position {}
  { stx, next, errors := log.toList.toArray }

def Parsed.endsFile (parsed : Parsed) : Bool :=
  parsed.stx.isOfKind ``Command.eoi || parsed.stx.isOfKind ``Command.exit

/-- The name under which an `example` is kept, made unique by its file and its place. -/
def examplePrefix : Name := `oprover_example

/-- Lean forgets an `example` once it is elaborated. As a definition it stays, to be judged. -/
def nameExamples (stx : Syntax) (file : String) (number : Nat) : Syntax :=
  if (stx.find? (·.isOfKind ``Command.example)).isNone then stx else
  stx.rewriteBottomUp fun node =>
    if node.isOfKind ``Command.example then
      let name := examplePrefix.str s!"{file.take 1}{number}_{(spanOf node).start}"
      let id := mkNode ``Command.declId #[mkIdentFrom node[0] name, mkNullNode]
      mkNode ``Command.definition #[node[0], id, node[1], node[2], mkNullNode]
    else node

abbrev Elaborator := InputContext → Command.State → Syntax → IO (Command.State × Array Message)

def elaborate (cancel : Option IO.CancelToken := none)
    (snapshots : Option (Language.SnapshotBundle Language.DynamicSnapshot) := none) :
    Elaborator := fun input state stx => do
  let ref ← IO.mkRef { state with messages := {}, traceState := {}, snapshotTasks := #[] }
  let context : Command.Context := {
    fileName := input.fileName, fileMap := input.fileMap, cmdPos := stx.getPos?.getD 0
    snap? := snapshots, cancelTk? := cancel }
  let named := nameExamples stx input.fileName state.nextMacroScope
  let outcome ← (withLogging (Command.elabCommandTopLevel named) context ref).toBaseIO
  if let .error exception := outcome then
    throw (.userError (← exception.toMessageData.toString))
  -- An interrupted command ends with no error.
  if (← cancel.mapM (·.isSet)) == some true then throw (.userError "interrupted")
  let after ← ref.get
  -- Work that ran in another task reports through its snapshot.
  let deferred := after.snapshotTasks.flatMap fun task =>
    task.get.getAll.flatMap (·.diagnostics.msgLog.toList.toArray)
  return (after, after.messages.reportedPlusUnreported.toArray ++ deferred)

def isError (message : Message) : Bool := message.severity matches .error

/-- Prints no further message once it has `enough` characters. -/
def render (messages : Array Message) (enough := 10000) : IO String :=
  messages.foldlM (init := "") fun text message =>
    if text.length ≥ enough then return text else return text ++ (← message.toString)

/-- The constants of `after` that `before` lacks, as the kernel sees them. -/
def addedConstants (before after : Environment) : Array ConstantInfo :=
  let known := before.toKernelEnv.constants
  after.toKernelEnv.constants.foldStage2 (s := #[]) fun added name info =>
    if known.contains name then added else added.push info

def runCore (env : Environment) (action : CoreM α) : IO α :=
  Prod.fst <$> action.toIO { fileName := "", fileMap := default, maxHeartbeats := 0 }
    { env := env.setExporting false }

/-- Every node of a syntax tree, parents first. -/
partial def nodes (stx : Syntax) (found : Array Syntax := #[]) : Array Syntax :=
  stx.getArgs.foldl (init := found.push stx) fun found child => nodes child found

def isHole (stx : Syntax) : Bool :=
  [``Term.sorry, ``Tactic.tacticSorry, ``Tactic.tacticAdmit].contains stx.getKind

def declaredName? (stx : Syntax) : Option Name :=
  (stx.find? (·.isOfKind ``Command.declId)).map (·[0].getId)

/-- From the end of a declaration's statement (`:=`, equations or `where`) to the end of its command. -/
def proofSpan (command : Syntax) : Span :=
  let kinds := [``Command.declValSimple, ``Command.declValEqns, ``Command.whereStructInst]
  let proof := (command.find? (kinds.contains ·.getKind)).getD command
  { spanOf command with start := (spanOf proof).start }

end Repl
