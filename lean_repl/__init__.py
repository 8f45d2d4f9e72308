"""Lean 4 behind a typed boundary: a problem and an attempt in, a verdict out."""

from lean_repl.blocking import BlockingChecker
from lean_repl.checker import Checker
from lean_repl.errors import ProblemError, SetupError
from lean_repl.library import MinedModule, MinedTheorem, built_modules, mine
from lean_repl.limits import Limits
from lean_repl.source import STEP_MARK, Declaration, Definition, Hole, Span, normalize
from lean_repl.toolchain import Toolchain, path_in_project, project_around
from lean_repl.verdict import Proof, Reason, Status, Transcript, Verdict

__all__ = [
    "STEP_MARK",
    "BlockingChecker",
    "Checker",
    "Declaration",
    "Definition",
    "Hole",
    "Limits",
    "MinedModule",
    "MinedTheorem",
    "ProblemError",
    "Proof",
    "Reason",
    "SetupError",
    "Span",
    "Status",
    "Toolchain",
    "Transcript",
    "Verdict",
    "built_modules",
    "mine",
    "normalize",
    "path_in_project",
    "project_around",
]
