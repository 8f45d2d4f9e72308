"""A corpus in the user's cache, of the theorems of a project and of what its files import."""

import logging
from collections.abc import Iterable
from pathlib import Path

from lean_repl import Toolchain, mine
from lean_repl.library import own_modules
from lean_repl.toolchain import cache_directory
from oprover.corpus.intake import Intake
from oprover.corpus.jobs.job import Job
from oprover.corpus.jobs.mine import store_modules
from oprover.corpus.rows import Provenance, identify
from oprover.corpus.store import Corpus
from oprover.problems.lexer import imports

_PROGRAMS = ("Lean.", "Lake.")
"""They hold next to no theorems."""

log = logging.getLogger(__name__)


async def imported_corpus(
    toolchain: Toolchain, project: Path | None, sources: Iterable[str]
) -> Corpus:
    """It mines only the modules that it has not seen as they are now built."""
    place = identify(toolchain.version, project and project.resolve())
    corpus = Corpus(cache_directory() / "imported" / place)
    built = _built_at(toolchain, ["Init", *(name for text in sources for name in imports(text))])
    built |= _built_at(toolchain, own_modules(toolchain, project) if project else [])
    seen = corpus.jobs.get("imported", {})
    if new := {name: at for name, at in sorted(built.items()) if seen.get(name) != at}:
        log.warning(
            "Indexing %d modules for retrieval, once (--references 0 does without)", len(new)
        )
        job = Job(Intake(corpus), "mine", "imported", new, in_flight=1)
        made = Provenance(origin="imported", lean_version=toolchain.version)
        await store_modules(job, mine(toolchain, list(new)), made)
        corpus.add([], {"imported": corpus.jobs.get("imported", {}) | new})
    return corpus


def _built_at(toolchain: Toolchain, names: list[str]) -> dict[str, int]:
    """When each of these modules, and each that they import, was built."""
    found: dict[str, int] = {}
    while names:
        if (name := names.pop()) not in found and not f"{name}.".startswith(_PROGRAMS):
            source, built = toolchain.find_source(name), toolchain.find_module(name)
            if source and built:
                found[name] = built.stat().st_mtime_ns
                names += imports(source.read_text("utf-8"))
    return found
