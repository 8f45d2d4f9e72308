"""How the workers of one checker start."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from lean_repl import sandbox
from lean_repl.limits import Limits
from lean_repl.toolchain import LeanOptions, Toolchain


@dataclass(frozen=True)
class WorkerSettings:
    limits: Limits
    allowed_axioms: tuple[str, ...]
    trusts_problems: bool
    first_error: bool
    reuse: bool

    def for_lean(self, options: LeanOptions) -> str:
        return json.dumps(
            {
                "heartbeats": self.limits.heartbeats,
                "feedbackCharacters": self.limits.feedback_characters,
                "axioms": self.allowed_axioms,
                "problemAxioms": self.trusts_problems,
                "firstError": self.first_error,
                "reuse": self.reuse,
                "options": options,
            }
        )


@dataclass(frozen=True)
class Launch:
    toolchain: Toolchain
    executable: Path
    scratch: Path
    settings: WorkerSettings
    options: LeanOptions

    @property
    def command(self) -> list[str]:
        replies = f"/dev/fd/{sandbox.REPLY_DESCRIPTOR}"
        confined = [sys.executable, "-I", "-S", sandbox.__file__, str(self.scratch)]
        settings = self.settings.for_lean(self.options)
        return [*confined, str(self.executable), "serve", replies, settings]

    @property
    def environment(self) -> dict[str, str]:
        return self.toolchain.environment | {
            "TMPDIR": str(self.scratch),
            "LEAN_NUM_THREADS": "1",
            # conda-forge's Lean spends a fifth of its time in glibc's `malloc`. This halves that.
            "GLIBC_TUNABLES": "glibc.malloc.tcache_count=4096:glibc.malloc.hugetlb=1",
        }
