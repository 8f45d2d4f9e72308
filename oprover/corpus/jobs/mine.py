"""`corpus mine`: the theorems of a built Lake project, or of Lean's library."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from lean_repl import MinedModule, MinedTheorem, Toolchain, built_modules, mine
from oprover.corpus.intake import Intake
from oprover.corpus.jobs.job import Job, Made, Report, skipping
from oprover.corpus.rows import Proof, Provenance, Row, Source, Statement, identify
from oprover.problems.rows import Refusal

LIBRARY = "library"
LIBRARY_MODULES = ("Init", "Std")


def library_provenance(toolchain: Toolchain) -> Provenance:
    return Provenance(origin=LIBRARY, licence="Apache-2.0", lean_version=toolchain.version)


async def mine_library(intake: Intake, toolchain: Toolchain, roots: Sequence[str]) -> Report:
    modules = mine(toolchain, roots, under=roots)
    job = Job(intake, "mine", " ".join(roots), toolchain.version, in_flight=1)
    return await store_modules(job, modules, library_provenance(toolchain))


async def mine_project(
    intake: Intake, toolchain: Toolchain, project: Path, roots: Sequence[str], origin: Provenance
) -> Report:
    names = built_modules(toolchain, project, roots)
    built = sorted(
        (file.name, file.stat().st_mtime_ns) for file in project.glob(".lake/build/**/*.olean")
    )
    job = Job(intake, "mine", f"{project.resolve()} {roots}", (names, built, origin), in_flight=1)
    provenance = origin.copy()
    provenance["lean_version"] = toolchain.version
    return await store_modules(job, mine(toolchain, names), provenance)


async def store_modules(job: Job, modules: Iterable[MinedModule], provenance: Provenance) -> Report:
    async def rows(module: MinedModule) -> Made:
        source = source_row(module, provenance)
        made: list[Row | Refusal] = [source] if module.theorems else []
        for theorem in module.theorems:
            # So that after an edit elsewhere in its file, a theorem is not added again.
            key = identify(module.name, theorem.name, theorem.statement, theorem.fingerprint)
            made.append(statement_row(key, source, theorem, provenance))
            if theorem.axioms:
                line = module.source.count("\n", 0, theorem.start) + 1
                axioms = ", ".join(theorem.axioms)
                made.append(
                    Refusal(module.name, line, f"the proof of {theorem.name} uses {axioms}")
                )
            else:
                made.append(proof_row(key, theorem, provenance))
        made += [Refusal(module.name, 0, f"{name} does not parse") for name in module.unparsed]
        return made + [Refusal(module.name, 0, f"{name} is `mutual`") for name in module.mutual]

    return await job.run(skipping(modules), rows)


def source_row(module: MinedModule, provenance: Provenance) -> Source:
    return Source(id=identify(module.source), name=module.name, text=module.source, **provenance)


def statement_row(
    key: str, source: Source, theorem: MinedTheorem, provenance: Provenance
) -> Statement:
    return Statement(
        id=key,
        name=theorem.name,
        source=source.id,
        start=theorem.start,
        text=theorem.statement,
        library_rank=theorem.rank,
        elaborated=theorem.fingerprint,
        **provenance,
    )


def proof_row(statement: str, theorem: MinedTheorem, provenance: Provenance) -> Proof:
    code = theorem.statement + theorem.proof
    return Proof(id=identify(statement, code), statement=statement, code=code, **provenance)
