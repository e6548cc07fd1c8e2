"""A stream of observations as frames, for detection in one place."""

import time
from collections.abc import Iterable, Iterator

import numpy as np

from .errors import InputError
from .feed import Observation
from .limits import MAX_FRAME_PEOPLE
from .pose import Frame
from .sampling import HOLD_PERIODS, MAX_HOLD_S

SWEEP_S = 1.0
"""No frame gathers lines that are further apart than this."""


def feed_frames(observations: Iterable[Observation]) -> Iterator[Frame]:
    """Gather positions into frames. A frame ends when someone is reported again, or a second has passed.

    A line with no `t` is stamped as it arrives, and one with no `id` is about "me". Other lines are passed over.
    """
    room = _Room()
    for seen in observations:
        person = seen.id or "me"
        if seen.x is None and not seen.withdrawn:
            continue
        t = time.time() if seen.t is None else seen.t
        if room.fresh and t != room.now and (person in room.fresh or abs(t - room.opened) > SWEEP_S):
            yield room.frame()
        room.add(person, t, seen)
    if room.fresh:
        yield room.frame()


class _Room:
    """Everyone's latest pose."""

    def __init__(self) -> None:
        self.fresh: set[str] = set()
        self.opened = self.now = -np.inf
        self._poses: dict[str, tuple[float, float, tuple[float | None, ...]]] = {}
        """When it was measured, for how long it is held, and its values."""

    def add(self, person: str, t: float, seen: Observation) -> None:
        if seen.withdrawn:
            self._poses.pop(person, None)
            return
        if not self.fresh:
            self.opened = t
        self.now = max(self.now, t)
        before = self._poses[person][0] if person in self._poses else t - SWEEP_S
        if t >= before:
            values = (seen.x, seen.y, seen.heading, seen.head_heading, seen.height)
            self._poses[person] = (t, min(HOLD_PERIODS * (t - before), MAX_HOLD_S), values)
        self.fresh.add(person)
        if len(self.fresh) > MAX_FRAME_PEOPLE:
            raise InputError(f"The feed has more than the limit of {MAX_FRAME_PEOPLE:,} people at t={t}.")

    def frame(self) -> Frame:
        poses = self._poses = {
            person: pose
            for person, pose in self._poses.items()
            if person in self.fresh or self.now - pose[0] < pose[1]
        }
        self.fresh = set()
        values = np.array([pose[2] for pose in poses.values()], float).reshape(-1, 5)
        age = self.now - np.array([pose[0] for pose in poses.values()])
        return Frame(
            self.now,
            list(poses),
            values[:, :2],
            values[:, 2],
            values[:, 3],
            values[:, 4],
            values[:, :2] * np.nan,
            age,
        )
