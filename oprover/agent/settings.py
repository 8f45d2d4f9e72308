from pathlib import Path

from pydantic import PositiveFloat, PositiveInt

from oprover.models import NO_MODEL
from oprover.settings import Settings


class AgentSettings(Settings):
    """A run remembers them, and each may change when it is resumed."""

    model: str | None = None
    planner_model: str | None = None
    worker_model: str | None = None
    verifier_model: str | None = None
    literature_model: str | None = None
    """One that searches the web. Without it the planner cannot."""
    prover: str = NO_MODEL
    max_tokens: PositiveInt | None = None
    max_time: PositiveFloat = 4 * 3600
    max_workers: PositiveInt = 4
    reply_tokens: PositiveInt = 8192
    context: PositiveInt | None = None
    temperature: PositiveFloat = 1.0
    verifier: bool = True
    native_tools: bool = True
    lean_explore: str | None = None
    template: Path | None = None
    corpus: Path | None = None
    manual: bool = False
    # The checker's.
    project: Path | None = None
    lean: Path | None = None
    """Where the Lean file was, for its options. The log holds its text."""
    timeout: PositiveFloat = 300
    memory: PositiveFloat = 6
    paranoid: bool = True
    first_error: bool = False
    allow_axiom: tuple[str, ...] = ()

    def model_for(self, role: str) -> str | None:
        worker = self.worker_model or self.model
        return {
            "planner": self.planner_model or self.model,
            "worker": worker,
            "verifier": self.verifier_model or worker,
            "literature": self.literature_model,
        }[role]
