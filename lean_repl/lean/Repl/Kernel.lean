import Repl.Frontend

/-! Sends constants to the kernel, whatever options they were first added under. -/

namespace Repl
open Lean

/-- Lean's own replay. It passes over what is unsafe or partial. -/
def replay (env : Environment) (constants : Array ConstantInfo) : IO Environment :=
  env.replay (constants.foldl (init := {}) fun byName info => byName.insert info.name info)

def declarationOf? : ConstantInfo → Option Declaration
  | .thmInfo info => some (.thmDecl info)
  | .defnInfo info => if info.safety == .safe then some (.defnDecl info) else none
  | _ => none

/-- Adds `name`, after those of `pending` that it uses. -/
partial def addInOrder (options : Options) (name : Name) :
    StateT (Kernel.Environment × NameMap Declaration) (Except Kernel.Exception) Unit := do
  let some declaration := (← get).2.find? name | return
  modify fun (env, pending) => (env, pending.erase name)
  unless (← get).2.isEmpty do
    declaration.forExprM (·.getUsedConstants.forM (addInOrder options))
  let (env, pending) ← get
  set (← env.addDecl (debug.skipKernelTC.set options false) declaration, pending)

/--
Throws what the kernel objects to. `replay` ignores the limits in `options`, so it is left for
the constants that need it, such as new types.
-/
def checkInKernel (env : Environment) (options : Options) (constants : Array ConstantInfo) : IO Unit := do
  let some declarations := constants.mapM fun info => return (info.name, ← declarationOf? info)
    | discard (replay env constants)
  let pending := declarations.foldl (init := {}) fun pending (name, it) => pending.insert name it
  if let .error exception := constants.forM (addInOrder options ·.name) |>.run (env.toKernelEnv, pending) then
    throw (.userError (← (exception.toMessageData options).toString))

end Repl
