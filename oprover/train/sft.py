"""The batches of SFT: lessons, in the prompt format of the rollouts."""

import math
import random
from collections.abc import Collection, Iterator
from itertools import batched, islice

from oprover.corpus.lessons import Lesson
from oprover.policy.chat import ChatTokenizer
from oprover.progress import tracked
from oprover.prover.prompt import Prompter
from oprover.train.packing import Example
from oprover.train.settings import SftSettings
from oprover.train.supervised import Batch


class LessonBatches:
    def __init__(
        self,
        lessons: Collection[Lesson],
        chat: ChatTokenizer,
        prompt: Prompter,
        settings: SftSettings,
        seed: int,
    ) -> None:
        examples = (
            Example.of(chat.prompt(prompt(lesson.state)), chat.reply(lesson.reply))
            for lesson in tracked("Tokenizing", lessons)
        )
        # A reply that was cut would teach the model to stop short of a proof.
        self._examples = [example for example in examples if len(example) <= settings.max_length]
        self._shown = round(len(self._examples) * settings.epochs)
        self._size, self._seed = settings.batch_size, seed
        self.steps = math.ceil(self._shown / self._size)
        self.counts = {
            "examples": len(self._examples),
            "too_long": len(lessons) - len(self._examples),
        }

    def after(self, steps: int, position: None) -> Iterator[Batch]:
        stream = islice(self._shuffled_forever(), steps * self._size, self._shown)
        return map(Batch, batched(stream, self._size, strict=False))

    def _shuffled_forever(self) -> Iterator[Example]:
        generator = random.Random(self._seed)
        while self._examples:
            yield from generator.sample(self._examples, len(self._examples))
