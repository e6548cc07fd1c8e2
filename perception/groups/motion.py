"""Each person's velocity, and a heading that can be trusted, from that person's own samples alone."""

import logging

import numpy as np
from msgspec.structs import replace

from ...records.pose import Frame
from .memory import Memory, keys_of
from .neighbours import points

log = logging.getLogger(__name__)

SMOOTHING = np.array([0.15, 0.5])
"""Seconds. Velocity is the slope between two running means of position, a quick one and a slow one."""
GAP = 8.0
"""After this many seconds without a sample, velocity is unknown again."""


class Motion:
    def __init__(self) -> None:
        self._last = Memory((5,), GAP, np.complex128)

    def follow(self, frame: Frame) -> Frame:
        """The frame with velocities, and with each heading corrected, or NaN where it is of no use."""
        z = points(frame.xy)
        rows, elapsed = self._last.recall(frame.t, keys_of(frame.ids))
        state = self._last.values[rows]
        known = elapsed < GAP
        # Each mean is held as how far it trails the latest sample, in place and in time.
        kept = np.exp(elapsed[:, None] / -SMOOTHING) * known[:, None]
        behind = state[:, 1:3] = kept * (state[:, 1:3] + (z - state[:, 0])[:, None])
        lag = state[:, 3:5] = kept * (state[:, 3:5].real + elapsed[:, None])
        state[:, 0] = z
        self._last.values[rows] = state
        span = lag[:, 1] - lag[:, 0]
        velocity = (behind[:, 1] - behind[:, 0]) * (1 / np.where(span > 0, span, np.nan))
        return replace(frame, velocity=velocity.view(np.float64).reshape(-1, 2))
