from typing import Any

from lean_repl import Checker
from oprover.errors import UserError
from oprover.extras import install_command


def placed_checker(ray: str | None, workers: int | None, **options: Any) -> Checker:
    """On the Ray cluster at that address, or else on this machine."""
    if not ray:
        return Checker(workers, **options)
    try:
        from oprover.cluster.checker import ClusterChecker
    except ModuleNotFoundError as error:
        raise UserError(f"this needs the `ray` extra: run {install_command('ray')}") from error
    return ClusterChecker(ray, workers, **options)
