"""Our method: one network judges each pair alone, and a second judges it again among the pairs around it."""

import logging
from functools import cache

import numpy as np

from ...consensus.pairs import PairOpinions
from ...records.pose import Frame, Indices
from .context import context
from .features import REACH, PairFeatures
from .model import Model
from .neighbours import neighbours, points
from .network import Singles, log_odds, probability
from .opinions import pair_opinions

log = logging.getLogger(__name__)

FAULTS = {
    "alike": "Everyone has the very same heading, so it counts as missing.",
    "discordant": "By their headings, people who stand close do not face each other, so headings are left "
    "out while that lasts. They should be radians counter-clockwise from +x: see --angles.",
}


def pair_probabilities(model: Model, features: Singles, ends: Indices, people: int) -> Singles:
    around = context(ends, log_odds(model["first"], features), people)
    return probability(log_odds(model["second"], features, around))


class Learned:
    def __init__(self, model: Model) -> None:
        self._model, self._features = model, PairFeatures()
        self._warn_once = cache(log.warning)  # the copies that hindsight makes share it

    def probabilities(self, frame: Frame) -> tuple[Indices, Singles]:
        """The pairs within reach, and how likely each is to be together."""
        near = neighbours(points(frame.xy), REACH)
        features = self._features.of(frame, near)
        return near.ends, pair_probabilities(self._model, features, near.ends, len(frame.ids))

    def judge(self, frame: Frame) -> PairOpinions:
        ends, p = self.probabilities(frame)
        fault = self._features.fault
        if fault:
            self._warn_once(FAULTS[fault])
        return pair_opinions(frame, ends, p, np.isnan(frame.heading) | bool(fault))
