"""What the checker says of an attempt."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Status(StrEnum):
    VERIFIED = "verified"
    REJECTED = "rejected"
    CONDITIONAL = "conditional"
    """Correct only if another `sorry` of the file can be filled. Never a success."""
    UNKNOWN = "unknown"
    """The attempt was not judged. Never a failure."""


class Reason(StrEnum):
    VERIFIED = "verified"
    ERROR = "error"
    SORRY = "sorry"
    AXIOM = "axiom"
    RUNS_CODE = "runs_code"
    KERNEL = "kernel"
    TARGET_MISSING = "target_missing"
    STATEMENT_CHANGED = "statement_changed"
    NO_CODE = "no_code"
    TOO_LARGE = "too_large"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    CRASH = "crash"
    CONDITIONAL = "conditional"
    BAD_PROBLEM = "bad_problem"
    CHECKER_FAULT = "checker_fault"

    @property
    def status(self) -> Status:
        return _STATUS.get(self, Status.REJECTED)


_STATUS = {
    Reason.VERIFIED: Status.VERIFIED,
    Reason.CONDITIONAL: Status.CONDITIONAL,
    Reason.BAD_PROBLEM: Status.UNKNOWN,
    Reason.CHECKER_FAULT: Status.UNKNOWN,
}


@dataclass(frozen=True)
class Proof:
    """A verified attempt in its parts, without its imports and what it repeated of the problem."""

    context: str = field(repr=False)
    helpers: str
    statement: str
    body: str
    """From `:=` on."""
    closing: str

    @property
    def code(self) -> str:
        return (self.helpers + self.statement + self.body + self.closing).strip("\n").rstrip()

    @property
    def file(self) -> str:
        """A complete file that plain `lean` compiles."""
        return f"{self.context.rstrip()}\n\n{self.code}\n".lstrip("\n")


@dataclass(frozen=True)
class Verdict:
    reason: Reason
    feedback: str = ""
    """Lean's own messages, at the attempt's line numbers."""
    proof: Proof | None = None
    """Present exactly when the attempt is verified."""

    @property
    def status(self) -> Status:
        return self.reason.status

    @property
    def verified(self) -> bool:
        return self.reason is Reason.VERIFIED

    def as_row(self) -> dict[str, object]:
        return {
            "verified": self.verified,
            "status": self.status,
            "reason": self.reason,
            "feedback": self.feedback,
        }


@dataclass(frozen=True)
class Transcript:
    """What Lean says of a text. It is no verdict: nothing says what the text had to prove."""

    messages: tuple[dict[str, Any], ...] = ()
    """Each has `severity`, `pos`, `endPos` and `data`."""
    holes: tuple[dict[str, Any], ...] = ()
    """Each has `pos`, `endPos` and `goal`."""
    uses_sorry: bool = False
    fault: Verdict | None = None
    """Why the text was refused, or not run to its end."""
