"""Whether a crowd's headings make sense, for people who do not walk enough for `Motion` to tell."""

from math import exp

import numpy as np

from .network import Singles

CLOSE_M, STILL_SPEED = 1.5, 0.5
SPAN_S = 45.0
MIN_PAIRS, MIN_PAIR_SECONDS = 6, 40.0
"""Fewer people may really have their backs to each other."""
DOUBTED_BELOW, TRUSTED_ABOVE, BACK_TO_BACK = 0.09, 0.14, -0.6
"""Sound headings give 0.2 to 0.5 on average, and wrong ones about 0. No fault gives less than the last."""


class Accord:
    """People who stand close tend to face each other. Mirrored or offset headings lose that tendency."""

    def __init__(self) -> None:
        self.trusted = True
        self._facing = self._pair_seconds = 0.0

    def update(self, elapsed: float, cosines: Singles, counted: Singles) -> None:
        """`cosines` says how squarely each of a pair's two people faces the other. `counted` is 0 or 1."""
        kept = exp(-elapsed / SPAN_S)
        self._facing *= kept
        self._pair_seconds *= kept
        pairs = np.count_nonzero(counted)
        if pairs >= MIN_PAIRS:
            self._facing += elapsed * sum((cosines @ counted).tolist()) / 2
            self._pair_seconds += elapsed * pairs
        if self._pair_seconds < MIN_PAIR_SECONDS:
            self.trusted = True
        else:
            limit = DOUBTED_BELOW if self.trusted else TRUSTED_ABOVE
            self.trusted = not BACK_TO_BACK < self._facing / self._pair_seconds < limit
