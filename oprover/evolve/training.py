"""The steps of a run that change the model. Each resumes from its own snapshots."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from oprover.corpus.benchmarks import Benchmarks, states_any
from oprover.corpus.lessons import read_lessons
from oprover.corpus.store import Corpus
from oprover.corpus.texts import CORPUS, Texts
from oprover.evolve.recipe import Recipe
from oprover.evolve.run import Record, Run
from oprover.policy.chat import ChatTokenizer
from oprover.prover.goal import Goal
from oprover.prover.prompt import Prompter, Template
from oprover.prover.rollout import Prover
from oprover.train.checkpoint import save_checkpoint
from oprover.train.cpt import MixtureBatches
from oprover.train.journal import Journal
from oprover.train.ranks import Ranks
from oprover.train.reinforce import Reinforcement
from oprover.train.sampler import Sampler
from oprover.train.settings import Schedule, SftSettings
from oprover.train.sft import LessonBatches
from oprover.train.supervised import Batches, train_supervised
from oprover.train.trainer import Trainer
from oprover.train.weights import collect_weights


@dataclass(frozen=True)
class Training:
    """A step's `name` also names what it writes; `start` names the checkpoint that it reads."""

    recipe: Recipe
    run: Run
    ranks: Ranks

    async def cpt(self, name: str, start: str) -> Record:
        settings = self.recipe.cpt

        def read(chat: ChatTokenizer) -> Batches:
            sources = [
                Texts.of_corpus(Corpus(self.run.corpus)) if s.path == CORPUS else Texts.of_source(s)
                for s in settings.sources
            ]
            held_out = Corpus(self.run.held_out)
            benchmarks = Benchmarks(list(held_out.benchmarks))
            is_leak = states_any((row.text for row in held_out.statements), benchmarks)
            return MixtureBatches(sources, is_leak, chat, settings, self.recipe.seed_for(name))

        return self._supervise(name, start, read, settings)

    async def sft(self, name: str, start: str, lessons: str, settings: SftSettings) -> Record:
        prover = self.recipe.prover

        def read(chat: ChatTokenizer) -> Batches:
            prompt = Prompter(
                Template(prover.template), prover.max_prompt_tokens, chat.count_tokens
            )
            taught = read_lessons(self.run.rows("lessons", lessons))
            return LessonBatches(taught, chat, prompt, settings, self.recipe.seed_for(name))

        return self._supervise(name, start, read, settings)

    async def gspo(
        self, name: str, start: str, goals: Sequence[Goal], sampler: Sampler, prover: Prover
    ) -> Record:
        settings, seed = self.recipe.iteration.gspo, self.recipe.seed_for(name)
        with Trainer.opened(self.run.checkpoint(start), self.ranks, self.recipe.model) as trainer:
            if settings.kl_weight:
                trainer.keep_as_reference()  # Before a snapshot replaces the first weights.
            journal = self._journal(name, trainer)
            await Reinforcement(trainer, sampler, prover, goals, settings, journal, seed).run(
                f"GSPO {name}"
            )
            self._keep(name, trainer)
        return {
            "hard_cases": len(goals),
            "steps": len(journal.rows),
            "steps_with_advantage": sum(bool(row["updates"]) for row in journal.rows),
        }

    def _supervise(
        self, name: str, start: str, read: Callable[[ChatTokenizer], Batches], schedule: Schedule
    ) -> Record:
        checkpoint, model = self.run.checkpoint(start), self.recipe.model
        with Trainer.opened(checkpoint, self.ranks, model, schedule.weight_decay) as trainer:
            journal, batches = self._journal(name, trainer), partial(read, trainer.model.chat)
            record = train_supervised(trainer, batches, schedule, journal, f"Training {name}")
            self._keep(name, trainer)
        return record

    def _journal(self, name: str, trainer: Trainer) -> Journal:
        run = self.run
        earlier = sum(record.get("steps", 0) for record in run.steps.values())
        metrics, snapshots = run.rows("metrics", name), run.snapshots(name)
        return Journal(trainer, metrics, snapshots, self.recipe.snapshots, earlier)

    def _keep(self, name: str, trainer: Trainer) -> None:
        weights = collect_weights(trainer.model.network, self.ranks.is_main)
        if self.ranks.is_main:
            save_checkpoint(self.run.checkpoint(name), trainer.model, weights, self.recipe.prover)
