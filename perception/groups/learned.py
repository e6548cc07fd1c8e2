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
LEAN, LEAN_REACH = 1.4, 2.3
"""Log-odds, which fade over the last metre of this reach. Higher splits fewer groups, and merges more."""
PASSING, SETTLED = 0.6, 0.85
"""How much of the long span a crowd's pairs have spent within reach: less in a street, more at a party."""


def pair_odds(model: Model, features: Singles, ends: Indices, people: int) -> Singles:
    around = context(ends, log_odds(model["first"], features), people)
    return log_odds(model["second"], features, around)


def lean(features: Singles) -> Singles | float:
    """The benefit of the doubt, for neighbours without headings in a crowd that has settled.

    Many of their pairs are toss-ups. Deciding each on its own odds breaks a group into pieces, and any one
    way of breaking it is less likely than the whole.
    """
    headed = features[PairFeatures.HEADED]
    if np.count_nonzero(headed) == len(headed):
        return 0.0
    settled = (float(features[PairFeatures.SEEN].mean()) - PASSING) / (SETTLED - PASSING)
    near = np.minimum(np.maximum(LEAN_REACH - features[PairFeatures.DISTANCE], 0), 1)
    return LEAN * min(max(settled, 0), 1) * near * (headed == 0)


class Learned:
    def __init__(self, model: Model) -> None:
        self._model, self._features = model, PairFeatures()
        self._warn_once = cache(log.warning)  # the copies that hindsight makes share it

    def probabilities(self, frame: Frame) -> tuple[Indices, Singles]:
        """The pairs within reach, and how likely each is to be together."""
        near = neighbours(points(frame.xy), REACH)
        features = self._features.of(frame, near)
        odds = pair_odds(self._model, features, near.ends, len(frame.ids))
        odds += lean(features)
        return near.ends, probability(odds)

    def judge(self, frame: Frame) -> PairOpinions:
        ends, p = self.probabilities(frame)
        fault = self._features.fault
        if fault:
            self._warn_once(FAULTS[fault])
        return pair_opinions(frame, ends, p, np.isnan(frame.heading) | bool(fault))
