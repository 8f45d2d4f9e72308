"""A map from 64-bit keys to positions, in a tenth of the memory of a dict."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

type Keys = NDArray[np.uint64]
type Positions = NDArray[np.int64]


def keys_of(texts: Sequence[str]) -> Keys:
    """For this process only."""
    return np.fromiter(map(hash, texts), np.int64, len(texts)).view(np.uint64)


class KeyIndex:
    def __init__(self) -> None:
        self._keys: Keys = np.empty(0, np.uint64)
        self._positions: Positions = np.empty(0, np.int64)

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, keys: Keys) -> None:
        """They take the next positions."""
        order = keys.argsort(kind="stable")
        places = self._keys.searchsorted(keys[order], side="right")
        self._positions = np.insert(self._positions, places, order + len(self))
        self._keys = np.insert(self._keys, places, keys[order])

    def find(self, keys: Keys) -> Positions:
        """The first position of each key, or -1."""
        if not len(self):
            return np.full(len(keys), -1)
        places = self._keys.searchsorted(keys).clip(max=len(self) - 1)
        return np.where(self._keys[places] == keys, self._positions[places], -1)

    def with_keys(self, keys: Keys) -> KeyIndex:
        extended = KeyIndex()
        extended._keys, extended._positions = self._keys, self._positions
        extended.add(keys)
        return extended
