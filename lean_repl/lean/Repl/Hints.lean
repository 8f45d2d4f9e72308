import Repl.Problem

/-! What a problem offers to a search for its proof. -/

namespace Repl
open Lean

structure Definition where
  name : String
  /-- Whether the problem's own file declares it. -/
  isOwn : Bool
  isRecursive : Bool
  deriving ToJson

/-- Those that the statement uses; and, through the file's own, those that they use. -/
def definitionsOf (problem : Problem) : IO (Array Definition) := runCore problem.start.env do
  let env ← getEnv
  let mut pending := problem.targets.flatMap (·.type.getUsedConstants)
  let mut (found, seen) := (#[], ({} : NameSet))
  let mut index := 0
  while let some name := pending[index]? do
    index := index + 1
    if seen.contains name then continue
    seen := seen.insert name
    let some (.defnInfo info) := env.find? name | continue
    let isOwn := (env.getModuleIdxFor? name).isNone
    if isOwn then pending := pending ++ info.value.getUsedConstants
    let userName := privateToUserName name
    let isPlumbing := userName.isInternalDetail || isAuxRecursor env name || isNoConfusion env name
      || env.isProjectionFn name || (← Meta.isInstance name) || (← Meta.isMatcher name)
      || isClass env (info.type.getForallBody.getAppFn.constName?.getD .anonymous)
      || info.type.getForallBody matches .sort (.succ _)
    unless isPlumbing do
      found := found.push ⟨toString userName, isOwn, ← Meta.isRecursiveDefinition name⟩
  return found

/-- What a proof could cite: of the imports, or else of the problem's context. -/
def namesOf (problem : Problem) (imported : Bool) : Array String :=
  let constants := problem.start.env.toKernelEnv.constants
  let keep (names : Array String) (name : Name) (_ : ConstantInfo) :=
    if name.isInternalDetail || name.getRoot == `Lean then names else names.push (toString name)
  if imported then constants.map₁.fold keep #[] else constants.foldStage2 keep #[]

end Repl
