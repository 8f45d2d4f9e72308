import Repl.Attempt
import Repl.Certificate

/-! The verdict on an attempt. -/

namespace Repl
open Lean Elab

structure Acceptance where
  /-- What of the attempt is not its own: imports, repeated context, all after `#exit`. -/
  dropped : Array Span
  declaration : Span
  proof : Span
  deriving ToJson

def checkAxioms (problem : Problem) (env : Environment) (added : Array ConstantInfo) : CheckM Unit := do
  let used ← runCore (α := Array Name) env (added.flatMapM (collectAxioms ·.name))
  if used.contains ``sorryAx then
    if let some info := added.find? (·.getUsedConstantsAsSet.contains ``sorryAx) then
      reject .sorry s!"`{privateToUserName info.name}` uses `sorry`"
  checkAllowed problem used
  if used.contains ``sorryAx then
    let cited := added.flatMap (·.getUsedConstantsAsSet.toArray) |>.filter problem.start.env.contains
    let opened ← cited.findM? fun name => return (← runCore env (collectAxioms name)).contains ``sorryAx
    let culprit := opened.elim "another declaration" (s!"`{privateToUserName ·}`")
    reject .conditional s!"the proof rests on a `sorry`, through {culprit}"

def findTarget (problem : Problem) (env : Environment) (added : Array ConstantInfo)
    (target : ConstantInfo) : CheckM ConstantInfo := do
  let candidates := added.filter fun info =>
    -- The kernel check passes over what is unsafe or partial.
    answersTo target.name info.name && (info matches .thmInfo _ | .defnInfo _)
      && !info.isUnsafe && !info.isPartial
  let name := displayName target.name
  if candidates.isEmpty then reject .target_missing s!"the attempt does not prove `{name}`"
  let some found ← candidates.findM? (keepsStatement problem target env ·)
    | reject .statement_changed s!"the attempt changes the statement of `{name}`"
  return found

/--
The kernel sees all that `elaborator` added. If that has not been through the kernel yet, `limits`
are those to which plain `lean` would hold it.
-/
def check (elaborator : Elaborator) (limits : Options) (problem : Problem) (text : String)
    (certificate : Option System.FilePath) : CheckM Acceptance := do
  let attempt ← elaborateAttempt elaborator problem text
  let env := attempt.state.env
  let added := addedConstants problem.start.env env
  if let .error error ← (checkInKernel problem.start.env limits added).toBaseIO then
    reject .kernel (toString error)
  let found ← problem.targets.mapM (findTarget problem env added)
  checkAxioms problem env added
  if let some file := certificate then writeCertificate (← read) file problem env found
  let declaration := attempt.commands.findSome? (fun (stx, env) =>
    if found.all (env.toKernelEnv.constants.contains ·.name) then some stx else none) |>.getD .missing
  return { dropped := attempt.dropped, declaration := spanOf declaration, proof := proofSpan declaration }

end Repl
