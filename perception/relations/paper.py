"""The paper's classifiers: Bayes at every sample, and three distances between histograms."""

from typing import Self

import numpy as np
from msgspec import Struct

from ...records.pose import Floats
from .observables import CENTRES, EVERY, bin_of, usable
from .summary import Summary, floored, shares_of


def _winners(scores: Floats) -> Floats:
    """One vote for the best class of each row, shared in a tie."""
    return shares_of(1.0 * (scores == scores.max(-1, keepdims=True)))


class Bayes(Struct, frozen=True):
    """Equations 1 to 6, and the vote of equation 13. The state is the posterior, then the votes."""

    histograms: Floats
    alpha: float
    """How much of the last posterior goes into the next prior."""

    @classmethod
    def fit(cls, summary: Summary, alpha: float) -> Self:
        return cls(floored(summary.by_sample), alpha)

    def start(self) -> Floats:
        classes = len(self.histograms)
        return np.repeat([1 / classes, 0.0], classes)

    def update(self, states: Floats, samples: Floats) -> None:
        classes, known = len(self.histograms), usable(samples)
        posterior, votes = states[:, :classes], states[:, classes:]
        likelihood = np.where(known, self.histograms[:, EVERY, bin_of(samples)], 1).prod(-1).T
        posterior[:] = shares_of(likelihood * ((1 - self.alpha) / classes + self.alpha * posterior))
        posterior[(~known & ~np.isnan(samples)).any(-1)] = 1 / classes  # out of range: the paper starts again
        votes += _winners(posterior)

    def latest(self, states: Floats) -> Floats:
        return states[:, : len(self.histograms)]

    def weigh(self, states: Floats) -> Floats:
        return shares_of(states[:, len(self.histograms) :])


class EarthMover(Struct, frozen=True):
    """Equation 8: the class whose histograms are nearest to the pair's own, which are the state."""

    histograms: Floats

    @classmethod
    def fit(cls, summary: Summary, alpha: float) -> Self:
        return cls(floored(summary.by_sample))

    def start(self) -> Floats:
        return np.zeros(CENTRES.size)

    def update(self, states: Floats, samples: Floats) -> None:
        states[np.arange(len(states))[:, None], EVERY * CENTRES.shape[1] + bin_of(samples)] += usable(samples)

    def latest(self, states: Floats) -> None:
        """These methods judge whole trajectories only."""

    def weigh(self, states: Floats) -> Floats:
        own = shares_of(states.reshape(-1, *CENTRES.shape))
        distances = [(self.distance(own, theirs) * own.any(-1)).sum(-1) for theirs in self.histograms]
        return _winners(-np.array(distances).T)

    @staticmethod
    def distance(own: Floats, theirs: Floats) -> Floats:
        """For each observable, in bins. The paper adds them up, as a bound on the joint distance."""
        return np.abs((own - theirs).cumsum(-1)).sum(-1)


class KullbackLeibler(EarthMover, frozen=True):
    @staticmethod
    def distance(own: Floats, theirs: Floats) -> Floats:
        return (own * np.log((own + 1e-300) / (theirs + 1e-300))).sum(-1)


class JensenShannon(EarthMover, frozen=True):
    @staticmethod
    def distance(own: Floats, theirs: Floats) -> Floats:
        middle = (own + theirs) / 2
        return (KullbackLeibler.distance(own, middle) + KullbackLeibler.distance(theirs, middle)) / 2
