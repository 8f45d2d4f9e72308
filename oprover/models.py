"""Whatever `--model` names, ready to sample from."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from oprover.corpus.retrieval import Retrieval
from oprover.credentials import is_url
from oprover.policy.base import Policy
from oprover.prover.rollout import ProverSettings

NO_MODEL = "tactics"


@dataclass(frozen=True)
class OpenModel:
    name: str
    """What rows and reports call it."""
    policy: Policy
    settings: ProverSettings = field(default_factory=ProverSettings)
    """How it was prompted in training."""
    corpus: Path | None = None
    """Of the run that trained it."""
    retrieval: Retrieval = field(default_factory=Retrieval)


@asynccontextmanager
async def open_model(name: str) -> AsyncIterator[OpenModel]:
    """A server's URL, a run, a checkpoint, an adapter or a hub name."""
    if is_url(name):
        from oprover.policy.server import ServerPolicy

        async with ServerPolicy.connected(name) as policy:
            yield OpenModel(policy.model, policy)
    else:
        yield _local(name)


def _local(name: str) -> OpenModel:
    # These need torch, which the other kinds do not.
    from oprover.evolve.resuming import recipe_of
    from oprover.evolve.run import Run
    from oprover.policy.local import LocalPolicy
    from oprover.policy.model import Model, hide_weight_bars
    from oprover.train.checkpoint import prover_settings

    hide_weight_bars()
    run = Run(Path(name))
    if run.exists:
        name = str(run.last_checkpoint())
    else:
        run = Run(Path(name).resolve().parent.parent)
    policy, settings = LocalPolicy(Model.for_sampling(name)), prover_settings(Path(name))
    if not run.exists:
        return OpenModel(name, policy, settings)
    recipe, checkpoint = recipe_of(run), f"{run.folder.resolve().name}/{Path(name).resolve().name}"
    retrieval = Retrieval(recipe.retrieval, recipe.embedder)
    return OpenModel(checkpoint, policy, settings, run.corpus, retrieval)
