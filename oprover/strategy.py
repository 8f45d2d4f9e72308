"""How to go about proving: what `prove`, `eval`, `corpus prove` and the Python API all take."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from lean_repl import Checker
from oprover.assist.solver import Assist, Solver
from oprover.corpus.retrieval import Method
from oprover.errors import UserError
from oprover.models import NO_MODEL, OpenModel, open_model
from oprover.policy.base import Sampling
from oprover.prover.presets import PRESETS
from oprover.prover.rollout import Budget, Caps, Prover, ProverSettings, Retrieve, no_references
from oprover.settings import Settings

_AUTOMATION_ALONE, _AUTOMATION_BEFORE_A_MODEL = 20.0, 5.0


class Strategy(Settings):
    """What is None comes from the preset, or else from how the model was trained."""

    model: str = NO_MODEL
    preset: str | None = None
    template: str | None = None
    reply_tokens: PositiveInt | None = None
    temperature: PositiveFloat | None = None
    top_p: PositiveFloat | None = None
    references: NonNegativeInt | None = None
    corpus: Path | None = None
    retrieval: Method | None = None
    embedder: str | None = None
    feedback: bool = True
    samples: PositiveInt = 8
    rounds: PositiveInt = 4
    max_tokens: PositiveInt | None = None
    max_time: PositiveFloat | None = None
    assists: tuple[Assist, ...] = tuple(Assist)
    automation_time: PositiveFloat | None = None
    seed: int = 0

    @classmethod
    def of(cls, **choices: Any) -> Self:
        try:
            return cls(**{key: value for key, value in choices.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            raise UserError(f"{first['loc'][0]}: {first['msg']}") from error

    @property
    def has_model(self) -> bool:
        return self.model.lower() != NO_MODEL

    def sampling(self, usual: Sampling) -> Sampling:
        chosen = {"temperature": self.temperature, "top_p": self.top_p}
        return usual.model_copy(update=_given(chosen | {"max_tokens": self.reply_tokens}))

    def settings(self, trained: ProverSettings) -> ProverSettings:
        if self.preset and self.preset.lower() not in PRESETS:
            raise UserError(f"{self.preset} is no preset: use {', '.join(PRESETS)}")
        usual = PRESETS[self.preset.lower()] if self.preset else trained
        chosen = _given({"template": self.template, "references": self.references})
        return usual.model_copy(update=chosen | {"sampling": self.sampling(usual.sampling)})

    @asynccontextmanager
    async def solver(
        self, checker: Checker, sources: Iterable[str] = ()
    ) -> AsyncIterator[tuple[Solver, str]]:
        """With the model's name. Lacking a corpus, it retrieves from what `sources` import."""
        caps = Caps(tokens=self.max_tokens, seconds=self.max_time)
        if not self.has_model:
            if Assist.AUTOMATION not in self.assists:
                raise UserError("`--model tactics` has nothing to try without automation")
            seconds, once = self.automation_time or _AUTOMATION_ALONE, Budget(samples=1, rounds=1)
            yield Solver(checker, None, self.assists, seconds, once, caps), NO_MODEL
            return
        async with open_model(self.model) as model:
            settings = self.settings(model.settings)
            retrieve: Retrieve = no_references
            if settings.references:
                retrieve = await self._memory(model, checker, sources)
            prover = Prover(model.policy, checker, settings, retrieve, self.feedback)
            seconds = self.automation_time or _AUTOMATION_BEFORE_A_MODEL
            budget = Budget(samples=self.samples, rounds=self.rounds)
            yield (
                Solver(checker, prover, self.assists, seconds, budget, caps, self.seed, retrieve),
                model.name,
            )

    async def _memory(self, model: OpenModel, checker: Checker, sources: Iterable[str]) -> Retrieve:
        # Arrow and the indexes take a while to import, and `tactics` needs none of them.
        from oprover.corpus.imported import imported_corpus
        from oprover.corpus.memory import Memory
        from oprover.corpus.store import Corpus

        if folder := self.corpus or model.corpus:
            corpus = Corpus.existing(folder)
        else:
            corpus = await imported_corpus(checker.toolchain, checker.project, sources)
        return Memory.of(
            corpus, model.retrieval.with_choices(self.retrieval, self.embedder)
        ).retrieve


def _given(choices: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in choices.items() if value is not None}
