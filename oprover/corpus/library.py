"""The first corpus: Lean's own library, split into a corpus, a pool and held-out theorems."""

import asyncio
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pydantic import Field, PositiveInt

from lean_repl import Checker, MinedModule, MinedTheorem, mine
from oprover.corpus.jobs.mine import library_provenance, proof_row, source_row, statement_row
from oprover.corpus.rows import Provenance
from oprover.corpus.store import Corpus
from oprover.errors import UserError
from oprover.problems.fingerprint import fingerprint
from oprover.progress import progress
from oprover.prover.goal import Goal
from oprover.settings import Settings


class Draw(Settings):
    files: PositiveInt
    per_file: PositiveInt


class LibrarySettings(Settings):
    modules: tuple[str, ...] = Field(min_length=1)
    max_statement_characters: PositiveInt
    max_proof_characters: PositiveInt
    corpus_per_file: PositiveInt
    """A few files repeat one theorem for every width of integer."""
    max_context_characters: PositiveInt
    """For the pool and the held-out theorems, whose contexts Lean has to elaborate."""
    pool: Draw
    held_out: Draw


@dataclass(frozen=True, eq=False)
class _Entry:
    module: MinedModule
    theorem: MinedTheorem
    order: int

    @property
    def identities(self) -> set[object]:
        """A duplicate has the same elaborated statement, the same text or the same name."""
        theorem = self.theorem
        return {theorem.fingerprint, fingerprint(theorem.statement).shape, theorem.name}

    @property
    def code(self) -> str:
        return self.theorem.statement + self.theorem.proof


async def split_library(
    settings: LibrarySettings, checker: Checker, corpus: Corpus, held_out: Corpus, seed: int
) -> None:
    """Fills `corpus` with proved statements and the unproved pool, and `held_out` with the rest."""
    generator = random.Random(seed)
    files = _mine(settings, checker)
    generator.shuffle(files)
    for entries in files:
        generator.shuffle(entries)
    taken: set[object] = set()

    drawn = await _draw("held_out", files, settings.held_out, settings, checker, taken)
    _store(held_out, unproved=drawn, proved=[], origin=library_provenance(checker.toolchain))
    # A proof that cites a held-out theorem would make Lean's feedback spell that theorem out.
    names = {entry.theorem.name for entry in drawn}
    held_out_files = {entry.module.name for entry in drawn}
    files = [
        [entry for entry in entries if names.isdisjoint(entry.theorem.cites)]
        for entries in files
        if entries[0].module.name not in held_out_files
    ]
    pool = await _draw("pool", files, settings.pool, settings, checker, taken)
    proved = [e for entries in files for e in _fresh(entries, settings.corpus_per_file, taken)]
    _store(corpus, unproved=pool, proved=proved, origin=library_provenance(checker.toolchain))


def _mine(settings: LibrarySettings, checker: Checker) -> list[list[_Entry]]:
    files, order = [], 0
    with progress("Reading the library") as bar:
        for module in mine(checker.toolchain, settings.modules, under=settings.modules):
            entries = [
                _Entry(module, theorem, order + index)
                for index, theorem in enumerate(module.theorems)
                if not theorem.axioms
                and len(theorem.statement) <= settings.max_statement_characters
                and len(theorem.proof) <= settings.max_proof_characters
            ]
            files += [entries] if entries else []
            order += len(module.theorems)
            bar.total = module.total_modules
            bar.update()
    return files


def _fresh(entries: Iterable[_Entry], count: int, taken: set[object]) -> list[_Entry]:
    """Takes up to `count` entries that duplicate nothing taken before."""
    chosen: list[_Entry] = []
    for entry in entries:
        if len(chosen) < count and taken.isdisjoint(identities := entry.identities):
            taken |= identities
            chosen.append(entry)
    return chosen


async def _draw(
    name: str,
    files: Sequence[list[_Entry]],
    draw: Draw,
    settings: LibrarySettings,
    checker: Checker,
    taken: set[object],
) -> list[_Entry]:
    """Theorems whose own proofs pass the checker, so that each can be solved as it is posed."""
    near = [[e for e in es if e.theorem.start <= settings.max_context_characters] for es in files]
    eligible = [entries for entries in near if len(entries) >= draw.per_file]
    if len(eligible) < draw.files:
        raise UserError(
            f"library.{name} asks for {draw.files} files with {draw.per_file} theorems each, "
            f"and {', '.join(settings.modules)} has {len(eligible)} left"
        )
    chosen = [
        e for entries in eligible[: draw.files] for e in _fresh(entries, draw.per_file, taken)
    ]

    async def is_solvable(entry: _Entry) -> bool:
        theorem = entry.theorem
        goal = Goal(theorem.name, entry.module.source, theorem.start, theorem.statement)
        verdict = await checker.check(goal.problem, entry.code)
        bar.update()
        return verdict.verified

    with progress(f"Checking the {name.replace('_', '-')} theorems", total=len(chosen)) as bar:
        solvable = await asyncio.gather(*map(is_solvable, chosen))
    return [entry for entry, is_kept in zip(chosen, solvable, strict=True) if is_kept]


def _store(
    corpus: Corpus, unproved: list[_Entry], proved: list[_Entry], origin: Provenance
) -> None:
    entries = sorted(unproved + proved, key=lambda entry: entry.order)
    sources = {entry.module.name: entry.module for entry in entries}
    rows = {name: source_row(module, origin) for name, module in sources.items()}
    corpus.add(
        [
            *rows.values(),
            *(
                statement_row(e.theorem.name, rows[e.module.name], e.theorem, origin)
                for e in entries
            ),
            *(
                proof_row(entry.theorem.name, entry.theorem, origin)
                for entry in sorted(proved, key=lambda entry: entry.order)
            ),
        ]
    )
