"""Opinions from ranges alone, for an agent that knows how far away others are but not where."""

from collections.abc import Sequence

import numpy as np

from ...consensus.pairs import APART
from ...records.pose import Floats
from .settings import GroupSettings


class Ranging:
    def __init__(self, settings: GroupSettings) -> None:
        self._settings = settings

    def judge(self, t: float, ids: Sequence[str], distances: Floats) -> tuple[Floats, Floats]:
        """Belief and disbelief that the agent's person is with each of `ids`."""
        close = 1 / (1 + np.exp(np.minimum(4 * (np.asarray(distances) - 1.2), 30)))
        return 0.6 * close, APART.disbelief * (1 - close)
