import Repl.Serve
import Reuse.Tactics

/-!
Elaborates a command from the snapshots of the earlier attempt that starts most like it, so the
statement and the tactics that the two share run once. Neither the kernel nor the compiler runs
here: `Repl.check` calls the kernel, and only for an attempt that has no error.
-/

namespace Reuse
open Lean Elab Language Repl

structure Run where
  source : ByteArray
  stx : Syntax
  snapshot : SnapshotTask DynamicSnapshot
  result : Command.State × Array Message

/-- The earlier runs of one statement, in one state. -/
structure Site where
  /-- Held so that its addresses, which are the site's key, are not given to another. -/
  state : Command.State
  runs : Array Run
  memo : IO.Ref Memo

abbrev Sites := Std.HashMap (USize × USize × String) Site

/-- When `recent` is full it takes the place of `older`, which keeps memory flat. -/
structure History where
  recent : Sites := {}
  older : Sites := {}
  weight : Nat := 0

def runsPerSite := 48
def recentWeight := 400000

def Run.weight (run : Run) : Nat := 400 + (spanOf run.stx).stop - (spanOf run.stx).start

def sharedStart (a b : ByteArray) : Nat := Id.run do
  for index in [0:min a.size b.size] do
    if a[index]! != b[index]! then return index
  return min a.size b.size

/-- Snapshots hold positions, so only a run with the same text before its command will do. -/
def Site.nearest? (site : Site) (source : ByteArray) (start : Nat) : Option Run :=
  Prod.snd <| site.runs.foldr (init := (start, none)) fun run best =>
    let shared := sharedStart run.source source
    if shared > best.1 then (shared, some run) else best

def setSkipsKernel (state : Command.State) (skips : Bool) : Command.State :=
  { state with scopes := state.scopes.map fun scope =>
    { scope with opts := debug.skipKernelTC.set scope.opts skips } }

/-- Compiled code could run, and none may that rests on terms which the kernel has not seen. -/
def withoutCompiler (action : IO α) : IO α := do
  let needed ← IO.mkRef false
  let compile ← compileDeclsRef.get
  compileDeclsRef.set fun names _ => do
    for name in names do
      let isMatcher := name matches .str _ _ && name.getString!.startsWith "match_"
      unless isMatcher || (← (Meta.isProp (← getConstInfo name).type).run') do needed.set true
  let result ← try action finally compileDeclsRef.set compile
  if ← needed.get then throw (.userError "the attempt needs the compiler")
  return result

/-- The names that Lean gives its own lemmas and matchers depend on what was reused. -/
def namesInternals (stx : Syntax) : Bool :=
  Option.isSome <| stx.find? fun node => node.getId.anyS fun part =>
    part.startsWith "_proof_" || part.startsWith "match_" || part == "async"

def Site.run (site : Site) (current : IO.Ref (Option (IO.Ref Memo))) (cancel : IO.CancelToken)
    (input : Parser.InputContext) (source : ByteArray) (stx : Syntax) (old? : Option Run) : IO Run := do
  let promise ← IO.Promise.new
  let bundle := some { old? := old?.map fun old => ⟨old.stx, old.snapshot⟩, new := promise }
  current.set site.memo
  let (after, messages) ← try
      withoutCompiler (elaborate cancel bundle input (setSkipsKernel site.state true) stx)
    finally current.set none
  let snapshot := .finished none (promise.resultD default).get
  return { source, stx, snapshot, result := (setSkipsKernel after false, messages) }

def elaborator (history : IO.Ref History) (current : IO.Ref (Option (IO.Ref Memo)))
    (cancel : IO.CancelToken) : Elaborator := fun input state stx => do
  if namesInternals stx || Elab.async.get state.scopes.head!.opts then
    throw (.userError "the attempt needs plain elaboration")
  let start := (spanOf stx).start
  let source := input.inputString.toUTF8.extract 0 (spanOf stx).stop
  let statement := String.fromUTF8! (source.extract start (proofSpan stx).start)
  let key := (unsafe ptrAddrUnsafe state.env, unsafe ptrAddrUnsafe state.scopes, statement)
  let site ← match (← history.get).recent[key]? <|> (← history.get).older[key]? with
    | some site => pure site
    | none => pure { state, runs := #[], memo := ← IO.mkRef { base := state.env } }
  let old? := site.nearest? source start
  -- The very same state, so that the next command finds its site.
  if let some old := old?.filter fun old => old.source == source && old.stx.structEq stx then
    return old.result
  let run ← site.run current cancel input source stx old?
  let site := if site.runs.size < runsPerSite then site
    else { site with runs := site.runs.extract 1 site.runs.size }
  history.modify fun { recent, older, weight } =>
    let recent := recent.insert key { site with runs := site.runs.push run }
    if weight < recentWeight then { recent, older, weight := weight + run.weight }
    else { older := recent }
  return run.result

def shortcut (settings : Settings) : IO Shortcut := do
  let current ← IO.mkRef none
  return {
    afterImport := wrapTactics current settings.firstError
    elaborator := elaborator (← IO.mkRef {}) current }

end Reuse
