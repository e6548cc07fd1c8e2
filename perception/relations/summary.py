"""What every method learns from: each class's histograms, and how much its pairs differ from each other."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from ...records.pose import Floats, Indices
from .observables import BINS, CENTRES, IS_BIN, RELATIONS, bin_of, usable

Classes = Sequence[Sequence[int]]
"""A way to class pairs: for each class, the relations that it holds."""

FOUR_RELATIONS: Classes = ((0,), (1,), (2,), (3,))
WORK_OR_LEISURE: Classes = ((0,), (1, 2, 3))
WITHIN_LEISURE: Classes = ((1,), (2,), (3,))

FLOOR = 0.01
"""The share of each histogram that is spread evenly, so that one unseen bin does not rule a class out."""


class Walk(Struct, frozen=True):
    """One labelled pair."""

    relation: int
    samples: Floats
    """Shape (sample, observable)."""

    def counts(self) -> Floats:
        """The histogram of its usable values."""
        counts, (rows, columns) = np.zeros(CENTRES.shape), np.nonzero(usable(self.samples))
        np.add.at(counts, (columns, bin_of(self.samples)[rows, columns]), 1)
        return counts


class Summary(Struct, frozen=True):
    """Each array's first axis is the class, and its second the observable."""

    pairs: Floats
    """How many pairs showed the observable."""
    by_sample: Floats
    """A histogram in which each sample counts alike, as in the paper."""
    by_pair: Floats
    """A histogram in which each pair counts alike."""
    centre: Floats
    """The mean of the pairs' means."""
    spread: Floats
    """The standard deviation of the pairs' means."""

    @classmethod
    def of(cls, relations: Indices, counts: Floats) -> "Summary":
        """From each pair's relation and `Walk.counts`."""
        shares = shares_of(counts)
        means = (shares * CENTRES).sum(-1)
        each = cls(np.sign(counts.sum(-1)), counts, shares, means, np.zeros_like(means))
        return each.pooled([np.flatnonzero(relations == r).tolist() for r in range(len(RELATIONS))])

    def pooled(self, classes: Classes) -> "Summary":
        def total(values: Floats) -> Floats:
            return np.array([values[list(rows)].sum(0) for rows in classes])

        pairs = total(self.pairs)
        centre = total(self.pairs * self.centre) / np.maximum(pairs, 1)
        square = total(self.pairs * (self.centre**2 + self.spread**2)) / np.maximum(pairs, 1)
        spread = np.sqrt(np.maximum(square - centre**2, 0))
        return Summary(pairs, total(self.by_sample), total(self.by_pair), centre, spread)


def shares_of(counts: Floats) -> Floats:
    """Scaled to sum to 1 along the last axis. Nothing stays nothing."""
    return counts / np.maximum(counts.sum(-1, keepdims=True), 1e-300)


def floored(counts: Floats) -> Floats:
    return shares_of(shares_of(counts) + FLOOR * IS_BIN / BINS[:, None])


def moments(shares: Floats) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each histogram."""
    mean = (shares * CENTRES).sum(-1)
    return mean, np.sqrt((shares * (CENTRES - mean[..., None]) ** 2).sum(-1))
