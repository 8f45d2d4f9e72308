import Repl.Check
import Repl.Hints
import Repl.Mine
import Repl.Snippet

/-!
`worker serve REPLIES SETTINGS` answers JSON lines from standard input, one at a time, in the file
REPLIES: an attempt can print, but not there. An empty line interrupts the check that is running.
`worker mine` lists the theorems of the modules that its standard input names.
-/

namespace Repl
open Lean

inductive Request where
  | outline (source : String)
  | load (source : String)
  | definitions (source : String)
  | names (source : String) (imported : Bool)
  | check (problem : Nat) (attempt : String) (certificate : Option System.FilePath)
  | snippet (problem : Nat) (text : String)
  | recheck (certificate : System.FilePath)
  deriving FromJson

/-- A faster way to elaborate. It throws for an attempt that it cannot take. -/
structure Shortcut where
  afterImport : Environment → Environment
  elaborator : IO.CancelToken → Elaborator

structure Server where
  settings : Settings
  shortcut : Option Shortcut
  problems : IO.Ref (Array Problem)

def unlimited : Options := maxRecDepth.set (maxHeartbeats.set {} 0) 0

def Server.elaborate (server : Server) (cancel : IO.CancelToken) (problem : Problem)
    (action : Elaborator → Options → CheckM α) : IO (Except Rejection α) := do
  let checkWith elaborator limits := (action elaborator limits server.settings).run
  if let some shortcut := server.shortcut then
    -- Plain elaboration meets a fault of the kernel where it arises, and may get past it.
    match ← (checkWith (shortcut.elaborator cancel) problem.start.scopes.head!.opts).toBaseIO with
    | .error _ | .ok (.error ⟨.kernel, _⟩) => pure ()
    | .ok verdict => return verdict
  checkWith (Repl.elaborate cancel) unlimited

def Server.problem (server : Server) (index : Nat) : IO Problem := do
  (← server.problems.get)[index]?.getDM (throw (.userError s!"no problem {index}"))

def Server.answer (server : Server) (cancel : IO.CancelToken) : Request → FilesM Json
  | .outline source => outlineFile source
  | .definitions source => do return json% {definitions: $(← definitionsOf (← loadProblem source))}
  | .names source imported => do return json% {names: $(namesOf (← loadProblem source) imported)}
  | .load source => do
    let problem ← loadProblem source
    let problem := { problem with declaration.before := server.settings.capState problem.start }
    let index ← server.problems.modifyGet fun loaded => (loaded.size, loaded.push problem)
    return json% {problem: $index, start: $problem.outline.start}
  | .check index attempt certificate => do
    let problem ← server.problem index
    match ← server.elaborate cancel problem (check · · problem attempt certificate) with
    | .ok acceptance => return json% {accepted: $acceptance}
    | .error rejection => return json% {rejected: $rejection}
  | .snippet index text => do
    let (problem, holes) := (← server.problem index, ← IO.mkRef #[])
    let outcome ← if ["sorry", "admit"].any (text.contains ·)
      then (runSnippet (notingHoles cancel holes) unlimited problem text server.settings).run
      else server.elaborate cancel problem (runSnippet · · problem text)
    match outcome with
    | .ok (messages, usesSorry) =>
      return json% {messages: $messages, holes: $(← holes.get), usesSorry: $usesSorry}
    | .error rejection => return json% {rejected: $rejection}
  | .recheck certificate => return json% {fault: $(← faultOf server.settings certificate)}

def decode [FromJson α] (line : String) : IO α := IO.ofExcept (Json.parse line >>= fromJson?)

def serve (shortcut : Option (Settings → IO Shortcut)) (path : String) (settings : Settings) : IO Unit := do
  let replies ← IO.FS.Handle.mk path .write
  let shortcut ← (shortcut.filter fun _ => settings.reuse).mapM (· settings)
  let server : Server := { settings, shortcut, problems := ← IO.mkRef #[] }
  let files ← IO.mkRef {
    afterImport := shortcut.elim id (·.afterImport), options := settings.options.toOptions : Files }
  let mut cancel ← IO.CancelToken.new
  repeat
    let line ← (← IO.getStdin).getLine
    -- This thread is always reading, so a busy worker too ends as soon as its parent has.
    if line.isEmpty then IO.Process.forceExit 0
    if line == "\n" then cancel.set; continue
    cancel ← IO.CancelToken.new
    discard <| IO.asTask do
      let reply ← try server.answer cancel (← decode line) files
        catch error => pure (json% {failed: $(toString error)})
      replies.putStrLn reply.compress
      replies.flush

def run (shortcut : Option (Settings → IO Shortcut)) (arguments : List String) : IO Unit := do
  initSearchPath (← findSysroot)
  match arguments with
  | ["serve", replies, settings] => serve shortcut replies (← decode settings)
  | ["mine"] =>
    let (imports, roots) : List Name × List Name ← decode (← (← IO.getStdin).getLine)
    mine imports fun name => if roots.isEmpty then imports.contains name else roots.any (·.isPrefixOf name)
  | _ => throw (.userError "usage: worker serve REPLIES SETTINGS | worker mine")

end Repl
