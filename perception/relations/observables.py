"""The paper's four observables of a walking pair, their bins, and when they are sampled."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ...records.pose import Floats, Frame, Indices

Pair = tuple[str, str]

RELATIONS = ("colleagues", "family", "couple", "friends")
OBSERVABLES = ("distance", "group_speed", "half_velocity_difference", "height_difference")
DISTANCE, SPEED, VELOCITY_DIFFERENCE, HEIGHT = range(4)
EVERY = np.arange(len(OBSERVABLES))

# The paper's Table 3. Its range for the velocity difference fits the authors' code, which halves it.
LOW: Floats = np.array([0.0, 0.5, 0.0, 0.0])
HIGH: Floats = np.array([2.0, 2.0, 0.5, 1.125])
BINS: Indices = np.array([80, 90, 60, 150])
WIDTH: Floats = (HIGH - LOW) / BINS
CENTRES: Floats = np.outer(WIDTH, np.arange(int(BINS.max())) + 0.5) + LOW[:, None]
"""Shape (observable, bin). Every histogram has this shape, with zeros past its observable's last bin."""
IS_BIN: NDArray[np.bool_] = np.less(CENTRES, HIGH[:, None])

STEP = 0.5
"""Seconds of walking that one sample stands for, whatever the frame rate."""
MAX_HOLD = 1.0
"""Seconds back that one frame may speak for. A longer silence is no evidence."""
MAX_AGE = 2.0
"""Seconds after which a held pose no longer shows that its person walks."""


def usable(samples: Floats) -> NDArray[np.bool_]:
    """Which values count. Too far apart or too fast is not walking together, and voids the whole sample."""
    inside = (samples >= LOW) & (samples <= HIGH)
    return inside & inside[:, [DISTANCE]] & inside[:, [SPEED]]


def bin_of(samples: Floats) -> Indices:
    """Each value's bin. It means something only where the value is `usable`."""
    return np.fmin(np.fmax((samples - LOW) / WIDTH, 0), BINS - 1).astype(np.intp)


def in_order(a: str, b: str) -> Pair:
    return (a, b) if a < b else (b, a)


class Sampler:
    """Turns frames at any rate into one sample for each `STEP` that a pair walks."""

    def __init__(self) -> None:
        self._due: dict[Pair, float] = {}

    def take(self, frame: Frame, pairs: Iterable[Pair]) -> list[tuple[Pair, Floats]]:
        """The samples that are due, for the pairs who are together in this frame."""
        wanted = dict.fromkeys(in_order(a, b) for a, b in pairs if a != b)
        row = {person: index for index, person in enumerate(frame.ids)} if wanted else {}
        present = [pair for pair in wanted if pair[0] in row and pair[1] in row]
        # A pair that stops or parts starts afresh, so that a flicker of speed is never a walk.
        before, self._due = self._due, {}
        taken: list[tuple[Pair, Floats]] = []
        for pair, sample in zip(
            present, _observe(frame, [(row[a], row[b]) for a, b in present]), strict=True
        ):
            # Two who walk opposite ways are walking too. They get an opinion, which says nothing.
            if max(sample[SPEED], sample[VELOCITY_DIFFERENCE]) >= LOW[SPEED]:
                due = min(max(before.get(pair, frame.t + STEP / 2), frame.t - MAX_HOLD), frame.t + STEP)
                count = int((frame.t - due) / STEP + 1 + 1e-6)
                taken += [(pair, sample)] * count
                self._due[pair] = due + count * STEP
        return taken


def _observe(frame: Frame, rows: list[tuple[int, int]]) -> Floats:
    if not rows:
        return np.empty((0, len(OBSERVABLES)))
    a, b = np.array(rows).T
    velocity = np.where(frame.age[:, None] <= MAX_AGE, frame.velocity, np.nan)
    va, vb = velocity[a], velocity[b]
    vectors = np.array([frame.xy[a] - frame.xy[b], (va + vb) / 2, (va - vb) / 2])
    height = np.where(frame.height > 0, frame.height, np.nan)  # trackers that measure none write 0
    return np.vstack([np.hypot(vectors[..., 0], vectors[..., 1]), np.abs(height[a] - height[b])]).T
