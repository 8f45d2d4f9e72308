"""The batches of continued pretraining: a mixture of streamed sources, weighted by tokens."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from oprover.corpus.texts import Texts
from oprover.errors import UserError
from oprover.policy.chat import ChatTokenizer
from oprover.train.packing import Example
from oprover.train.settings import CptSettings
from oprover.train.supervised import Batch


@dataclass
class _Place:
    """Where a source stands. A block is read and shuffled whole, so it can be made again."""

    block: int = 0
    block_start: Any = None
    pieces_used: int = 0
    tokens: int = 0
    left_out: int = 0


class MixtureBatches:
    """A document is an example of its own, or several if it is long: none attends to another."""

    def __init__(
        self,
        sources: Sequence[Texts],
        is_held_out: Callable[[str], bool],
        chat: ChatTokenizer,
        settings: CptSettings,
        seed: int,
    ) -> None:
        self._sources, self._is_held_out, self._chat = sources, is_held_out, chat
        self._settings, self._seed = settings, seed
        self._places = [_Place() for _ in sources]
        self.steps = settings.steps

    @property
    def counts(self) -> dict[str, Any]:
        return {
            "tokens_by_source": [place.tokens for place in self._places],
            "held_out_documents": sum(place.left_out for place in self._places),
        }

    def after(self, steps: int, position: list[dict[str, Any]] | None) -> Iterator[Batch]:
        if position:
            self._places = [_Place(**place) for place in position]
        return self._batches(steps)

    def _batches(self, first: int) -> Iterator[Batch]:
        places, settings = self._places, self._settings
        streams = list(map(self._pieces, self._sources, places, strict=True))
        weights = [source.weight for source in settings.sources]
        total = sum(place.tokens for place in places)
        for step in range(first, self.steps):
            # A batch ends with a whole piece, but leaves at least a token for each one to come.
            most = settings.tokens - (self.steps - step - 1)
            wanted = min(most, (step + 1) * settings.batch_size * settings.max_length)
            examples = []
            while total < wanted:
                neediest = min(range(len(places)), key=lambda i: places[i].tokens / weights[i])
                examples.append(Example(next(streams[neediest]).tokens[: most - total + 1], 1))
                places[neediest].tokens += len(examples[-1].target)
                total += len(examples[-1].target)
            yield Batch(examples, [asdict(place) for place in places])

    def _pieces(self, source: Texts, place: _Place) -> Iterator[Example]:
        """Endless: a source that runs out starts again."""
        while True:
            is_barren = place.block_start is None
            for texts, next_start in source.blocks(place.block_start):
                kept = [text for text in texts if not self._is_held_out(text)]
                pieces = self._cut(kept)
                random.Random(f"{self._seed} {place.block}").shuffle(pieces)
                is_barren &= not pieces
                if not place.pieces_used:
                    place.left_out += len(texts) - len(kept)
                for piece in pieces[place.pieces_used :]:
                    place.pieces_used += 1
                    yield piece
                place.block, place.block_start, place.pieces_used = place.block + 1, next_start, 0
            if is_barren:
                raise UserError(f"the source {source.name} has no text to train on")
            place.block_start = None

    def _cut(self, texts: list[str]) -> list[Example]:
        stop, length = self._chat.stop_id, self._settings.max_length
        documents = (np.array([stop, *ids, stop], np.int32) for ids in self._chat.encode_all(texts))
        return [
            Example(tokens[start : start + length], 1)
            for tokens in documents
            for start in range(0, len(tokens) - 1, length - 1)
        ]
