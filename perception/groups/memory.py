"""What is remembered of people and pairs from one frame to the next."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...records.pose import Floats, Indices

Keys = NDArray[np.int64]


def keys_of(ids: Sequence[str]) -> Keys:
    """A key for each person. A pair's key is the sum of its two, whichever comes first."""
    return np.fromiter(map(hash, ids), np.int64, len(ids))


class Memory:
    """A row of `values` for each key. It starts as zeros, and is dropped once unused for `span` seconds."""

    def __init__(self, shape: tuple[int, ...], span: float, dtype: DTypeLike = np.float32) -> None:
        # The last row stands above every key, so that a search never runs off the end.
        self.values: NDArray[Any] = np.zeros((1, *shape), dtype)
        self._keys: Keys = np.array([np.iinfo(np.int64).max])
        self._used: Floats = np.array([np.inf])
        self._span = span

    def recall(self, t: float, keys: Keys) -> tuple[Indices, Floats]:
        """Each key's row, and the seconds since it was last recalled: `span` or more for a new one."""
        rows = self._keys.searchsorted(keys)
        new = self._keys.take(rows) != keys
        if np.count_nonzero(new):
            self._admit(t, keys, new)
            rows = self._keys.searchsorted(keys)
        elapsed = np.abs(t - self._used.take(rows))  # a clock that is set back counts as time passing
        self._used.put(rows, t)
        if np.count_nonzero(expired := elapsed >= self._span):
            self.values[rows[expired]] = 0
        return rows, elapsed

    def _admit(self, t: float, keys: Keys, new: NDArray[np.bool_]) -> None:
        kept = np.abs(t - self._used) < self._span
        kept[-1] = kept[self._keys.searchsorted(keys[~new])] = True
        (rows,), added = kept.nonzero(), keys[new]
        merged = np.concatenate([self._keys[rows], added])
        order = merged.argsort(kind="stable")
        self._keys = merged[order]
        self._used = np.concatenate([self._used[rows], np.full(len(added), t - 2 * self._span)])[order]
        # A new key borrows the last row's values, which are zeros.
        self.values = self.values.take(rows.take(order, mode="clip"), axis=0)
