"""Examples to forward passes. A pass is one row of tokens, in which a shared start stands once."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

type Tokens = NDArray[np.int32]

# A shorter run saves less than its own call to attention costs.
_SHORTEST_SHARED_RUN = 32


@dataclass(frozen=True, eq=False)
class Example:
    tokens: Tokens
    prompt_length: int
    """At least 1. The tokens after the prompt are the target."""

    @classmethod
    def of(cls, prompt: Iterable[int], target: Iterable[int]) -> Example:
        first = np.fromiter(prompt, np.int32)
        return cls(np.concatenate([first, np.fromiter(target, np.int32)]), len(first))

    @property
    def inputs(self) -> Tokens:
        return self.tokens[:-1]

    @property
    def target(self) -> Tokens:
        return self.tokens[self.prompt_length :]

    def __len__(self) -> int:
        return len(self.tokens)


@dataclass(frozen=True)
class Segment:
    """A run of a pack's row. It attends to itself and to the segments before it on its branch."""

    length: int
    ancestors: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Pack:
    tokens: Tokens
    positions: Tokens
    segments: list[Segment]
    predictors: Tokens
    """For each target token of each example, the place in the row that predicts it."""
    targets: Tokens


def pack(examples: Sequence[Example], share: bool) -> Pack:
    """Lays the examples out as a prefix tree or, without `share`, one after another."""
    inputs = [example.inputs for example in examples]
    segments: list[Segment] = []
    tokens, positions, used = [], [], 0
    places: list[list[Tokens]] = [[] for _ in examples]
    roots = _branches(inputs, _in_prefix_order(examples), 0) if share else None
    pending: list[tuple[list[int], int, tuple[int, ...]]] = [
        (branch, 0, ()) for branch in roots or [[index] for index in range(len(examples))]
    ]
    while pending:
        branch, start, ancestors = pending.pop()
        stop = _common_length(inputs[branch[0]], inputs[branch[-1]])
        tokens.append(inputs[branch[0]][start:stop])
        positions.append(np.arange(start, stop, dtype=np.int32))
        for index in branch:
            places[index].append(positions[-1] + (used - start))
        used += stop - start
        longer = [index for index in branch if len(inputs[index]) > stop]
        line = (*ancestors, len(segments))
        pending += [(twig, stop, line) for twig in _branches(inputs, longer, stop)]
        segments.append(Segment(stop - start, ancestors))
    predictors = [
        np.concatenate(runs)[example.prompt_length - 1 :]
        for example, runs in zip(examples, places, strict=True)
    ]
    return Pack(
        np.concatenate(tokens),
        np.concatenate(positions),
        segments,
        np.concatenate(predictors),
        np.concatenate([example.target for example in examples]),
    )


def plan_passes(
    examples: Sequence[Example], max_tokens: int, ranks: int, share: bool
) -> list[list[int]]:
    """The examples of each pass: as few passes as the ranks can take in step, evenly filled.

    An example longer than `max_tokens` gets a pass of its own.
    """
    order = _in_prefix_order(examples)
    lengths = [len(examples[index].inputs) for index in order]
    neighbours = pairwise(examples[index].inputs for index in order)
    common = [0, *(_common_length(*pair) if share else 0 for pair in neighbours)]

    def cut(budget: int) -> list[list[int]]:
        passes: list[list[int]] = []
        used = 0
        for index, length, shared in zip(order, lengths, common, strict=False):
            used += length - (shared if shared >= _SHORTEST_SHARED_RUN else 0)
            if used > budget or not passes:
                passes.append([])
                used = length
            passes[-1].append(index)
        return passes

    wanted = -(-len(cut(max_tokens)) // ranks) * ranks
    return cut(bisect_left(range(max_tokens), True, key=lambda budget: len(cut(budget)) <= wanted))


def _in_prefix_order(examples: Sequence[Example]) -> list[int]:
    return sorted(range(len(examples)), key=lambda index: examples[index].inputs.tobytes())


def _branches(inputs: Sequence[Tokens], ordered: list[int], start: int) -> list[list[int]]:
    """Groups those that go on alike from `start` for long enough to be worth sharing."""
    stop = start + _SHORTEST_SHARED_RUN
    groups = groupby(ordered, lambda index: inputs[index][start:stop].tobytes())
    return [list(group) for _, group in groups]


def _common_length(first: Tokens, second: Tokens) -> int:
    length = min(len(first), len(second))
    differences = np.flatnonzero(first[:length] != second[:length])
    return int(differences[0]) if len(differences) else length
