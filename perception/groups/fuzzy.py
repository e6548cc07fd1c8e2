"""F-formations from fuzzy relations: a membership for each pair, a max S-norm over a window, an alpha-cut."""

import logging
from functools import cache
from itertools import combinations

import numpy as np

from ...consensus.pairs import PairOpinions
from ...records.limits import MAX_MEMBERS
from ...records.pose import Floats, Frame
from .memory import Memory, keys_of
from .neighbours import neighbours, points
from .settings import GroupSettings

log = logging.getLogger(__name__)

VOTE = 0.6
"""The paper's r: how far ahead of a person the o-space is taken to be."""
PARALLEL = 0.5
"""The paper's mu: the membership of two people who face the same way."""
FADE = 0.8
"""The paper's beta: how much further apart than their people two votes are when membership ends."""
GATE = 1.2
"""People further apart than this are linked only through others."""
BELIEF = 0.8


def membership(between_people: Floats, between_votes: Floats) -> Floats:
    """The paper's equation 1, without its same-side test, and with a last branch that falls to zero."""
    converging = 1 - (1 - PARALLEL) * between_votes / np.maximum(between_people, 1e-9)
    diverging = PARALLEL * np.maximum(0, 1 - (between_votes - between_people) / FADE)
    return np.where(between_votes <= between_people, converging, diverging) * (between_people <= GATE)


class Fuzzy:
    def __init__(self, settings: GroupSettings) -> None:
        self._settings = settings
        self._linked_until = Memory((), settings.window + 1, np.float64)
        self._warn_once = cache(log.warning)

    def judge(self, frame: Frame) -> PairOpinions:
        z, keys = points(frame.xy), keys_of(frame.ids)
        near = neighbours(z, 2 * GATE)
        a, b = near.ends
        heading = np.where(np.isnan(frame.heading), frame.head_heading, frame.heading)
        if len(a) and np.isnan(heading).all():
            self._warn_once(
                "The fuzzy method finds no group where nobody has a heading. Use --method learned."
            )
        votes = z + VOTE * np.exp(1j * heading)
        linked = membership(near.distance, np.abs(votes[a] - votes[b])) >= self._settings.alpha
        # The window's maximum passes the cut exactly when one of its frames did.
        rows, elapsed = self._linked_until.recall(frame.t, keys[a] + keys[b])
        left = np.where(linked, self._settings.window, self._linked_until.values[rows] - elapsed)
        self._linked_until.values[rows] = left
        pairs = np.array(_closure(near.ends[:, linked | (left > 0)].T.tolist()), np.intp).reshape(-1, 2)
        return PairOpinions(
            frame.ids, pairs[:, 0], pairs[:, 1], np.full(len(pairs), BELIEF), np.zeros(len(pairs))
        )


def _closure(links: list[list[int]]) -> list[tuple[int, int]]:
    """Every pair that a chain of links connects. A chain stops growing at the largest situation."""
    crowd: dict[int, list[int]] = {}
    for a, b in links:
        ours, theirs = crowd.setdefault(a, [a]), crowd.setdefault(b, [b])
        if ours is not theirs and len(ours) + len(theirs) <= MAX_MEMBERS:
            ours += theirs
            crowd.update(dict.fromkeys(theirs, ours))
    return [pair for first, people in crowd.items() if people[0] == first for pair in combinations(people, 2)]
