"""Refuses tracks and groups that no people could have made, and names the option that would explain them."""

import math

import numpy as np

from .errors import InputError
from .layout import MAX_HEIGHT_METRES, MAX_RADIANS, Layout
from .pose import Floats
from .sampling import steps
from .table import Table
from .timeline import Timeline
from .tracks import Tracks

SAMPLE_ROWS = 100_000
SAMPLE_FRAMES = 40
SPRINT_M_S = 12.0
STROLL_M_S = 0.4
"""In a crowd that walks, the quickest are quicker than this."""
SHUFFLE_M_S = 0.07
"""And in one that stands, than this."""
APART_M = 25.0
"""In centimetres even an embrace is further apart than this, and in metres some people come closer."""
TOUCHING_M = 0.05
LONGEST_PERIOD_S = 10.0
TELLING_STEPS = 10
"""Fewer steps of time than this can be whole numbers, or in proportion, by chance."""

_ADD_FPS = "Add --fps RATE: 1000 for milliseconds, or 1 if they are seconds."


def check_angles(table: Table, name: str, layout: Layout) -> None:
    size = np.abs(table.numbers[name])
    known = np.count_nonzero(~np.isnan(size))
    past_a_turn = size > math.tau + 0.01
    if layout.angles is None:
        many = 4 * np.count_nonzero(past_a_turn) > known
        table.refuse(
            past_a_turn if many else size > MAX_RADIANS,
            f"{name} is too large for radians. Add --angles degrees, compass or radians.",
        )
    elif layout.angles != "radians" and known > 100 and not past_a_turn.any() and np.nanstd(size) > 0.5:
        raise InputError(f"{table.name}: {name} stays below 6.3, as radians do. Leave out --angles.")


def check_tracks(name: str, tracks: Tracks, layout: Layout) -> None:
    """Judge the scale of time and space from a stretch of the recording."""
    middle = max(0, (len(tracks.t) - SAMPLE_ROWS) // 2)
    sample = tracks.take(np.arange(middle, min(middle + SAMPLE_ROWS, len(tracks.t))))
    metres, seconds = _moves(sample, 1)
    nearest = _nearest(sample)
    if len(nearest) and 0 < np.median(nearest) < TOUCHING_M:
        raise InputError(
            f"{name}: people are typically {np.median(nearest):.2g} m apart. "
            "Check --unit. Latitude and longitude, or shares of an image, must first become metres."
        )
    if layout.unit is None:
        slow, usual, fast = np.quantile(metres / seconds, [0.1, 0.5, 0.9]) if len(metres) else (0, 0, 0)
        walking = slow > 0.3 and fast < 3
        if len(nearest) and np.quantile(nearest, 0.02) > APART_M and not walking:
            raise InputError(
                f"{name}: people are typically {np.median(nearest):.0f} apart, which is hardly metres. "
                "Add --unit mm, cm or m."
            )
        # A tracker's jitter is quick too, but it gets nowhere in ten steps.
        metres_on, seconds_on = _moves(sample, 10)
        if usual > SPRINT_M_S and (not len(metres_on) or np.median(metres_on / seconds_on) > SPRINT_M_S):
            raise InputError(f"{name}: people move at {usual:.0f} m/s. Add --unit mm, cm or m, or --fps.")
        if np.count_nonzero(sample.height > MAX_HEIGHT_METRES) > np.count_nonzero(
            sample.height <= MAX_HEIGHT_METRES
        ):
            raise InputError(f"{name}: height is not in metres. Give all lengths one unit, and add --unit.")
    whole = len(seconds) >= TELLING_STEPS and _could_count_frames(sample.t)
    if layout.fps is None and whole and _too_slow(sample, float(np.median(seconds))):
        raise InputError(
            f"{name}: t looks like frame numbers or milliseconds, since people would barely move. " + _ADD_FPS
        )


def check_period(name: str, groups: Timeline) -> None:
    """With no positions, the only sign of frame numbers is how far apart they are."""
    gaps = np.diff(groups.times)
    if len(gaps) >= TELLING_STEPS and _could_count_frames(groups.t) and np.median(gaps) > LONGEST_PERIOD_S:
        raise InputError(
            f"{name}: t looks like frame numbers or milliseconds, since it rises by {np.median(gaps):g}. "
            + _ADD_FPS
        )


def frame_rate(rows: Timeline, in_seconds: Timeline) -> float | None:
    """The rate at which `rows` count frames, if they are the other's very rows on another clock."""
    if len(rows.t) != len(in_seconds.t) or not _could_count_frames(rows.t) or len(rows) <= TELLING_STEPS:
        return None
    frames, seconds = rows.t - rows.t[0], in_seconds.t - in_seconds.t[0]
    if not seconds[-1] or 0.9 < (rate := float(frames[-1] / seconds[-1])) < 1.1:
        return None
    return rate if np.abs(frames - rate * seconds).max() < np.median(np.diff(rows.times)) else None


def check_same_clock(name: str, rows: Timeline, other_name: str, other: Timeline) -> None:
    for counts, times, rate in (
        (name, other_name, frame_rate(rows, other)),
        (other_name, name, frame_rate(other, rows)),
    ):
        if rate:
            raise InputError(
                f"t in {counts} counts frames, {rate:.5g} to each second in {times}. Give both in seconds."
            )


def _could_count_frames(t: Floats) -> bool:
    return not (t % 1).any() and t.max(initial=0) < 1e9  # Unix time is no count


def _moves(tracks: Tracks, lag: int) -> tuple[Floats, Floats]:
    """The metres and seconds from each row to its person's row `lag` later."""
    before, after = steps(tracks.person, lag)
    return np.hypot(*(tracks.xy[after] - tracks.xy[before]).T), tracks.t[after] - tracks.t[before]


def _too_slow(tracks: Tracks, period: float) -> bool:
    near, far = _pace(tracks, 1.0), _pace(tracks, 4.0)
    walks_in_slow_motion = 0.6 * near < far < STROLL_M_S
    # People marked every few seconds can be very still, so there it is the step that has to be tiny.
    frozen = near * (period if period <= 5 else 1) < SHUFFLE_M_S
    return period > LONGEST_PERIOD_S or walks_in_slow_motion or frozen


def _pace(tracks: Tracks, distance: float) -> float:
    """How quickly the quickest people cover a distance. Infinite if nobody does."""
    for lag in (2**power for power in range(10)):
        metres, seconds = _moves(tracks, lag)
        if len(metres) and (far := np.quantile(metres, 0.995)) >= distance:
            return float(np.median((metres / seconds)[metres >= far]))
    return math.inf


def _nearest(tracks: Tracks) -> Floats:
    """Some people's distances to their nearest neighbours."""
    found = [np.empty(0)]
    bounds = tracks.sampling.starts
    crowded = np.flatnonzero(np.diff(bounds) > 1)
    for frame in crowded[:: len(crowded) // SAMPLE_FRAMES + 1]:
        rows = slice(bounds[frame], bounds[frame + 1])
        place, person = tracks.xy[rows] @ np.array([1, 1j]), tracks.person[rows]
        found.append(
            np.where(person[:20, None] == person, np.inf, np.abs(place[:20, None] - place)).min(axis=1)
        )
    nearest = np.concatenate(found)
    return nearest[np.isfinite(nearest)]
