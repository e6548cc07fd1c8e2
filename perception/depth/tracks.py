"""Follows sightings from frame to frame. Names hang on the ids, so a doubtful match starts a new one.

Points on the floor are complex numbers, x + iy.
"""

import cmath
import math
from collections.abc import Callable, Sequence
from itertools import count
from typing import Literal

import numpy as np
from msgspec import Struct
from scipy.optimize import linear_sum_assignment

from ...records.pose import Floats

Place = Literal["covered", "empty", "outside"]
"""What the camera sees where someone was: something there or in front, nothing, or it cannot look there."""

HEADINGS = np.arange(48) * (2 * np.pi / 48)
TURNS = np.angle(np.exp(1j * (HEADINGS[:, None] - HEADINGS)))
SAME_WAY = (1 + np.cos(TURNS)) / 2

POSITION_ERROR, HEIGHT_ERROR = 0.07, 0.03
SPEED_SPREAD, SPEED_MEMORY_S = 0.6, 1.5
NEWCOMERS, NEWCOMERS_AT_EDGE = 0.005, 0.05
"""The density of people with no track, per square metre. A match must be likelier than a newcomer."""
SURE_ODDS = 8.0
"""How much likelier than any other reading of the frame a match must be."""
CONFIRM_S, MAX_CREDIT_S, FAINT_COST = 0.2, 120.0, 0.2
"""The seconds of clear sightings that start a track, the most that it saves, and what a faint one costs."""
BLINK_S = 0.2
"""Someone missed for this long is still reported."""
HOLD_S = 1.0
"""So is someone who stood still and has been hidden this long. A place seen empty this long ends a track."""
WALKING = 0.5


class Sighting(Struct, frozen=True, kw_only=True):
    at: complex
    height: float
    whole: bool
    """The top of the head was seen, so the height is measured and not guessed."""
    facing: Floats
    """The likelihood of each of HEADINGS."""
    weight: float = 1.0
    """How much it counts towards starting a track. At 0 it only continues one."""
    certain: bool = True
    """Its shape alone says that it is a person."""
    at_edge: bool = False
    joints: Floats | None = None


class Track:
    def __init__(self, t: float, sighting: Sighting) -> None:
        self.id = ""
        self.at, self.velocity = sighting.at, 0j
        self.height, self.joints = sighting.height, sighting.joints
        self.seen = t
        self.clear_s = self.certain_s = self.missing_s = 0.0
        self._spread = np.diag([POSITION_ERROR**2, 1.0])
        self._heights = int(sighting.whole)
        self._facing = sighting.facing / sighting.facing.sum()

    @property
    def heading(self) -> float:
        """NaN while front cannot be told from back."""
        best = HEADINGS[self._facing.argmax()]
        near = self._facing * (np.cos(HEADINGS - best) > 0)
        return cmath.phase(near @ np.exp(1j * HEADINGS)) if near.sum() > 0.6 else math.nan

    def expected(self, t: float) -> complex:
        return self.at + self.velocity * _carried(t - self.seen)

    def log_odds(self, t: float, sighting: Sighting) -> float:
        """That the sighting is this person, against its being a newcomer."""
        dt, miss = t - self.seen, abs(sighting.at - self.expected(t))
        if miss > 1 + 2 * dt:
            return -math.inf
        # People who stand mostly stay put, and otherwise walk.
        walking = self._predicted_spread(dt)[0, 0] + POSITION_ERROR**2
        standing = min(walking, 0.15**2 + 0.01 * dt) if abs(self.velocity) < WALKING else walking
        density = sum(math.exp(-(miss**2) / (2 * v)) / (4 * math.pi * v) for v in (walking, standing))
        # A glitch in one frame's position or height must not end a track.
        density += 0.2 * math.exp(-(miss**2) / (2 * 0.25**2)) * (dt < 0.3)
        error = HEIGHT_ERROR if sighting.whole and self._heights else 4 * HEIGHT_ERROR
        alike = math.exp(-(((sighting.height - self.height) / error) ** 2) / 2) * (1 + 0.03 / error)
        odds = density * (alike + (0.3 if dt < 0.3 else 0.01)) * (1 if sighting.weight else 0.4)
        if dt < 0.5:  # too soon to have turned round
            odds *= 0.2 + 0.8 * (self._facing @ SAME_WAY @ sighting.facing) / sighting.facing.sum()
        return math.log(odds / (NEWCOMERS_AT_EDGE if sighting.at_edge else NEWCOMERS) + 1e-9)

    def update(self, t: float, sighting: Sighting) -> None:
        dt, expected = t - self.seen, self.expected(t)
        spread = self._predicted_spread(dt)
        gain = spread[:, 0] / (spread[0, 0] + POSITION_ERROR**2)
        self.at = expected + float(gain[0]) * (sighting.at - expected)
        self.velocity = self.velocity * math.exp(-dt / SPEED_MEMORY_S) + float(gain[1]) * (
            sighting.at - expected
        )
        self._spread = spread - np.outer(gain, spread[0])
        if sighting.whole or not self._heights:
            self._heights += sighting.whole
            self.height += (sighting.height - self.height) * max(1 / (self._heights or 3), min(dt, 0.3) / 2)
        self._turn(dt, sighting.facing)
        self.seen, self.missing_s, self.joints = t, 0.0, sighting.joints

    def _turn(self, dt: float, facing: Floats) -> None:
        """A Bayes filter on the circle. Frames close in time share their errors, and count for less."""
        drift = np.exp(-(TURNS**2) / (0.01 + 1.5 * dt)) + 0.002 * dt
        stride = 3 * min(max(abs(self.velocity) - WALKING, 0), 0.5)
        evidence = (facing / facing.max() + 0.01) * np.exp(
            stride * np.cos(HEADINGS - cmath.phase(self.velocity))
        )
        belief = (drift @ self._facing) * evidence ** min(1.0, 6 * dt)
        self._facing = belief / belief.sum()

    def _predicted_spread(self, dt: float) -> Floats:
        """Velocity is an Ornstein-Uhlenbeck process: it fades, and is renewed at random."""
        kept, tau = math.exp(-dt / SPEED_MEMORY_S), SPEED_MEMORY_S
        step = np.array([[1, _carried(dt)], [0, kept]])
        both = tau * (1 - kept) ** 2
        drift = tau * (2 * dt - tau * (3 - 4 * kept + kept**2))
        return step @ self._spread @ step.T + SPEED_SPREAD**2 * np.array([[drift, both], [both, 1 - kept**2]])


class Tracker:
    def __init__(self, occlusion_s: float) -> None:
        self.tracks: list[Track] = []
        """Those that have an id, hidden ones included."""
        self._trials: list[Track] = []
        self._occlusion_s = occlusion_s
        self._numbers = count(1)
        self._t = -math.inf

    def forget(self) -> None:
        """End every track. Their ids are not used again."""
        self.tracks, self._trials, self._t = [], [], -math.inf

    def step(
        self, t: float, sightings: Sequence[Sighting], look: Callable[[complex, float], Place]
    ) -> list[Track]:
        """Take in one frame, and return the people to report. `look` is given a point and a height."""
        # In the first frame there is no past to wait for.
        dt, self._t = HOLD_S if self._t == -math.inf else min(t - self._t, HOLD_S / 3), t
        if t - max((track.seen for track in self.tracks), default=t) > max(self._occlusion_s, HOLD_S):
            self.tracks = []
        left = _match(t, dt, self.tracks, sightings, SURE_ODDS)
        left = _match(t, dt, self._trials, left, 1.0)
        for sighting in left:
            if sighting.weight:
                self._trials.append(Track(t, sighting))
                _credit(self._trials[-1], sighting, dt)
        for trial in self._trials:
            if trial.clear_s >= CONFIRM_S - 1e-6:
                self._confirm(t, trial)
        self._trials = [trial for trial in self._trials if not trial.id and t - trial.seen < BLINK_S / 2]

        present: list[Track] = []
        for track in self.tracks:
            unseen, walking = t - track.seen, abs(track.velocity) > WALKING
            place = look(track.expected(t), track.height) if unseen else "covered"
            if place != "covered" or (unseen and track.clear_s < HOLD_S / 2):
                track.missing_s += dt * (3 if walking and place == "outside" else 1)
            hold = BLINK_S if walking or track.clear_s < 2 * HOLD_S else HOLD_S
            if not unseen or (place == "covered" and unseen <= hold):
                present.append(track)
        self.tracks = [
            track
            for track in self.tracks
            if track.missing_s < HOLD_S and track.clear_s > 0 and t - track.seen <= self._occlusion_s
        ]
        return [track for track in present if track in self.tracks]

    def _confirm(self, t: float, trial: Track) -> None:
        """Whoever is missing and might be this person has lost their id: it could only go astray now."""
        here = Sighting(at=trial.at, height=trial.height, whole=True, facing=np.ones(len(HEADINGS)))
        self.tracks = [track for track in self.tracks if track.seen == t or track.log_odds(t, here) < 0]
        trial.id = str(next(self._numbers))
        self.tracks.append(trial)


def _carried(dt: float) -> float:
    """For how many seconds' worth a velocity carries someone, as it fades."""
    return SPEED_MEMORY_S * (1 - math.exp(-dt / SPEED_MEMORY_S))


def _credit(track: Track, sighting: Sighting, dt: float) -> None:
    """Faint sightings use up what clear ones earned, so furniture that once passed for a person is let go."""
    track.clear_s = min(track.clear_s + dt * (sighting.weight or -FAINT_COST), MAX_CREDIT_S)
    track.certain_s += dt * sighting.certain


def _match(
    t: float, dt: float, tracks: list[Track], sightings: Sequence[Sighting], odds: float
) -> list[Sighting]:
    """Update each track whose match beats the best reading without it by `odds`. Return what is left."""
    gains = np.array([[track.log_odds(t, sighting) for sighting in sightings] for track in tracks])
    gains = np.maximum(gains, 0).reshape(len(tracks), len(sightings))
    rows, columns = linear_sum_assignment(gains, maximize=True)
    best, taken = gains[rows, columns].sum(), set[int]()
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        without = gains.copy()
        without[row, column] = 0
        if best - without[linear_sum_assignment(without, maximize=True)].sum() > math.log(odds) + 1e-9:
            tracks[row].update(t, sightings[column])
            _credit(tracks[row], sightings[column], dt)
            taken.add(column)
    return [sighting for column, sighting in enumerate(sightings) if column not in taken]
