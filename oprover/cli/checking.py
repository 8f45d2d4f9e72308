from argparse import Namespace
from pathlib import Path

from lean_repl import Checker, Limits, path_in_project, project_around
from oprover.cluster.placement import placed_checker


def checker_for(
    options: Namespace, place: Path = Path(), file: Path | None = None, trusts_problems: bool = True
) -> Checker:
    """In the project around `place`, unless one is named, and with the Lean options of `file`."""
    project = options.project or project_around(place)
    return placed_checker(
        options.ray,
        options.workers,
        limits=Limits(seconds=options.timeout, memory_bytes=int(options.memory * 2**30)),
        project=project,
        file=file and path_in_project(project, file),
        allowed_axioms=options.allow_axiom,
        trusts_problems=trusts_problems,
        paranoid=options.paranoid,
        first_error=options.first_error,
    )
