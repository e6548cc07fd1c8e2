"""A stream of observations as frames, for detection in one place."""

import logging
import math
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .errors import InputError
from .feed import Observation
from .limits import MAX_FRAME_PEOPLE
from .pose import Frame
from .sampling import FRESH_SHARE, HOLD_PERIODS, MAX_HOLD_S

log = logging.getLogger(__name__)

SWEEP_S = 1.0
"""No frame gathers lines that are further apart than this."""
LATE_S = 10.0
MAX_LATE_LINES = 100
"""After this many late lines in a row, it is the clock that is wrong."""


def feed_frames(observations: Iterable[Observation]) -> Iterator[Frame]:
    """Gather positions into frames. Each is given as soon as a line of the next one arrives.

    A line with no `t` is stamped as it arrives, on the feed's own clock once that has shown itself.
    One with no `id` is about "me". Only positions count.
    """
    room, clock, late = _Room(), _Clock(), 0
    for seen in observations:
        if seen.x is None and not seen.withdrawn:
            continue
        person, t = seen.id or "me", clock.now() if seen.t is None else seen.t
        late = late + 1 if t < room.now - LATE_S else 0
        if late == MAX_LATE_LINES:
            if room.fresh:
                yield room.frame()
            raise InputError(f"The feed went back from t={room.now} to {t}. Send its lines in time order.")
        if late:
            log.warning("Skipped %r at t=%s, which came after t=%s.", person, t, room.now)
            continue
        if seen.t is not None:
            clock.set(t)
        if room.ends_before(person, t, stamped=seen.t is not None):
            yield room.frame()
        room.add(person, t, seen)
    if room.fresh:
        yield room.frame()


class _Clock:
    """Unix time, until it is set."""

    def __init__(self) -> None:
        self._t, self._since, self._digits = time.time(), time.monotonic(), 6

    def set(self, t: float) -> None:
        # It then counts tenths, so that a line which follows at once falls in the same frame.
        self._t, self._since, self._digits = t, time.monotonic(), 1

    def now(self) -> float:
        return self._t + round(time.monotonic() - self._since, self._digits)


class _Report(NamedTuple):
    t: float
    frame: int
    gap: float
    """Since the person's report before this one."""
    until: float
    skips: int
    """How many of the person's reports in a row have come after a frame without one."""
    values: tuple[float | None, ...]


class _Room:
    """Everyone's latest report, and the frame that is being gathered."""

    def __init__(self) -> None:
        self.fresh: set[str] = set()
        self.now = self._opened = self._swept = -math.inf
        self._count, self._period = 0, SWEEP_S
        self._shown: dict[str, _Report] = {}
        self._latest: dict[str, _Report] = {}
        """Also of those no longer shown, so that a slow tag's period can be learned."""
        self._one_instant = False

    def ends_before(self, person: str, t: float, stamped: bool) -> bool:
        if not self.fresh or t <= self.now:
            return False
        if len(self.fresh) > 1 and self._opened == self.now:
            return True
        again = person in self.fresh and len(self.fresh) >= FRESH_SHARE * len(self._shown)
        return again or t - self._opened > (0.999 * self._period if stamped else SWEEP_S)

    def add(self, person: str, t: float, seen: Observation) -> None:
        last = self._latest.get(person)
        if last and t < last.t:
            return
        if seen.withdrawn:
            self._shown.pop(person, None)
            self.fresh.discard(person)
            return
        if not self.fresh:
            self._opened = t
        self.now = max(self.now, t)
        gap = (t - last.t or last.gap) if last else math.inf
        period = min(gap, last.gap) if last else SWEEP_S  # one long gap is an absence, and two are a pace
        self._period = min(gap, SWEEP_S) if last else self._period
        until = t + min(HOLD_PERIODS * period, MAX_HOLD_S)
        values = (seen.x, seen.y, seen.heading, seen.head_heading, seen.height)
        skips = last.skips + 1 if last and last.frame < self._count - 1 else 0
        report = _Report(t, self._count, gap, until, skips, values)
        self._shown[person] = self._latest[person] = report
        self.fresh.add(person)
        if len(self._shown) > MAX_FRAME_PEOPLE:
            raise InputError(f"The feed has more than the limit of {MAX_FRAME_PEOPLE:,} people at t={t}.")

    def frame(self) -> Frame:
        now, one_instant = self.now, self._opened == self.now
        # Where everyone is sampled together, whoever is missing from a frame is absent.
        together = one_instant and self._one_instant
        shown = self._shown = {
            person: report
            for person, report in self._shown.items()
            if person in self.fresh or (now < report.until and not (together and report.skips < 2))
        }
        if now > self._swept + MAX_HOLD_S:
            self._swept = now
            self._latest = {name: last for name, last in self._latest.items() if now - last.t < MAX_HOLD_S}
        self.fresh, self._one_instant, self._count = set(), one_instant, self._count + 1
        values = np.array([report.values for report in shown.values()], float)
        age = now - np.array([report.t for report in shown.values()])
        xy = values[:, :2]
        return Frame(now, list(shown), xy, values[:, 2], values[:, 3], values[:, 4], xy * np.nan, age)
