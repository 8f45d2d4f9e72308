"""A classifier in the manner of fastText: linear, over hashed words and pairs of words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression

_READ_CHARACTERS = 8000


class Classifier:
    def __init__(self, seeds: Sequence[str], sample: Sequence[str], rounds: int, threshold: float):
        """Learns seeds against a sample of everything. Each round, its finds change sides."""
        # Symbols are words too: they are much of what tells mathematics from other text.
        self._hasher = HashingVectorizer(
            token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), binary=True, alternate_sign=False
        )
        features = self._features([*seeds, *sample])
        is_wanted = np.arange(len(seeds) + len(sample)) < len(seeds)
        # Few seeds span few features, and a fit over all would spend its time on the rest.
        self._used = np.unique(features.indices)
        features = features[:, self._used]
        for _ in range(rounds):
            self._model = LogisticRegression(class_weight="balanced", max_iter=200)
            scores = self._model.fit(features, is_wanted).predict_proba(features)[:, 1]
            found = is_wanted | (scores >= threshold)
            if found.all() or (found == is_wanted).all():
                break
            is_wanted = found

    def scores(self, texts: Sequence[str]) -> NDArray[np.float64]:
        features = self._features(texts)[:, self._used]
        return np.asarray(self._model.predict_proba(features)[:, 1])

    def _features(self, texts: Sequence[str]) -> Any:
        return self._hasher.transform([text[:_READ_CHARACTERS] for text in texts])
