"""The checker: a pool of warm Lean workers that turns attempts into verdicts."""

import json
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import psutil
from cachetools import LRUCache

from lean_repl.build import worker_executable
from lean_repl.errors import ProblemError, SetupError
from lean_repl.judge import Judge, Problem, digest
from lean_repl.launch import Launch, WorkerSettings
from lean_repl.limits import Limits
from lean_repl.pool import Pool
from lean_repl.source import Declaration, Definition, Hole, Offsets, normalize
from lean_repl.toolchain import LeanOptions, Toolchain, is_project, managed_lean
from lean_repl.verdict import Reason, Transcript, Verdict
from lean_repl.worker import Worker, WorkerLost

# Only routes a problem to a warm worker: Lean itself reads the header.
_HEADER_LINE = re.compile(r"\n((?:module|prelude)\b|(?:public |meta )*import [^\n]*)")
_MODULE = re.compile(r"(?:\w+|«[\w -]+»)(?:\.(?:\w+|«[\w -]+»))*")
_REMEMBERED_CHARACTERS = 32 << 20

log = logging.getLogger(__name__)


class Checker:
    """Use as `async with Checker() as checker`. Entering finds Lean, or installs it.

    `paranoid` rechecks each accepted proof in a fresh process, with the kernel alone. Allowing the
    axiom `Lean.ofReduceBool` allows `native_decide`. Without `trusts_problems`, axioms that the
    problem declares are refused too, and one that holds code gets the recheck. With `first_error`,
    Lean stops at an attempt's first error, which is then all its feedback. Without `reuse`, each
    attempt is elaborated from its start, which is slower and gives the same verdicts. `file` is
    the path from the project's folder to one of its files, whose `leanOptions` then apply.
    """

    toolchain: Toolchain
    _pool: Pool
    _judge: Judge

    def __init__(
        self,
        workers: int | None = None,
        limits: Limits | None = None,
        project: Path | str | None = None,
        *,
        file: Path | None = None,
        allowed_axioms: Iterable[str] = (),
        trusts_problems: bool = True,
        paranoid: bool = False,
        first_error: bool = False,
        reuse: bool = True,
    ) -> None:
        self.workers = workers or _usable_cores()
        self.limits = limits or Limits()
        self.project = Path(project) if project else None
        if "sorryAx" in (axioms := tuple(allowed_axioms)):
            raise SetupError("the axiom sorryAx cannot be allowed: it proves everything")
        self._settings = WorkerSettings(self.limits, axioms, trusts_problems, first_error, reuse)
        self._file, self._paranoid = file, paranoid
        self._resources = AsyncExitStack()
        # Samples repeat each other often.
        self._verdicts: LRUCache[bytes, Verdict] = LRUCache(_REMEMBERED_CHARACTERS, _size)
        self._names: LRUCache[str, list[str]] = LRUCache(4)

    async def __aenter__(self) -> Self:
        if self.project and not is_project(self.project):
            raise SetupError(f"{self.project} is not a Lake project: it has no lakefile")
        if chosen := os.environ.get("OPROVER_LEAN"):
            return await self._start(chosen)
        if on_path := shutil.which("lean"):
            try:
                return await self._start(on_path)
            except SetupError as error:
                if self.project:  # Only the Lean that built a project can load it.
                    raise
                log.warning("Not using the Lean on PATH: %s", error)
        return await self._start(await managed_lean())

    async def __aexit__(self, *_: object) -> None:
        await self._resources.aclose()

    @property
    def has_workers(self) -> bool:
        """Whether a check could start now. A cluster's may all have left."""
        return True

    @property
    def terms(self) -> str:
        """What verdicts depend on, beside the version of Lean and of the project."""
        return f"{self.project and self.project.resolve()} {self._settings} {self._paranoid}"

    def options_of(self, file: Path | None) -> LeanOptions:
        """Those that the project builds one of its files with."""
        return self.toolchain.options_of(self.project, file) if self.project and file else {}

    def package_revisions(self) -> dict[str, str | None]:
        """The commit of each package that the project requires."""
        if not self.project or not (manifest := self.project / "lake-manifest.json").is_file():
            return {}
        return {
            one["name"]: one.get("rev") for one in json.loads(manifest.read_bytes())["packages"]
        }

    async def check(self, problem: str, attempt: str, seconds: float | None = None) -> Verdict:
        """Judges `attempt` as a proof of the last declaration of `problem` that holds a `sorry`.

        `seconds` lowers the time limit for this attempt.
        """
        seconds = min(seconds or self.limits.seconds, self.limits.seconds)
        if len(problem) > (limit := self.limits.problem_characters):
            return Verdict(Reason.BAD_PROBLEM, f"the problem exceeds {limit} characters\n")
        if len(attempt) > (limit := self.limits.attempt_characters):
            return Verdict(Reason.TOO_LARGE, f"error: the attempt exceeds {limit} characters\n")
        posed, attempt = Problem.of(problem), normalize(attempt)
        key = posed.digest + digest(attempt)
        if known := self._verdicts.get(key):
            return known
        async with self._pool.lease(_imports(posed.source), posed.digest) as worker:
            if known := self._verdicts.get(key) or self._verdicts.get(posed.digest):
                return known
            verdict = await self._judge(worker, posed, attempt, seconds)
            if verdict.reason is Reason.BAD_PROBLEM:  # Whatever the attempt is.
                key = posed.digest
            was_hurried = verdict.reason is Reason.TIMEOUT and seconds < self.limits.seconds
            is_settled = verdict.reason is not Reason.CHECKER_FAULT and not was_hurried
            if is_settled and _size(verdict) < _REMEMBERED_CHARACTERS:
                self._verdicts[key] = verdict
            return verdict

    async def run(
        self, imports: Sequence[str], text: str, seconds: float | None = None
    ) -> Transcript:
        """Lean's messages on any text, which is held to an attempt's limits and may run no code."""
        seconds = min(seconds or self.limits.seconds, self.limits.seconds)
        if len(text) > (limit := self.limits.attempt_characters):
            return Transcript(fault=Verdict(Reason.TOO_LARGE, f"it exceeds {limit} characters\n"))
        if wrong := [name for name in imports if not _MODULE.fullmatch(name)]:
            return Transcript(fault=Verdict(Reason.BAD_PROBLEM, f"{wrong[0]!r} is no module\n"))
        lines = "".join(f"import {name}\n" for name in imports)
        header, text = Problem.of(f"{lines}example : True := sorry\n"), normalize(text)
        # Attempts at one theorem start alike, and gain from meeting the same worker.
        async with self._pool.lease(_imports(lines), digest(text.partition(":=")[0])) as worker:
            return await self._judge.run(worker, header, text, seconds)

    async def declarations(self, source: str) -> list[Declaration]:
        """The declarations of a file that hold a `sorry`, with places in its normalized text."""
        reply, offsets = await self._read("outline", source)
        return [
            Declaration(
                outline["name"],
                offsets.span(outline),
                offsets.span(outline["proof"]),
                tuple(Hole(offsets.span(hole), hole["isTactic"]) for hole in outline["holes"]),
                outline["lacksData"],
                outline["arity"],
            )
            for outline in reply["outlines"]
        ]

    async def keeps_meanings(self, before: str, old: str, new: str, after: str) -> bool:
        """Whether `after` states and defines the same with `new` in place of `old`."""
        meanings = []
        for start in (before + old, before + new):
            reply, offsets = await self._read("outline", start + after)
            meanings.append(
                [m for byte, m in reply["meanings"] if offsets.index(byte) >= len(start)]
            )
        return meanings[0] == meanings[1]

    async def definitions(self, problem: str) -> list[Definition]:
        """Those that a proof of the problem may need to unfold."""
        reply, _ = await self._read("definitions", problem)
        return [Definition(d["name"], d["isOwn"], d["isRecursive"]) for d in reply["definitions"]]

    async def names(self, problem: str) -> list[str]:
        """All that a proof of the problem could cite."""
        if (imports := _imports(normalize(problem))) not in self._names:
            self._names[imports] = (await self._read("names", problem, imported=True))[0]["names"]
        own, _ = await self._read("names", problem, imported=False)
        return [*own["names"], *self._names[imports]]

    async def self_test(self) -> tuple[str, ...]:
        """Checks a true proof and a false one. Returns what the system enforces on workers."""
        async with self._pool.lease("", b"") as worker:
            for claim, expected in [("1 = 1", Reason.VERIFIED), ("1 = 2", Reason.ERROR)]:
                statement = f"theorem self_test : {claim} := by "
                problem = Problem.of(statement + "sorry")
                verdict = await self._judge(worker, problem, statement + "rfl", self.limits.seconds)
                if verdict.reason is not expected:
                    raise SetupError(
                        f"{self.toolchain.version} fails the checker's self-test: "
                        f"a proof of {claim} gave `{verdict.reason}` {verdict.feedback}"
                    )
            return worker.sandbox

    async def _read(self, question: str, source: str, **more: object) -> tuple[Any, Offsets]:
        if len(source) > (limit := self.limits.problem_characters):
            raise ProblemError(f"it exceeds {limit} characters")
        file = Problem.of(source)
        async with self._pool.lease(_imports(file.source), file.digest) as worker:
            try:
                await worker.stop_if_grown()
                reply = await worker.load({question: {"source": file.source, **more}})
            except WorkerLost as lost:
                raise ProblemError(str(lost)) from lost
        if "failed" in reply:
            raise ProblemError(reply["failed"])
        return reply, Offsets(file.source)

    async def _start(self, lean: str | Path) -> Self:
        self.toolchain = Toolchain.of_executable(lean, self.project)
        lean_options = self.options_of(self._file)
        executable = worker_executable(self.toolchain)
        async with AsyncExitStack() as resources:
            scratch = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="lean-")))
            launch = Launch(self.toolchain, executable, scratch, self._settings, lean_options)
            self._judge = Judge(launch, self._paranoid)
            self._pool = Pool(self.workers, lambda: Worker(launch))
            resources.push_async_callback(self._pool.close)
            if not (passed := executable.with_suffix(".passed")).exists():
                await self.self_test()
                passed.touch()
            self._resources = resources.pop_all()
        return self


def _usable_cores() -> int:
    """Under Slurm or `taskset`, fewer than the machine has."""
    return min(psutil.cpu_count(logical=False) or 1, os.process_cpu_count() or 1)


@lru_cache(maxsize=64)
def _imports(problem: str) -> str:
    return "\n".join(_HEADER_LINE.findall("\n" + problem))


def _size(verdict: Verdict) -> int:
    return 500 + len(verdict.feedback) + (len(verdict.proof.file) if verdict.proof else 0)
