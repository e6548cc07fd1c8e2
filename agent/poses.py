"""Poses from different devices and moments, brought to one frame."""

from collections.abc import Mapping
from math import hypot, isnan, nan, pi, remainder
from typing import NamedTuple

import numpy as np

from ..consensus.messages import SharedPose
from ..perception.groups.motion import Motion
from ..records.errors import InputError
from ..records.feed import Observation
from ..records.limits import MAX_FRAME_PEOPLE
from ..records.pose import Frame

WALKING = 0.3
"""Metres a second. A slower velocity is mostly sway and noise, so it is not extrapolated."""
MAX_EXTRAPOLATION = 1.5


class Sample(NamedTuple):
    """A pose at a moment of this node's clock. NaN is unknown."""

    t: float
    x: float
    y: float
    heading: float = nan
    head_heading: float = nan
    height: float = nan
    vx: float = nan
    vy: float = nan

    @classmethod
    def heard(cls, pose: SharedPose, when: float) -> "Sample":
        return cls(
            when - pose.age / 1000,
            pose.x / 100,
            pose.y / 100,
            nan if pose.heading is None else pose.heading / 1000,
            nan if pose.head_heading is None else pose.head_heading / 1000,
            nan if pose.height is None else pose.height / 100,
            nan if pose.vx is None else pose.vx / 100,
            nan if pose.vy is None else pose.vy / 100,
        )

    def shared(self, now: float) -> SharedPose:
        return SharedPose(
            x=round(100 * self.x),
            y=round(100 * self.y),
            age=round(1000 * max(0.0, now - self.t)),
            heading=_small(1000 * remainder(self.heading, 2 * pi)),
            vx=_small(100 * self.vx),
            vy=_small(100 * self.vy),
            head_heading=_small(1000 * remainder(self.head_heading, 2 * pi)),
            height=_small(100 * self.height),
        )

    @property
    def walking(self) -> bool:
        return hypot(self.vx, self.vy) > WALKING

    def at(self, t: float) -> tuple[float, float]:
        """Where a peer would predict this person to be."""
        if t <= self.t or not self.walking:
            return self.x, self.y
        ahead = min(t - self.t, MAX_EXTRAPOLATION)
        return self.x + self.vx * ahead, self.y + self.vy * ahead

    def surprises(self, earlier: "Sample", error: float, turn: float) -> bool:
        x, y = earlier.at(self.t)
        turned = abs(remainder(self.heading - earlier.heading, 2 * pi)) > turn
        return turned or hypot(self.x - x, self.y - y) > error


def _small(value: float) -> int | None:
    return None if isnan(value) else max(-32_000, min(round(value), 32_000))


def frame_of(samples: Mapping[str, Sample], now: float) -> Frame:
    """Everyone at the moment of the newest sample."""
    instant = max((sample.t for sample in samples.values()), default=now)
    rows = np.array([(*sample, *sample.at(instant)) for sample in samples.values()]).reshape(-1, 10)
    return Frame(
        now, list(samples), rows[:, 8:], rows[:, 3], rows[:, 4], rows[:, 5], rows[:, 6:8], now - rows[:, 0]
    )


class Sensed:
    """The poses that this device's own source gives, each for as long as it counts."""

    def __init__(self, life: float, *, quiet: bool = False) -> None:
        self._life = life
        self._motion = Motion(quiet=quiet)
        self._samples: dict[str, Sample] = {}
        self._fresh: dict[str, Sample] = {}

    def note(self, track: str, seen: Observation, now: float) -> None:
        if seen.x is None or seen.y is None:
            self._samples.pop(track, None)
            self._fresh.pop(track, None)
        elif track in self._samples or max(len(self._samples), len(self._fresh)) < MAX_FRAME_PEOPLE:
            optional = (
                nan if value is None else value for value in (seen.heading, seen.head_heading, seen.height)
            )
            self._fresh[track] = Sample(now, seen.x, seen.y, *optional)
        else:
            raise InputError(f"The limit is {MAX_FRAME_PEOPLE:,} people at once.")

    def current(self, now: float) -> dict[str, Sample]:
        """By track, with velocities and corrected headings."""
        if fresh := self._fresh:
            self._fresh = {}
            frame = self._motion.follow(frame_of(fresh, max(sample.t for sample in fresh.values())))
            followed = zip(
                frame.heading.tolist(), frame.head_heading.tolist(), frame.velocity.tolist(), strict=True
            )
            for (track, raw), (heading, head_heading, (vx, vy)) in zip(fresh.items(), followed, strict=True):
                self._samples[track] = Sample(raw.t, raw.x, raw.y, heading, head_heading, raw.height, vx, vy)
        if any(sample.t < now - self._life for sample in self._samples.values()):
            self._samples = {
                track: each for track, each in self._samples.items() if each.t >= now - self._life
            }
        return self._samples
