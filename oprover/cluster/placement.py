from typing import Any

from lean_repl import Checker
from oprover.errors import UserError


def placed_checker(ray: str | None, workers: int | None, **options: Any) -> Checker:
    """On the Ray cluster at that address, or else on this machine."""
    if not ray:
        return Checker(workers, **options)
    try:
        from oprover.cluster.checker import ClusterChecker
    except ModuleNotFoundError as error:
        raise UserError("this needs the `ray` extra: run pip install 'oprover[ray]'") from error
    return ClusterChecker(ray, workers, **options)
