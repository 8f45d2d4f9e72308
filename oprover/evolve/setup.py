"""Opening a run: everything that it will need is tried before anything is created or changed."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from pathlib import Path

from accelerate.tracking import get_available_trackers

from lean_repl import Checker
from oprover.cluster.placement import placed_checker
from oprover.corpus.memory import load_embedder
from oprover.corpus.store import Corpus
from oprover.corpus.texts import CORPUS, Texts
from oprover.errors import UserError
from oprover.evolve.recipe import Recipe
from oprover.evolve.resuming import resumed
from oprover.evolve.run import Run
from oprover.evolve.steps import Steps
from oprover.policy.model import Model, compute_dtype, hide_weight_bars
from oprover.train.ranks import Ranks
from oprover.train.sampler import LocalSampler, Sampler
from oprover.train.vllm.sampler import VllmSampler


@asynccontextmanager
async def opened(
    recipe: Recipe, run: Run, project: Path | None = None, stage: str | None = None
) -> AsyncIterator[Steps]:
    """With a `stage`, asks only for what that one needs."""
    hide_weight_bars()
    if missing := set(recipe.trackers) - set(map(str, get_available_trackers())):
        raise UserError(f"trackers: run pip install {' '.join(sorted(missing))}")
    ranks = Ranks(recipe.trackers, run.folder / "trackers")
    ranks.from_main(lambda: _try_inputs(recipe, run, stage))
    embedder = None
    if recipe.retrieval != "bm25":
        embedder = load_embedder(recipe.embedder, compute_dtype(recipe.model.precision))
    async with AsyncExitStack() as stack:
        lean, own_cores = recipe.lean, max(1, Checker().workers // ranks.on_node)
        workers = lean.workers or (None if lean.ray else own_cores)
        checker = placed_checker(
            lean.ray,
            workers,
            limits=lean.limits,
            project=project,
            trusts_problems=not recipe.corpus,
        )
        await (await stack.enter_async_context(checker)).self_test()
        samples = stage in (None, "gspo")
        sampler = await stack.enter_async_context(sampler_for(recipe, ranks, run.folder, samples))
        ranks.from_main(lambda: stack.enter_context(resumed(run, recipe)))
        run.refresh()
        # So that a resumed run goes on in the same place in W&B.
        name = f"{run.folder.resolve().name}-{recipe.seed_for(str(run.folder.resolve())):x}"
        ranks.accelerator.init_trackers(
            "oprover", init_kwargs={"wandb": {"id": name, "resume": "allow"}}
        )
        yield Steps(recipe, run, ranks, checker, embedder, sampler)
        ranks.wait()
    ranks.accelerator.end_training()


def sampler_for(
    recipe: Recipe, ranks: Ranks, folder: Path, is_needed: bool = True
) -> AbstractAsyncContextManager[Sampler]:
    if recipe.vllm and is_needed:
        return VllmSampler(recipe.vllm, recipe.model, recipe.prover, ranks, folder / "vllm")
    return nullcontext(LocalSampler(recipe.model))


def _try_inputs(recipe: Recipe, run: Run, stage: str | None) -> None:
    if recipe.corpus and "library" not in run.steps:
        Corpus.existing(recipe.corpus.path, recipe.corpus.snapshot)
    if stage in (None, "cpt") and "cpt" not in run.steps:
        for source in recipe.cpt.sources:
            if source.path != CORPUS:
                Texts.of_source(source)
    if recipe.model.name and "initial" not in run.steps:
        Model.load(recipe.model.name, dtype="auto", to_device=False)
