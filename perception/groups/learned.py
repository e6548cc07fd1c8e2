"""Our method: one network judges each pair alone, and a second judges it again among the pairs around it."""

import numpy as np

from ...consensus.pairs import PairOpinions
from ...records.pose import Frame, Indices
from .features import REACH, PairFeatures, context
from .model import Model
from .neighbours import neighbours, points
from .network import Singles, log_odds, probability
from .opinions import pair_opinions


def pair_odds(model: Model, features: Singles, ends: Indices, people: int) -> Singles:
    first = log_odds(model["first"], features)
    return log_odds(model["second"], np.concatenate([features, context(ends, first, people)]))


class Learned:
    def __init__(self, model: Model) -> None:
        self._model, self._features = model, PairFeatures()

    def judge(self, frame: Frame) -> PairOpinions:
        near = neighbours(points(frame.xy), REACH)
        odds = pair_odds(self._model, self._features.of(frame, near), near.ends, len(frame.ids))
        return pair_opinions(frame, near.ends, probability(odds), np.isnan(frame.heading))
