"""Continued pretraining and SFT: the same training, on different examples."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

from oprover.corpus.lessons import Lesson
from oprover.corpus.store import Corpus
from oprover.policy.chat import ChatTokenizer
from oprover.progress import tracked
from oprover.prover.prompt import Prompter
from oprover.train.settings import Supervised
from oprover.train.trainer import Example, Trainer

Metrics = dict[str, float]


def pretraining_examples(corpus: Corpus, chat: ChatTokenizer, length: int) -> Iterator[Example]:
    """The corpus's proofs, a file at a time. Whole files would give hidden proofs away."""
    by_file = groupby(
        corpus.proofs.values(), lambda proof: corpus.statements[proof.statement].source
    )
    for _, proofs in by_file:
        tokens = (chat.stop_id, *chat.encode("\n\n".join(proof.code for proof in proofs)))
        for start in range(0, len(tokens) - 1, length - 1):
            yield Example(tokens[start : start + 1], tokens[start + 1 : start + length])


def sft_examples(
    lessons: Iterable[Lesson], chat: ChatTokenizer, prompt: Prompter
) -> Iterator[Example]:
    for lesson in lessons:
        yield Example(chat.prompt(prompt(lesson.state)), chat.reply(lesson.reply))


def train_supervised(
    trainer: Trainer, examples: Sequence[Example], settings: Supervised, seed: int, label: str
) -> Iterator[Metrics]:
    """Trains with a warm-up and a cosine decay, and yields each step's metrics."""
    stream = islice(_shuffled_forever(examples, seed), round(len(examples) * settings.epochs))
    batches = list(iter(lambda: list(islice(stream, settings.batch_size)), []))
    warm_up = math.ceil(settings.warm_up * len(batches))
    for step, batch in enumerate(tracked(label, batches)):
        decay = (1 + math.cos(math.pi * step / len(batches))) / 2
        rate = settings.learning_rate * min((step + 1) / (warm_up + 1), decay)
        loss = _step(trainer, batch, rate)
        yield {"step": step, "loss": loss, "learning_rate": rate, "tokens": sum(map(len, batch))}


def _step(trainer: Trainer, batch: list[Example], rate: float) -> float:
    targets = sum(len(example.target) for example in batch)
    return trainer.step(batch, lambda _, scores: -scores.sum() / targets, rate)


def _shuffled_forever(examples: Sequence[Example], seed: int) -> Iterator[Example]:
    generator = random.Random(seed)
    while examples:
        yield from generator.sample(examples, len(examples))
