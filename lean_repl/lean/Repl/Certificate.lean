import Repl.Kernel
import Repl.Settings
import Repl.Statement

/-!
A certificate holds an accepted proof as terms. A fresh process can check it with the kernel alone:
no parser, no elaborator, and no code of the imports.
-/

namespace Repl
open Lean

/-- Says that `found` has the type that the problem gave `target`. -/
def claim (problem : Problem) (target found : ConstantInfo) : ConstantInfo :=
  let posed := inlineNew problem.start.env problem.declaration.after.env target.type (named := false)
  let type := numberUniverses target posed
  let value := numberUniverses found (.const found.name (found.levelParams.map .param))
  let levelParams := (collectLevelParams (collectLevelParams {} type) value).params.toList
  .defnInfo { name := found.name.num 0, levelParams, type, value, hints := .opaque, safety := .safe }

def writeCertificate (settings : Settings) (file : System.FilePath) (problem : Problem)
    (env : Environment) (found : Array ConstantInfo) : IO Unit := do
  let claims := problem.targets.zipWith (claim problem) found
  let own := env.toKernelEnv.constants.foldStage2 (s := #[]) fun own _ info => own.push info
  -- The recheck trusts the axioms that it is given, so it gets none but the problem's.
  let own := own.filter fun info =>
    !(info matches .axiomInfo _) || settings.allows info.name || problem.start.env.contains info.name
  saveModuleData file `certificate { (default : ModuleData) with
    imports := env.header.imports, constants := own ++ claims, constNames := claims.map (·.name) }

/-- Lean's own `collectAxioms` trusts what the imports recorded. This reads their terms. -/
def axiomsUnder (env : Environment) (roots : Array Name) : IO (Array Name) := do
  let mut pending := roots
  let mut seen : NameHashSet := {}
  let mut axioms := #[]
  while let some name := pending.back? do
    pending := pending.pop
    if seen.contains name then continue
    seen := seen.insert name
    let some info := env.toKernelEnv.find? name | throw (.userError s!"`{name}` is not declared")
    if info matches .axiomInfo _ then axioms := axioms.push name
    pending := pending ++ info.getUsedConstantsAsSet.toArray
  return axioms

/-- What is wrong with a certificate, if anything. -/
def faultOf (settings : Settings) (file : System.FilePath) : IO (Option String) := do
  let (data, _) ← readModuleData file
  let imported ← importModules data.imports {} (leakEnv := true)
  try
    let axioms ← axiomsUnder (← replay imported data.constants) data.constNames
    let foreign := axioms.find? fun name => !settings.allows name && imported.contains name
    return foreign.map (s!"the proof depends on the axiom `{·}`")
  catch error => return toString error

end Repl
