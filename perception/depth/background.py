"""What the room looks like with nobody in it, pixel by pixel."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import minimum_filter

from ...records.pose import Indices
from .lens import Image, Mask

REVEALED_S = 0.2
"""A farther surface that shows for this long was there all the time."""
SETTLED_S = 30.0
"""A nearer one that stays this long, and is not a person, is furniture that was moved."""
FILLED_S = 1.0
"""The same for a pixel that has never had a reading, as on a dark screen."""


class Background:
    def __init__(self, depth: Image) -> None:
        self.depth: Image = np.where(depth > 0, depth, np.float32(np.inf))
        self._nearer_s = np.zeros_like(depth)
        self._farther_s = np.zeros_like(depth)
        self._age = 0.0

    def changed(self, depth: Image) -> Mask:
        """The pixels in front of the room. Those beside an edge flicker, so the nearest neighbour counts."""
        room = minimum_filter(self.depth, 3)
        return (
            (depth > 0) & (depth + _margin(depth) < room) & (np.isfinite(room) | (self._age > FILLED_S / 2))
        )

    def learn(self, depth: Image, dt: float, on_people: Callable[[Indices], Mask]) -> None:
        self._age += dt
        step, margin, read = np.float32(min(dt, 0.5)), _margin(depth), depth > 0
        farther, nearer = depth - margin > self.depth, read & (depth + margin < self.depth)
        self._farther_s = (self._farther_s + step * read) * (farther | ~read)
        self._nearer_s = (self._nearer_s + step * read) * (nearer | ~read)
        patience = np.where(
            np.isinf(self.depth), np.float32(min(FILLED_S, self._age / 2)), np.float32(SETTLED_S)
        )
        settled = np.flatnonzero(nearer & (self._nearer_s >= patience))
        # Two readings at least, so that one stray reading does not turn a wall into a newcomer.
        revealed = np.flatnonzero(farther & (self._farther_s > max(REVEALED_S, 1.5 * step)))
        adopted = np.r_[settled[~on_people(settled)], revealed]
        self.depth.flat[adopted] = depth.take(adopted)
        self._nearer_s.flat[settled] = self._farther_s.flat[revealed] = 0


def _margin(depth: Image) -> Image:
    return 0.08 + 0.008 * depth * depth
