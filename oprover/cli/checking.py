from argparse import Namespace
from pathlib import Path

from lean_repl import Checker, Limits, project_around, within
from oprover.cluster.placement import placed_checker


def checker_for(file: Path, options: Namespace, trusts_problems: bool = True) -> Checker:
    project = options.project or project_around(file)
    return placed_checker(
        options.ray,
        options.workers,
        limits=Limits(seconds=options.timeout, memory_bytes=int(options.memory * 2**30)),
        project=project,
        file=within(project, file),
        allowed_axioms=options.allow_axiom,
        trusts_problems=trusts_problems,
        paranoid=options.paranoid,
        first_error=options.first_error,
    )
