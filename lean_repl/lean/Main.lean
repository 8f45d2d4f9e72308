import Repl.Mine

/-!
`worker serve REPLIES` answers JSON lines from standard input, one at a time, in the file REPLIES:
an attempt can print, but not there. `worker mine SOURCES MODULE…` lists a library's theorems.
-/

open Lean Repl

inductive Request where
  | outline (source : String)
  | load (source : String)
  | check (problem : Nat) (attempt : String)
  deriving FromJson

def answer (problems : IO.Ref (Array Problem)) : Request → FilesM Json
  | .outline source => return json% {outlines: $(← outlineFile source)}
  | .load source => do
    let problem ← loadProblem source
    let index ← problems.modifyGet fun loaded => (loaded.size, loaded.push problem)
    return json% {problem: $index, start: $problem.outline.start}
  | .check index attempt => do
    let some problem := (← problems.get)[index]? | throw (.userError s!"no problem {index}")
    match ← (check problem attempt).run with
    | .ok acceptance => return json% {accepted: $acceptance}
    | .error rejection => return json% {rejected: $rejection}

def serve (path : String) : IO Unit := do
  let replies ← IO.FS.Handle.mk path .write
  let files ← IO.mkRef ({} : Files)
  let problems ← IO.mkRef #[]
  repeat
    let line ← (← IO.getStdin).getLine
    -- This thread is always reading, so a busy worker too ends as soon as its parent has.
    if line.isEmpty then IO.Process.forceExit 0
    discard <| IO.asTask do
      let reply ← try answer problems (← IO.ofExcept (Json.parse line >>= fromJson?)) files
        catch error => pure (json% {failed: $(toString error)})
      replies.putStrLn reply.compress
      replies.flush

def main (arguments : List String) : IO Unit := do
  initSearchPath (← findSysroot)
  match arguments with
  | ["serve", replies] => serve replies
  | "mine" :: sources :: roots => mine sources (roots.map String.toName)
  | _ => throw (.userError "usage: worker serve REPLIES | worker mine SOURCES MODULE…")
