"""Each person's velocity, and a heading that can be trusted, from that person's own samples alone.

Places and directions are complex numbers here. An agent follows one person, so this is plain Python.
"""

import logging
from cmath import phase, rect
from math import exp, isnan, nan, radians

import numpy as np

from ...records.pose import Frame
from .neighbours import points

log = logging.getLogger(__name__)

QUICK_S, SLOW_S = 0.15, 0.5
"""Velocity is the slope between two running means of position. Longer ones are steadier, and later."""
GAP_S = 8.0
"""After this long without a sample, velocity is unknown again."""
FORGET_S = 300.0
STUCK_M, STUCK_S = 1.5, 60.0
"""A heading is stuck if it has never changed while its person went this far, or stirred for this long."""
STRIDE_M, STRIDE_S = 0.7, 3.5
"""Walking is going this far in a fairly straight line within this time."""
STRIDE_JITTERS = 3.5
"""A stride is also this many times a sample's usual distance from where it was expected."""
SHUFFLING = 0.4
"""Metres a second. Slower than this, people often move sideways or backwards."""
ASKEW = radians(35)
"""A smaller offset is left alone: people do not look exactly where they walk."""

FAULTS = {
    "stuck": "never changes, so it counts as missing",
    "mirrored": "turns the other way than they walk, so it is corrected. Is it a compass bearing?",
    "askew": "is at an angle to the way they walk, so it is corrected. Is the device worn askew?",
    "astray": "disagrees with the way they walk, so it is left out until it agrees or can be corrected",
}
_UNKNOWN = complex(nan, nan)


class Motion:
    def __init__(self, *, quiet: bool = False) -> None:
        self._people: dict[str, _Person] = {}
        self._untold = {} if quiet else dict(FAULTS)
        self._swept = 0.0

    def follow(self, frame: Frame) -> Frame:
        """The frame with velocities, and with each heading corrected, or NaN where it is of no use."""
        t, people = frame.t, self._people
        if abs(t - self._swept) > FORGET_S / 10:
            self._swept = t
            people = self._people = {name: p for name, p in people.items() if abs(t - p.t) < FORGET_S}
        body, head, velocities = frame.heading.tolist(), frame.head_heading.tolist(), list[complex]()
        samples = zip(frame.ids, points(frame.xy).tolist(), frame.age.tolist(), strict=True)
        for row, (name, place, age) in enumerate(samples):
            person = people.get(name) or people.setdefault(name, _Person(t - age, place))
            person.see(t - age, place, head[row] if isnan(body[row]) else body[row])
            velocities.append(person.velocity)
            if person.fault:
                body[row], head[row] = (
                    person.sign * angle + person.offset for angle in (body[row], head[row])
                )
                if message := self._untold.pop(person.fault, None):
                    log.warning("The heading of %r %s", name, message + "." * (message[-1] != "?"))
        velocity = np.array(velocities, np.complex128).view(np.float64).reshape(-1, 2)
        return Frame(
            t, frame.ids, frame.xy, np.array(body), np.array(head), frame.height, velocity, frame.age
        )


class _Person:
    def __init__(self, t: float, place: complex) -> None:
        self.t, self.place = t, place
        self.fault, self.sign, self.offset = "", 1, 0.0
        self._first, self._origin, self._stirred, self._turned = nan, place, 0.0, False
        self._along = self._mirrored = 0j
        self._strides, self._jitter = 0.0, 0.4
        self._restart()

    def _restart(self) -> None:
        self.velocity = _UNKNOWN
        self._quick = self._slow = self.place
        self._quick_lag = self._slow_lag = 0.0
        self._set_off()

    def _set_off(self) -> None:
        self._start, self._started, self._faced, self._path, self._steps = self._quick, self.t, 0j, 0.0, 0

    def see(self, t: float, place: complex, heading: float) -> None:
        elapsed = t - self.t
        if not self._turned and not isnan(heading):
            self._watch_for_a_turn(elapsed, place, heading)
        if abs(elapsed) < 1e-5:  # a held pose, seen again
            return
        surprise = place - self.place - self.velocity * elapsed
        self.t, self.place = t, place
        if not 0 < elapsed < GAP_S:
            self._restart()
            return
        # CPython's abs of a complex NaN raises OverflowError if an earlier C call has left errno set.
        if not isnan(surprise.real):
            self._jitter += 0.08 * (abs(surprise) - self._jitter)
        quick, slow = exp(-elapsed / QUICK_S), exp(-elapsed / SLOW_S)
        self._quick, self._slow = place + quick * (self._quick - place), place + slow * (self._slow - place)
        self._quick_lag, self._slow_lag = (
            quick * (self._quick_lag + elapsed),
            slow * (self._slow_lag + elapsed),
        )
        self.velocity = (self._quick - self._slow) / (self._slow_lag - self._quick_lag)
        if self._turned and not isnan(heading):
            self._stride(elapsed, heading)

    def _watch_for_a_turn(self, elapsed: float, place: complex, heading: float) -> None:
        if isnan(self._first):
            self._first, self._origin = heading, place
        elif heading != self._first:
            self._turned, self.fault, self.offset = True, "", 0.0
        else:
            self._stirred += elapsed * (place != self.place)
            if self._stirred > STUCK_S or abs(place - self._origin) > STUCK_M:
                self.fault, self.offset = "stuck", nan

    def _stride(self, elapsed: float, heading: float) -> None:
        step = abs(self.velocity) * elapsed
        self._faced += rect(step, heading)
        self._path += step
        self._steps += 1
        gone = self._quick - self._start
        if self.t - self._started > STRIDE_S:
            self._set_off()
        elif self._steps > 2 and abs(gone) > max(STRIDE_M, STRIDE_JITTERS * self._jitter):
            if abs(gone) > 0.75 * self._path > 0 and abs(self.velocity) > SHUFFLING:
                self._compare(self._faced / self._path, gone / abs(gone))
            self._set_off()

    def _compare(self, faced: complex, walked: complex) -> None:
        """Weigh a true heading against one with an offset, and a mirrored one. Old strides fade."""
        self._along = 0.97 * self._along + faced / walked
        self._mirrored = 0.97 * self._mirrored + faced * walked
        self._strides = 0.97 * self._strides + 1
        if self._strides < 2.5:
            return
        along, mirrored = self._along / self._strides, self._mirrored / self._strides
        # On a straight path the two fit equally well, and would give opposite headings after the next turn.
        lead = abs(self._along) - abs(self._mirrored)
        if abs(mirrored) > 0.5 and lead < -1.5:
            self.fault, self.sign, self.offset = "mirrored", -1, phase(mirrored)
        elif along.real > 0.25 and (
            abs(phase(along)) < ASKEW or along.real > abs(along) - 0.5 / self._strides**0.5
        ):
            self.fault, self.sign, self.offset = "", 1, 0.0
        elif abs(along) > 0.5 and lead > 1.5:
            self.fault, self.sign, self.offset = "askew", 1, -phase(along)
        else:
            self.fault, self.offset = "astray", nan
