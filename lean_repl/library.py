"""The theorems of Lean's own library."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lean_repl.build import worker_executable
from lean_repl.errors import SetupError
from lean_repl.source import Offsets
from lean_repl.toolchain import Toolchain


@dataclass(frozen=True)
class MinedTheorem:
    name: str
    start: int
    """Where its command starts in the module's source. All before is its context."""
    statement: str
    """Without docstring and attributes."""
    proof: str
    """All that follows the statement, spacing included."""
    fingerprint: str
    """Equal for theorems whose elaborated statements are equal."""
    cites: frozenset[str]
    """The full names of what its proof mentions and uses."""


@dataclass(frozen=True)
class MinedModule:
    name: str
    source: str
    theorems: tuple[MinedTheorem, ...]
    total_modules: int


def mine(toolchain: Toolchain, roots: Sequence[str]) -> Iterator[MinedModule]:
    """The modules under `roots`, each after those it imports. Proofs use standard axioms only."""
    with subprocess.Popen(
        [worker_executable(toolchain), "mine", toolchain.prefix / "src" / "lean", *roots],
        env=toolchain.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        assert process.stdout
        complaints = []
        try:
            for line in process.stdout:
                if line.startswith(b"{"):
                    yield _module(line)
                else:
                    complaints.append(line.decode(errors="replace").strip())
            if process.wait():
                cause = complaints[0] if complaints else f"status {process.returncode}"
                raise SetupError(f"cannot read the modules {', '.join(roots)}: {cause}")
        finally:
            process.kill()


def _module(line: bytes) -> MinedModule:
    module = json.loads(line)
    source = module["source"]
    offsets = Offsets(source)
    theorems = tuple(
        MinedTheorem(
            name=theorem["name"],
            start=offsets.index(theorem["start"]),
            statement=offsets.span(theorem["statement"]).of(source),
            proof=offsets.span(theorem["proof"]).of(source),
            fingerprint=theorem["fingerprint"],
            cites=frozenset(theorem["cites"]),
        )
        for theorem in module["theorems"]
    )
    return MinedModule(module["module"], source, theorems, module["modules"])
