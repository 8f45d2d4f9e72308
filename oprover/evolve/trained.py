"""A prover from what training left: a run, one of its checkpoints, or a model from elsewhere."""

from dataclasses import dataclass
from pathlib import Path

from oprover.corpus.memory import Memory
from oprover.corpus.store import Corpus
from oprover.evolve.run import Run
from oprover.policy.local import LocalPolicy
from oprover.policy.model import Model, hide_weight_bars
from oprover.prover.rollout import ProverSettings, Retrieve, no_references
from oprover.train.checkpoint import prover_settings
from retrieval.embedder import SentenceEmbedder


@dataclass(frozen=True)
class Trained:
    policy: LocalPolicy
    settings: ProverSettings
    retrieve: Retrieve


def load_trained(name: str) -> Trained:
    hide_weight_bars()
    run = Run(Path(name))
    if run.exists:
        name = str(run.last_checkpoint())
    else:
        run = Run(Path(name).resolve().parent.parent)
    policy = LocalPolicy(Model.for_sampling(name))
    settings = prover_settings(Path(name))
    if not run.exists:
        return Trained(policy, settings, no_references)
    memory = Memory(Corpus(run.corpus), SentenceEmbedder(run.recipe().embedder))
    memory.update()
    return Trained(policy, settings, memory.retrieve)
