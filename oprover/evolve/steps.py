"""The steps of a run. Each reads what earlier ones left in its folder, so it can be redone."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from lean_repl import Checker
from oprover.corpus.lessons import Lesson, read_lessons, write_lessons
from oprover.corpus.library import pool_goals, split_library
from oprover.corpus.memory import Memory
from oprover.corpus.repairs import first_tries, repairs
from oprover.corpus.store import Corpus, VerifiedProof
from oprover.corpus.trajectories import Trajectories, read_trajectories, write_trajectories
from oprover.corpus.warm_start import warm_start_lessons
from oprover.evaluate.score import score
from oprover.evolve.recipe import Recipe
from oprover.evolve.run import FORMAT, Record, Run
from oprover.files import write_rows
from oprover.policy.local import LocalPolicy
from oprover.policy.model import Model
from oprover.progress import tracked
from oprover.prover.goal import Goal
from oprover.prover.prompt import Prompter, Template
from oprover.prover.rollout import Budget, Prover
from oprover.train.checkpoint import save_checkpoint
from oprover.train.gspo import train_gspo
from oprover.train.ranks import Ranks
from oprover.train.scratch import new_model
from oprover.train.settings import Supervised
from oprover.train.supervised import Metrics, pretraining_examples, sft_examples, train_supervised
from oprover.train.trainer import Example, Trainer
from retrieval.embedder import Embedder


@dataclass(frozen=True)
class Steps:
    """A step's `name` also names what it writes; `start` names the checkpoint that it reads."""

    recipe: Recipe
    run: Run
    ranks: Ranks
    checker: Checker
    embedder: Embedder

    async def split(self, name: str) -> Record:
        corpus, held_out = Corpus(self.run.corpus), Corpus(self.run.held_out)
        await split_library(self.recipe.library, self.checker, corpus, held_out, self.recipe.seed)
        return {
            "proofs": len(corpus.proofs),
            "pool": len(pool_goals(corpus)),
            "held_out": len(held_out.statements),
            "lean": self.checker.toolchain.version,
        }

    async def index(self, name: str) -> Record:
        return {"entries": len(self._memory())}

    async def first_lessons(self, name: str) -> Record:
        recipe = self.recipe
        lessons = await warm_start_lessons(
            recipe.warm_start.lessons,
            self._corpus,
            self._memory(),
            self.checker,
            self._template,
            recipe.prover.references,
            recipe.seed,
        )
        write_lessons(self.run.rows("lessons", name), lessons)
        return {"repair_examples": sum(bool(lesson.state.attempt) for lesson in lessons)}

    async def first_model(self, name: str, lessons: str) -> Record:
        settings = self.recipe.model
        if settings.name:
            model = Model.load(settings.name)
        else:
            texts = chain.from_iterable(
                (self._template.messages(lesson.state)[0]["content"], lesson.reply)
                for lesson in self._lessons(lessons)
            )
            model = new_model(settings.scratch, texts, self.recipe.seed)
        save_checkpoint(self.run.checkpoint(name), model, self.recipe.prover)
        return {"parameters": model.network.num_parameters()}

    async def cpt(self, name: str, start: str) -> Record:
        model, settings = self._model(start), self.recipe.cpt
        examples = list(pretraining_examples(self._corpus, model.chat, settings.max_length))
        return self._supervise(name, model, examples, settings)

    async def sft(self, name: str, start: str, lessons: str, settings: Supervised) -> Record:
        model = self._model(start)
        count_tokens = LocalPolicy(model).count_tokens
        prompt = Prompter(self._template, self.recipe.prover.max_prompt_tokens, count_tokens)
        shown = tracked("Tokenizing", self._lessons(lessons))
        return self._supervise(name, model, list(sft_examples(shown, model.chat, prompt)), settings)

    async def measure(self, name: str, start: str) -> Record:
        held_out = Corpus(self.run.held_out)
        goals = [held_out.goal(name) for name in held_out.statements]
        # The same draws for every checkpoint, so that they differ by their weights alone.
        return await self._roll_out(name, start, goals, self.recipe.evaluation, self.recipe.seed)

    async def explore(self, name: str, start: str) -> Record:
        goals, budget = pool_goals(self._corpus), self.recipe.iteration.rollouts
        return await self._roll_out(name, start, goals, budget, self._seed(name))

    async def harvest(self, name: str, start: str, rollouts: str) -> Record:
        """Turns rollouts into proofs for the corpus and the memory, lessons and hard cases."""
        theorems = read_trajectories(self.run.rows("trajectories", rollouts))
        corpus, settings = self._corpus, self.recipe.iteration
        corpus.add(
            proofs=(
                VerifiedProof(theorem.name, rollout.proof, start, self.checker.toolchain.version)
                for theorem in theorems
                for rollout in theorem.rollouts
                if rollout.proof
            )
        )
        repaired = repairs(theorems, corpus, settings.repairs, self._model(start).chat.encode)
        direct = first_tries(theorems, corpus) if settings.teach_first_tries else []
        write_lessons(self.run.rows("lessons", name), repaired + direct)
        return {
            "new_proofs": sum(proof.origin == start for proof in corpus.proofs.values()),
            "proofs": len(corpus.proofs),
            "memory_entries": len(self._memory()),
            "repair_examples": len(repaired),
            "hard_cases": sum(theorem.is_hard for theorem in theorems),
        }

    async def gspo(self, name: str, start: str, rollouts: str) -> Record:
        theorems = read_trajectories(self.run.rows("trajectories", rollouts))
        hard = [self._corpus.goal(theorem.name) for theorem in theorems if theorem.is_hard]
        model = self._model(start)
        trainer = Trainer(
            model,
            self.ranks,
            self.recipe.model.train_batch_tokens,
            temperature=self.recipe.prover.sampling.temperature,
        )
        settings, seed = self.recipe.iteration.gspo, self._seed(name)
        steps = train_gspo(
            trainer, self.prover(model), self.ranks, hard, settings, seed, f"GSPO {name}"
        )
        metrics = [step async for step in steps]
        self._keep(name, model, metrics)
        return {
            "hard_cases": len(hard),
            "steps": len(metrics),
            "steps_with_advantage": sum(bool(step["rounds_with_advantage"]) for step in metrics),
        }

    def prover(self, model: Model) -> Prover:
        policy = LocalPolicy(model, self.recipe.model.sample_batch_tokens)
        return Prover(policy, self.checker, self.recipe.prover, self._memory().retrieve)

    async def _roll_out(
        self, name: str, start: str, goals: Sequence[Goal], budget: Budget, seed: int
    ) -> Record:
        prover = self.prover(self._model(start))
        groups = await prover.roll_out(self.ranks.share(goals), budget, seed, f"Rollouts {name}")
        theorems = self.ranks.gather([Trajectories.of(group) for group in groups])
        if self.ranks.is_main:
            write_trajectories(self.run.rows("trajectories", name), theorems)
        return dict(score(theorems))

    def _supervise(
        self, name: str, model: Model, examples: list[Example], settings: Supervised
    ) -> Record:
        kept = [example for example in examples if len(example) <= settings.max_length]
        batch_tokens = self.recipe.model.train_batch_tokens
        trainer = Trainer(model, self.ranks, batch_tokens, settings.weight_decay)
        metrics = list(
            train_supervised(trainer, kept, settings, self._seed(name), f"Training {name}")
        )
        self._keep(name, model, metrics)
        return {"examples": len(kept), "too_long": len(examples) - len(kept), "steps": len(metrics)}

    def _keep(self, name: str, model: Model, metrics: list[Metrics]) -> None:
        if self.ranks.is_main:
            write_rows(self.run.rows("metrics", name), FORMAT, metrics)
            save_checkpoint(self.run.checkpoint(name), model, self.recipe.prover)

    def _seed(self, name: str) -> int:
        return zlib.crc32(f"{self.recipe.seed} {name}".encode())

    def _model(self, name: str) -> Model:
        return Model.load(str(self.run.checkpoint(name)), self.recipe.model.precision)

    def _lessons(self, name: str) -> list[Lesson]:
        return read_lessons(self.run.rows("lessons", name))

    def _memory(self) -> Memory:
        self._opened_memory.update()
        return self._opened_memory

    @cached_property
    def _opened_memory(self) -> Memory:
        return Memory(self._corpus, self.embedder)

    @cached_property
    def _corpus(self) -> Corpus:
        return Corpus(self.run.corpus)

    @cached_property
    def _template(self) -> Template:
        return Template(self.recipe.prover.template)
