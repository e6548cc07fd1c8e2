"""Opinions from ranges alone, for an agent that knows how far away others are but not where."""

from collections.abc import Sequence

import numpy as np

from ...records.pose import Floats
from .features import REACH, RangeFeatures
from .memory import keys_of
from .model import Model, load
from .network import log_odds, probability
from .opinions import BLIND_DOUBT, DOUBT, masses
from .settings import GroupSettings


class Ranging:
    def __init__(self, settings: GroupSettings, model: Model | None = None) -> None:
        """Only the learned method has a model of ranges, so the others use the shipped one."""
        model = model or load(settings.model if settings.method == "learned" else None, "learned")
        self._network, self._features = model["ranges"], RangeFeatures()

    def judge(self, t: float, ids: Sequence[str], distances: Floats) -> tuple[Floats, Floats]:
        """Belief and disbelief that the agent's person is with each of `ids`."""
        distances = np.asarray(distances, np.float64)
        (near,) = (distances < REACH).nonzero()
        features = self._features.of(t, keys_of(ids)[near], np.zeros_like(near), distances[near])
        p = np.zeros(len(ids))
        p[near] = probability(log_odds(self._network, features))
        return masses(p, DOUBT + 2 * BLIND_DOUBT)
