"""Our method: one network judges each pair alone, and a second judges it again among the pairs around it."""

import logging

import numpy as np

from ...consensus.pairs import PairOpinions
from ...records.pose import Frame, Indices
from .features import REACH, PairFeatures, context
from .model import Model
from .neighbours import neighbours, points
from .network import Singles, log_odds, probability
from .opinions import pair_opinions

log = logging.getLogger(__name__)

FAULTS = {
    "alike": "Everyone has the very same heading, so it counts as missing.",
    "discordant": "By their headings, people who stand close do not face each other, so headings are left out "
    "while that lasts. They should be radians counter-clockwise from +x: see --angles.",
}


def pair_odds(model: Model, features: Singles, ends: Indices, people: int) -> Singles:
    first = log_odds(model["first"], features)
    return log_odds(model["second"], np.concatenate([features, context(ends, first, people)]))


class Learned:
    def __init__(self, model: Model) -> None:
        self._model, self._features = model, PairFeatures()
        self._untold = dict(FAULTS)

    def judge(self, frame: Frame) -> PairOpinions:
        near = neighbours(points(frame.xy), REACH)
        odds = pair_odds(self._model, self._features.of(frame, near), near.ends, len(frame.ids))
        fault = self._features.fault
        if message := self._untold.pop(fault, None):
            log.warning(message)
        return pair_opinions(frame, near.ends, probability(odds), np.isnan(frame.heading) | bool(fault))
