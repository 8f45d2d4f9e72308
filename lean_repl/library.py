"""The theorems of built modules: Lean's own library, or a Lake project's."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lean_repl.build import worker_executable
from lean_repl.errors import SetupError
from lean_repl.source import Offsets
from lean_repl.toolchain import Toolchain

_RANKS_IN_A_MODULE = 1_000_000


@dataclass(frozen=True)
class MinedTheorem:
    name: str
    start: int
    """Where its command starts in the module's source. All before is its context."""
    statement: str
    """Without docstring and attributes."""
    proof: str
    """All that follows the statement, spacing included."""
    axioms: tuple[str, ...]
    """Those that it rests on beyond the standard ones. With any, it does not count as proved."""
    rank: int
    """No theorem rests on one of a higher rank, in this library or another."""
    fingerprint: str
    """Equal for theorems whose elaborated statements are equal."""
    cites: frozenset[str]
    """The full names of what its proof mentions and uses."""


@dataclass(frozen=True)
class MinedModule:
    name: str
    source: str
    theorems: tuple[MinedTheorem, ...]
    unparsed: tuple[str, ...]
    mutual: tuple[str, ...]
    """Theorems that cannot be posed one at a time."""
    total_modules: int


def mine(
    toolchain: Toolchain, imports: Sequence[str], under: Sequence[str] = ()
) -> Iterator[MinedModule]:
    """The modules `imports`; or, of all that they bring in, those `under` these names."""
    try:
        for module in _run(toolchain, imports, under):
            # The notation of a later module can spoil the parsing of an earlier one.
            if module.unparsed and list(imports) != [module.name]:
                [alone] = _run(toolchain, [module.name])
                module = replace(alone, total_modules=module.total_modules)
            yield module
    except SetupError as error:
        # Modules that declare the same name cannot be imported together.
        if under or len(imports) == 1 or "already contains" not in str(error):
            raise
        for half in (imports[: len(imports) // 2], imports[len(imports) // 2 :]):
            yield from mine(toolchain, half)


def own_modules(toolchain: Toolchain, project: Path) -> list[str]:
    """Those of the project that have been built, and still have a source."""
    root = project.resolve()
    folders = [Path(folder).resolve() for folder in toolchain.import_path.split(os.pathsep)]
    own = [
        f for f in folders if f.is_relative_to(root) and "packages" not in f.relative_to(root).parts
    ]
    paths = (file.relative_to(folder) for folder in own for file in folder.rglob("*.olean"))
    names = (
        ".".join(
            part if part.isidentifier() else f"«{part}»" for part in path.with_suffix("").parts
        )
        for path in paths
    )
    return sorted(filter(toolchain.find_source, names))


def built_modules(toolchain: Toolchain, project: Path, under: Sequence[str] = ()) -> list[str]:
    """The project's own. Lake must find them up to date, or their source is not what was proved."""
    names = own_modules(toolchain, project)
    roots = tuple(f"{root}." for root in under)
    if not (names := [name for name in names if not roots or f"{name}.".startswith(roots)]):
        raise SetupError(f"{project} has no such built module: run `lake build` there")
    try:
        toolchain.lake(project, "build", "--no-build", *(f"+{name}" for name in names))
    except SetupError as error:
        raise SetupError(f"{project} changed since it was built: run `lake build`") from error
    return names


def _run(
    toolchain: Toolchain, imports: Sequence[str], under: Sequence[str] = ()
) -> Iterator[MinedModule]:
    with subprocess.Popen(
        [worker_executable(toolchain), "mine"],
        env=toolchain.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        assert process.stdin
        assert process.stdout
        complaints = []
        try:
            process.stdin.write(json.dumps([imports, under], ensure_ascii=False).encode())
            process.stdin.close()
            for line in process.stdout:
                if line.startswith(b"{"):
                    yield _module(line)
                else:
                    complaints.append(line.decode(errors="replace").strip())
            if process.wait():
                cause = complaints[0] if complaints else f"status {process.returncode}"
                raise SetupError(f"cannot read the modules {', '.join(imports[:3])}: {cause}")
        finally:
            process.kill()


def _module(line: bytes) -> MinedModule:
    module = json.loads(line)
    source = module["source"]
    offsets = Offsets(source)
    theorems = tuple(
        MinedTheorem(
            name=theorem["name"],
            start=(preamble := offsets.span(theorem["preamble"])).start,
            statement=preamble.of(source) + offsets.span(theorem["statement"]).of(source),
            proof=offsets.span(theorem["proof"]).of(source),
            axioms=tuple(theorem["axioms"]),
            rank=module["depth"] * _RANKS_IN_A_MODULE + index,
            fingerprint=theorem["fingerprint"],
            cites=frozenset(theorem["cites"]),
        )
        for index, theorem in enumerate(module["theorems"])
    )
    left_out = tuple(module["unparsed"]), tuple(module["inMutual"])
    return MinedModule(module["module"], source, theorems, *left_out, module["modules"])
