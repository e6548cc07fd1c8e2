"""Spots gestures in an unbroken stream of skeletons, among any number of people."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...consensus.opinion import Multinomial
from ...records.errors import InputError
from ...records.files import AnyPath
from ...records.limits import MAX_PEERS
from ...records.skeletons import FedJoints, as_joints
from .body import JOINTS, Floats, centres, common, length, unswapped
from .clips import NEAR_METRES, support
from .model import GestureModel, opinion
from .windows import SECONDS, active_span, window

LOOK_EVERY = 0.2
FRAME_RATE = 30
"""Sightings are kept to the nearest frame at this rate, and a faster tracker's extra ones are dropped."""

PARTNERS = 3
"""Each person is paired with at most this many others, the nearest."""

SURE, OVER = 0.7, 0.3
"""A gesture is a candidate from the first probability up, and has passed when it falls below the second."""

HOLD = {1: 0.9, 2: 0.5}
"""Seconds for which a gesture of one or of two people must stay a candidate. A square begins like a circle."""

LEAST_SUPPORT = 0.25
LEAP_METRES, TOP_SPEED = 0.45, 3.0
"""A body that moves this much further than it could is someone else under the same id."""

Subject = tuple[str, ...]


class Spotted(NamedTuple):
    start: float
    end: float
    a: str
    b: str | None
    gesture: str
    opinion: Multinomial


@dataclass
class _Watch:
    """What is going on with one person or pair."""

    candidate: Spotted | None = None
    since: float = 0.0
    told: Spotted | None = None
    told_holds: float = -math.inf
    """When the gesture that was last told was last in view."""


class Spotter:
    """Call `see` with every skeleton and `spot` as often as you like. Each gesture is given once."""

    def __init__(self, model: GestureModel | AnyPath | None = None) -> None:
        self.model = model if isinstance(model, GestureModel) else GestureModel.load(model)
        self.classes = self.model.classes
        self._sightings: dict[str, deque[tuple[int, Floats]]] = {}
        self._watches: dict[Subject, _Watch] = {}
        self._engaged: dict[str, float] = {}
        self._looked = -math.inf

    @property
    def people(self) -> tuple[str, ...]:
        """Those who are remembered, from the one who was seen longest ago."""
        return tuple(self._sightings)

    def see(self, t: float, person: str, joints: FedJoints) -> None:
        if not abs(t) < 1e12:
            raise InputError(f"A skeleton's time must be a number of seconds, not {t}.")
        body, frame = common(as_joints(joints)), round(t * FRAME_RATE)
        sightings = self._sightings.pop(person, None) or deque(maxlen=int(SECONDS * FRAME_RATE))
        if sightings and frame < sightings[-1][0] - FRAME_RATE:
            sightings.clear()  # the clock went back
        if not sightings or frame > sightings[-1][0]:
            sightings.append((frame, body))
        self._sightings[person] = sightings
        if len(self._sightings) > MAX_PEERS:
            del self._sightings[next(iter(self._sightings))]

    def spot(self, t: float) -> list[Spotted]:
        """The gestures that have become clear since the last call."""
        if t < self._looked - 1:
            self._watches, self._engaged = {}, {}
        elif t < self._looked + LOOK_EVERY - 1e-3:
            return []
        self._looked = t
        recent = self._recent(t)
        pairs = _near_pairs(recent) if 2 in self.model.experts else []
        singles = [(person,) for person in recent] if 1 in self.model.experts else []
        self._engaged = {person: when for person, when in self._engaged.items() if when > t - 1}
        self._watches = {subject: self._watches.get(subject) or _Watch() for subject in (*pairs, *singles)}
        return self._look(t, pairs, recent) + self._look(t, singles, recent)

    def finish(self, t: float) -> list[Spotted]:
        """The stream ended at `t`: the gestures that were still becoming clear."""
        waits = np.arange(1, 2 + max(HOLD.values()) / LOOK_EVERY + 2) * LOOK_EVERY
        return [spotted for wait in waits.tolist() for spotted in self.spot(t + wait)]

    def _recent(self, t: float) -> dict[str, Floats]:
        """Everyone's last few seconds, frame by frame up to `t`. Whoever was not seen in them is forgotten."""
        count = int(SECONDS * FRAME_RATE)
        first = round(t * FRAME_RATE) - count + 1
        recent: dict[str, Floats] = {}
        for person, sightings in list(self._sightings.items()):
            if kept := [sighting for sighting in sightings if first <= sighting[0] < first + count]:
                recent[person] = np.full((count, JOINTS, 3), np.nan, np.float32)
                recent[person][[frame - first for frame, _ in kept]] = [body for _, body in kept]
            elif abs(sightings[-1][0] - first) > 2 * count or sightings[-1][0] < first:
                del self._sightings[person]
        return recent

    def _look(self, t: float, subjects: list[Subject], recent: dict[str, Floats]) -> list[Spotted]:
        views = [(subject, *_steady(t, np.stack([recent[p] for p in subject], 1))) for subject in subjects]
        views = [view for view in views if len(view[1]) > 2]
        if not views:
            return []
        windows = np.stack([window(times, joints, t - SECONDS) for _, times, joints in views])
        told: list[Spotted] = []
        for (subject, times, joints), even, chances, familiar in zip(
            views, windows, *self.model.judge(windows), strict=True
        ):
            watch, best, found = self._watches[subject], int(chances.argmax()), None
            if (
                watch.told
                and chances[self.classes.index(watch.told.gesture)] > OVER
                and t < watch.told_holds + 1
            ):
                watch.told_holds = t
            if len(subject) == 2 and chances[0] < 0.5:
                self._engaged |= dict.fromkeys(subject, t)
            # An outstretched hand in a handshake is not pointing.
            free = len(subject) == 2 or subject[0] not in self._engaged
            if (
                best
                and chances[best] > SURE
                and free
                and (weight := support(joints) * familiar) > LEAST_SUPPORT
            ):
                start, end = np.clip(active_span(even, t - SECONDS), times[0], times[-1]).tolist()
                a, b = (*subject, None)[:2]
                found = Spotted(start, end, a or "", b, self.classes[best], opinion(chances, weight))
            if _ripe(watch, found, t) and found:
                watch.told, watch.told_holds = found, t
                told.append(found)
        return told


def _ripe(watch: _Watch, found: Spotted | None, t: float) -> bool:
    """Whether a candidate has lasted long enough, and is not the gesture that was already told."""
    if not (found and watch.candidate and watch.candidate.gesture == found.gesture):
        watch.since = t
    watch.candidate = found
    if not found or t - watch.since < HOLD[1 if found.b is None else 2]:
        return False
    if watch.told and watch.told.gesture == found.gesture:
        return t > watch.told_holds + 1 and found.end > watch.told.end + 1
    return True


def _near_pairs(recent: dict[str, Floats]) -> list[Subject]:
    """Each person with those who came nearest during the window."""
    names = sorted(recent)
    if len(names) < 2:
        return []
    paths = np.stack([centres(recent[name]) for name in names])
    places = np.fmax.reduce(paths.reshape(len(names), 8, -1, 3), 2)  # one for each half second
    gaps = np.nan_to_num(np.fmin.reduce(length(places[:, None] - places), 2), nan=np.inf)
    np.fill_diagonal(gaps, np.inf)
    nearest = np.argsort(gaps, 1)[:, :PARTNERS].tolist()
    near = {
        (min(a, b), max(a, b)) for a, others in enumerate(nearest) for b in others if gaps[a, b] < NEAR_METRES
    }
    return [(names[a], names[b]) for a, b in sorted(near)]


def _steady(t: float, joints: Floats) -> tuple[Floats, Floats]:
    """The frames in which someone was seen, since an id last jumped to a body outside this subject."""
    times = (round(t * FRAME_RATE) + np.arange(1 - len(joints), 1)) / FRAME_RATE
    kept = np.isfinite(joints[..., 0]).any((1, 2))
    times, joints = times[kept], unswapped(joints[kept]) if joints.shape[1] == 2 else joints[kept]
    first = 0
    for path in centres(joints).swapaxes(0, 1):
        seen = np.flatnonzero(np.isfinite(path[:, 0]))
        leaps = length(np.diff(path[seen], axis=0)) > LEAP_METRES + TOP_SPEED * np.diff(times[seen])
        first = max([first, *seen[1:][leaps].tolist()])
    return times[first:], joints[first:]
