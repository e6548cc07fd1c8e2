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
from .vocabulary import WALKS
from .windows import SECONDS, active_span, window

LOOK_EVERY = 0.2
FRAME_RATE = 30
"""Sightings are kept to the nearest frame at this rate, and a faster tracker's extra ones are dropped."""

PARTNERS = 3
"""Each person is paired with at most this many others, the nearest."""

SURE = 0.6
"""A gesture is a candidate from this probability up."""

REPEAT, AFTERMATH = 2.0, 0.5
"""Seconds after a gesture in which the same one, or any other, is only its continuation."""

HOLD, LONG_HOLD = 0.5, 1.1
"""Seconds that a gesture must stay a candidate. The longer wait is for one that begins as another does."""

LOOKALIKES = ("exchanging", "pushing")
"""A handshake begins as the first and a hug as the second. What one person does always has look-alikes."""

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

    candidate: str | None = None
    since: float = 0.0
    told: str | None = None
    spent: float = -math.inf
    """Frames up to this time belong to the gesture that was told, and are not looked at again."""

    def tells(self, found: Spotted | None, t: float) -> bool:
        """Whether a candidate has lasted long enough, and is something new."""
        if not found or found.gesture != self.candidate:
            self.candidate, self.since = found and found.gesture, t
        if not found:
            return False
        if t - self.since < (LONG_HOLD if found.b is None or found.gesture in LOOKALIKES else HOLD):
            return False
        pause = REPEAT if found.gesture == self.told else -1 if self.told in WALKS else AFTERMATH
        new = found.start > self.spent + pause
        self.candidate, self.spent, self.told = None, t, found.gesture if new else self.told
        return new


class Spotter:
    """Call `see` with every skeleton and `spot` as often as you like. Each gesture is given once."""

    def __init__(self, model: GestureModel | AnyPath | None = None) -> None:
        self.model = model if isinstance(model, GestureModel) else GestureModel.load(model)
        self.classes = self.model.classes
        self._sightings: dict[str, deque[tuple[int, Floats]]] = {}
        self._watches: dict[Subject, _Watch] = {}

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
            self._watches = {}
        elif t < self._looked + LOOK_EVERY - 1e-3:
            return []
        self._looked = t
        recent = self._recent(t)
        pairs = _near_pairs(recent) if 2 in self.model.experts else []
        singles = [(person,) for person in recent] if 1 in self.model.experts else []

        self._watches = {subject: self._watches.get(subject) or _Watch() for subject in (*pairs, *singles)}
        return self._look(t, pairs, recent) + self._look(t, singles, recent)

    def finish(self, t: float) -> list[Spotted]:
        """The stream ended at `t`: the gestures that were still becoming clear."""
        waits = np.arange(LOOK_EVERY, LONG_HOLD + 3 * LOOK_EVERY, LOOK_EVERY)
        return [spotted for wait in waits.tolist() for spotted in self.spot(t + wait)]

    def _recent(self, t: float) -> dict[str, Floats]:
        """Everyone's last few seconds, frame by frame. Whoever was not seen in them is forgotten."""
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
        views: list[tuple[Subject, Floats, Floats]] = []
        for subject in subjects:
            frames = np.stack([recent[person] for person in subject], 1)
            times, joints = _steady(frames, self._watches[subject].spent, t)
            if len(times) > 2:
                views.append((subject, times, joints))
        if not views:
            return []
        windows = np.stack([window(times, joints, t - SECONDS) for _, times, joints in views])
        told: list[Spotted] = []
        for view, even, chances, familiar in zip(views, windows, *self.model.judge(windows), strict=True):
            (subject, times, joints), best, found = view, int(chances.argmax()), None
            if best and chances[best] > SURE and (weight := support(joints) * familiar) > LEAST_SUPPORT:
                start, end = np.clip(active_span(even, t - SECONDS), times[0], times[-1]).tolist()
                b = subject[1] if len(subject) == 2 else None
                found = Spotted(start, end, subject[0], b, self.classes[best], opinion(chances, weight))
                # A hand that is held out to be shaken is not pointing.
                for person in subject if b is not None and found.gesture not in WALKS else ():
                    self._watches[(person,)] = _Watch(told=found.gesture, spent=t)
            if self._watches[subject].tells(found, t) and found:
                told.append(found)
        return told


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


def _steady(joints: Floats, since: float, t: float) -> tuple[Floats, Floats]:
    """The frames in which someone was seen, since an id last jumped to a body outside this subject."""
    times = (round(t * FRAME_RATE) + np.arange(1 - len(joints), 1)) / FRAME_RATE
    kept = np.isfinite(joints[..., 0]).any((1, 2)) & (times > since)
    if not kept.any():
        return times[kept], joints[kept]
    times, joints = times[kept], unswapped(joints[kept]) if joints.shape[1] == 2 else joints[kept]
    first = 0
    for path in centres(joints).swapaxes(0, 1):
        seen = np.flatnonzero(np.isfinite(path[:, 0]))
        leaps = length(np.diff(path[seen], axis=0)) > LEAP_METRES + TOP_SPEED * np.diff(times[seen])
        first = max([first, *seen[1:][leaps].tolist()])
    return times[first:], joints[first:]
