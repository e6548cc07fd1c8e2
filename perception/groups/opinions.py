"""From a probability that two people are together to an opinion."""

import numpy as np
from numpy.typing import NDArray

from ...consensus.pairs import APART, PairOpinions
from ...records.pose import Floats, Frame, Indices
from .network import Singles

DOUBT = 0.5
"""With the best evidence, this share of the room that a probability leaves for uncertainty is uncertainty."""
BLIND_DOUBT = 0.2
"""More for each of the two who has no heading."""
STALE_DOUBT = 0.05
"""More for each second of each pose's age."""
MAX_BELIEF = 0.95


def masses(p: Singles | Floats, doubt: Floats | float) -> tuple[Floats, Floats]:
    """Belief and disbelief with the expectation `p`, as far as that is possible without a firm denial."""
    p = np.minimum(p, (1 + MAX_BELIEF) / 2, dtype=np.float64)
    disbelief = np.minimum(1 - p - np.minimum(p, 1 - p) * doubt, APART.disbelief)
    return np.maximum(2 * p - 1 + disbelief, 0), disbelief


def pair_opinions(frame: Frame, ends: Indices, p: Singles | Floats, blind: NDArray[np.bool_]) -> PairOpinions:
    """`blind` holds for each person whose heading was not used."""
    (listed,) = (p > APART.expectation).nonzero()
    a, b = ends.take(listed, axis=1)
    doubt = DOUBT / 2 + BLIND_DOUBT * blind + STALE_DOUBT * np.abs(frame.age)
    return PairOpinions(frame.ids, a, b, *masses(p[listed], np.fmin(doubt[a] + doubt[b], 1)))
