"""The steps of a run. Each reads what earlier ones left in its folder, so it can be redone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from random import Random

from lean_repl import Checker
from oprover.corpus.borrowing import borrowed_lessons
from oprover.corpus.harvest import harvest
from oprover.corpus.lessons import Lesson, read_lessons, write_lessons
from oprover.corpus.library import split_library
from oprover.corpus.memory import Memory
from oprover.corpus.pool import FOUND_IN_RUN, pool_goals, practice_goals
from oprover.corpus.repairs import first_tries, repair_lesson
from oprover.corpus.rows import Provenance, Repair
from oprover.corpus.split import split_corpus
from oprover.corpus.stats import tally
from oprover.corpus.store import Corpus
from oprover.corpus.trajectories import Trajectories, read_trajectories, write_trajectories
from oprover.corpus.warm_start import warm_start_lessons
from oprover.evaluate.score import score
from oprover.evolve.recipe import Recipe
from oprover.evolve.run import Record, Run
from oprover.evolve.training import Training
from oprover.policy.model import Model, load_chat
from oprover.prover.goal import Goal
from oprover.prover.prompt import Template
from oprover.prover.rollout import Budget, Prover
from oprover.train.checkpoint import save_checkpoint
from oprover.train.ranks import Ranks
from oprover.train.sampler import Sampler
from oprover.train.scratch import new_model
from retrieval.embedder import Embedder

_PROOFS_TO_COUNT = 20_000
"""Enough to tell which are the commonest."""


@dataclass(frozen=True)
class Steps:
    """A step's `name` also names what it writes; `start` names the checkpoint that it reads."""

    recipe: Recipe
    run: Run
    ranks: Ranks
    checker: Checker
    embedder: Embedder | None
    sampler: Sampler

    async def split(self, name: str) -> Record:
        corpus, held_out = Corpus(self.run.corpus), Corpus(self.run.held_out)
        recipe, drawn_from = self.recipe, {}
        if recipe.corpus:
            drawn_from["snapshot"] = split_corpus(recipe.corpus, corpus, held_out, recipe.seed)
        else:
            await split_library(recipe.library, self.checker, corpus, held_out, recipe.seed)
        return drawn_from | {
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
            recipe.prover,
            recipe.seed,
        )
        write_lessons(self.run.rows("lessons", name), lessons)
        return {"repair_examples": sum(bool(lesson.state.attempt) for lesson in lessons)}

    async def first_model(self, name: str, lessons: str) -> Record:
        settings = self.recipe.model
        if settings.name:
            model = Model.load(settings.name, dtype="auto", to_device=False)
        else:
            texts = chain.from_iterable(
                (self._template.messages(lesson.state)[0]["content"], lesson.reply)
                for lesson in read_lessons(self.run.rows("lessons", lessons))
            )
            model = new_model(settings.scratch, texts, self.recipe.seed)
        weights = model.network.state_dict()
        save_checkpoint(self.run.checkpoint(name), model, weights, self.recipe.prover)
        return {"parameters": model.network.num_parameters()}

    async def measure(self, name: str, start: str) -> Record:
        held_out = Corpus(self.run.held_out)
        goals = held_out.goals(list(held_out.statements))
        # The same draws for every checkpoint, so that they differ by their weights alone.
        return await self._roll_out(name, start, goals, self.recipe.evaluation, self.recipe.seed)

    async def explore(self, name: str, start: str) -> Record:
        corpus, recipe, seed = self._corpus, self.recipe, self.recipe.seed_for(name)
        practice = practice_goals(corpus, recipe.iteration.practice, recipe.library, seed)
        goals = [*pool_goals(corpus), *practice]
        return await self._roll_out(name, start, goals, recipe.iteration.rollouts, seed)

    async def harvest(self, name: str, start: str, rollouts: str, first_lessons: str) -> Record:
        """Turns rollouts into proofs for the corpus and the memory, lessons and hard cases."""
        theorems = read_trajectories(self.run.rows("trajectories", rollouts))
        corpus, settings = self._corpus, self.recipe.iteration
        lean = self.checker.toolchain.version
        made = Provenance(origin=FOUND_IN_RUN, lean_version=lean, policy=start)
        chat = load_chat(str(self.run.checkpoint(start)))
        rows = list(harvest(theorems, rollouts, made, settings.repairs, chat.encode))
        corpus.add(rows)
        goals = {goal.name: goal for goal in self._goals_of(theorems)}
        repairs = {row.id: row for row in rows if isinstance(row, Repair)}.values()
        lessons = [repair_lesson(repair, goals[repair.statement]) for repair in repairs]
        for theorem in theorems if settings.teach_first_tries else ():
            lessons += first_tries(theorem, goals[theorem.name])
        if settings.borrow:
            lessons += await self._borrowed([one for one in theorems if not any(one.successes)])
        if count := round(settings.replay * len(lessons)):
            earlier = read_lessons(self.run.rows("lessons", first_lessons))
            lessons += Random(self.recipe.seed_for(name)).sample(earlier, min(count, len(earlier)))
        write_lessons(self.run.rows("lessons", name), lessons)
        return {
            "new_proofs": tally(corpus.proofs, "policy").get(start, 0),
            "proofs": len(corpus.proofs),
            "memory_entries": len(self._memory()),
            "repair_examples": len(repairs),
            "hard_cases": sum(theorem.is_hard for theorem in theorems),
            "snapshot": corpus.snapshot,
        }

    async def gspo(self, name: str, start: str, rollouts: str) -> Record:
        theorems = read_trajectories(self.run.rows("trajectories", rollouts))
        hard = self._goals_of([theorem for theorem in theorems if theorem.is_hard])
        return await self.training.gspo(name, start, hard, self.sampler, self.prover())

    def prover(self) -> Prover:
        """It samples from whatever the sampler holds."""
        retrieve = self._memory().retrieve
        return Prover(self.sampler.policy, self.checker, self.recipe.prover, retrieve)

    @cached_property
    def training(self) -> Training:
        return Training(self.recipe, self.run, self.ranks)

    async def _roll_out(
        self, name: str, start: str, goals: Sequence[Goal], budget: Budget, seed: int
    ) -> Record:
        await self.sampler.serve(self.run.checkpoint(start))
        share = self.ranks.share(goals)
        groups = await self.prover().roll_out(share, budget, seed, f"Rollouts {name}")
        theorems = self.ranks.gather([Trajectories.of(group) for group in groups])
        if self.ranks.is_main:
            write_trajectories(self.run.rows("trajectories", name), theorems)
        return dict(score(theorems))

    async def _borrowed(self, unsolved: Sequence[Trajectories]) -> list[Lesson]:
        """Its own successes only make a model surer. These show it what it has not tried."""
        proofs, seed = self._corpus.proofs, self.recipe.seed
        sample = Random(seed).sample(range(len(proofs)), min(len(proofs), _PROOFS_TO_COUNT))
        return await borrowed_lessons(
            self._goals_of(unsolved),
            [theorem.references for theorem in unsolved],
            (proof.code for proof in proofs.take(sorted(sample))),
            self.checker,
            self._template,
            seed,
            {theorem.name: theorem.failures for theorem in unsolved},
        )

    def _goals_of(self, theorems: Sequence[Trajectories]) -> list[Goal]:
        return self._corpus.goals(self._corpus.statements.get([one.name for one in theorems]))

    def _memory(self) -> Memory:
        self._opened_memory.update()
        return self._opened_memory

    @cached_property
    def _opened_memory(self) -> Memory:
        return Memory(self._corpus, self.recipe.retrieval, self.embedder)

    @cached_property
    def _corpus(self) -> Corpus:
        return Corpus(self.run.corpus)

    @cached_property
    def _template(self) -> Template:
        return Template(self.recipe.prover.template)
