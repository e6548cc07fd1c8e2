"""The default classifier. Each pair has its own habits, and a long look learns those, not its class.

So a whole walk counts as one sample: its log-likelihood is the mean over time, not the sum. All that
length adds is that the wobble averages out. Within a class, a pair's mean normal score then narrows from
the spread of single samples to the spread between pairs, and no further.
"""

from functools import cached_property
from statistics import NormalDist
from typing import Self

import numpy as np
from msgspec import Struct

from ...records.pose import Floats
from .observables import BINS, CENTRES, EVERY, IS_BIN, STEP, WIDTH, bin_of, usable
from .summary import Summary, floored, moments, shares_of

WOBBLE_SECONDS = 2.0
"""The time constant of a pair's wobble about its habit."""
WOBBLE_IN_SPREAD = 0.25
"""The share of the wobble's variance that a measured spread between pairs still holds."""
STRAY = 0.005
"""The share of pairs that fit no class. It bounds what any one observable can prove."""
FEW_PAIRS = 14
"""A class with this many pairs takes half its shape from all the classes, so that chance is not learned."""
COMPONENTS = 8
ROUNDS = 60


class Habits(Struct, frozen=True, dict=True):
    """For each class and observable, a mixture of normals. The state is the counts, then sums of `_terms`."""

    weights: Floats
    """Shape (class, observable, component), like `means` and `widths`."""
    means: Floats
    widths: Floats
    lasting: Floats
    """The share of each variance that lies between pairs, which no length of look averages away."""

    @classmethod
    def fit(cls, summary: Summary, alpha: float) -> Self:
        shares, pairs = shares_of(summary.by_pair), np.maximum(summary.pairs, 1)
        mean, deviation = moments(shares)
        deviation = np.maximum(deviation, WIDTH)
        borrowed = (1 / (1 + (pairs / FEW_PAIRS) ** 2))[..., None]
        steadied = (1 - borrowed) * shares + borrowed * shares.mean(0)
        weights, means, widths = _mixture(steadied, np.maximum(deviation / np.sqrt(pairs), WIDTH))
        between = (summary.spread / deviation) ** 2
        lasting = np.maximum(between - WOBBLE_IN_SPREAD, 0) / (1 - WOBBLE_IN_SPREAD)
        # A few pairs may be alike by chance, so the estimate errs on the wide side.
        lasting = np.minimum(lasting + 1 / np.sqrt(pairs), 1)
        return cls(weights, means + (summary.centre - mean)[..., None], widths, lasting)

    @cached_property
    def _terms(self) -> Floats:
        """Shape (observable, bin, 2, class): the normal score, and the log of its slope."""
        curves = self.weights[..., None] * _normal(
            CENTRES[:, None], self.means[..., None], self.widths[..., None]
        )
        shares = floored(curves.sum(2) * IS_BIN)
        quantiles = np.clip(shares.cumsum(-1) - shares / 2, 1e-9, 1 - 1e-9)
        scores = np.vectorize(NormalDist().inv_cdf)(quantiles)
        return np.array([scores, np.log(shares + 1e-300) + scores**2 / 2]).transpose(2, 3, 0, 1)

    def start(self) -> Floats:
        return np.zeros(len(BINS) + 2 * self.lasting.size)

    def update(self, states: Floats, samples: Floats) -> None:
        known = usable(samples)
        terms = self._terms[EVERY, bin_of(samples)] * known[..., None, None]
        states[:, : len(BINS)] += known
        states[:, len(BINS) :] += terms.reshape(len(states), -1)

    def latest(self, states: Floats) -> Floats:
        return self.weigh(states)

    def weigh(self, states: Floats) -> Floats:
        seen = states[:, : len(BINS), None] > 0
        counts = np.maximum(states[:, : len(BINS), None], 1)
        score, slope = (
            states[:, len(BINS) :].reshape(len(states), len(BINS), 2, -1).transpose(2, 0, 1, 3) / counts
        )
        variance = self.lasting.T + (1 - self.lasting.T) * _wobble_left(counts)
        fitting = np.exp(slope - score**2 / (2 * variance)) / np.sqrt(variance)
        likelihood = fitting + STRAY / BINS[:, None]
        familiar = np.where(seen, fitting / likelihood, 1).max(-1).prod(-1, keepdims=True)
        return shares_of(np.where(seen, likelihood, 1).prod(1)) * np.maximum(familiar, 1e-9)


def _wobble_left(counts: Floats) -> Floats:
    """The variance of the mean of this many samples of a first-order autoregression, as a share of one's."""
    kept = np.exp(-STEP / WOBBLE_SECONDS)
    return ((1 + kept) / (1 - kept) - 2 * kept * (1 - kept**counts) / (counts * (1 - kept) ** 2)) / counts


def _normal(x: Floats, mean: Floats, width: Floats) -> Floats:
    return np.exp(-0.5 * ((x - mean) / width) ** 2) / (width * np.sqrt(2 * np.pi))


def _mixture(shares: Floats, blur: Floats) -> tuple[Floats, Floats, Floats]:
    """Expectation maximisation on all the histograms at once, starting from equal slices of each.

    No component is narrower than `blur`.
    """
    x, mass = CENTRES[:, None], shares[:, :, None]
    slices = np.minimum((mass.cumsum(-1) - mass / 2) * COMPONENTS, COMPONENTS - 1).astype(np.intp)
    owned = mass * (slices == np.arange(COMPONENTS)[:, None])

    def estimate(owned: Floats) -> tuple[Floats, Floats, Floats]:
        within = shares_of(owned)
        means = (within * x).sum(-1)
        widths = np.sqrt((within * (x - means[..., None]) ** 2).sum(-1))
        return owned.sum(-1), means, np.maximum(widths, blur[..., None])

    for _ in range(ROUNDS):
        weights, means, widths = (each[..., None] for each in estimate(owned))
        fits = weights * _normal(x, means, widths) + 1e-300
        owned = mass * fits / fits.sum(2, keepdims=True)
    return estimate(owned)
