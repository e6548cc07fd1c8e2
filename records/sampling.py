"""Which rows make each frame, whether people are sampled together or each at their own instants."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from .pose import Floats, Indices

HOLD_PERIODS = 2.0
"""A pose is held for this many of its person's sampling periods. More bridges losses, and keeps ghosts."""
MAX_HOLD_S = 65.0
"""A UWB tag at rest may report only once a minute."""
FRESH_SHARE = 1 / 8
"""A frame waits until this share of those present have a new row, which bounds the cost of each row."""


class Sampling:
    """Gathers rows, sorted by time and then person, into frames. A frame's time is that of its last row."""

    def __init__(self, t: Floats, person: NDArray[np.int32]) -> None:
        self._person = person
        self.starts: Indices = np.append(np.flatnonzero(np.diff(t, prepend=-np.inf)), len(t))
        """Frame `k` owns the rows from `starts[k]` up to `starts[k + 1]`."""
        self.instants = len(self.starts) - 1
        self._held_until: Floats | None = None
        instant = np.repeat(np.arange(self.instants, dtype=np.int32), np.diff(self.starts))
        row, successor = steps(person)
        adrift = _adrift(person[row], instant[successor] - instant[row] > 1)
        if adrift.any():
            gaps = t[successor] - t[row]
            period = float(np.median(gaps[adrift]))
            self._held_until = np.full(len(t), -np.inf)
            self._held_until[row[adrift]] = (t[row] + _holds(gaps, row, successor, period))[adrift]
            self._successor = np.full(len(t), len(t))
            self._successor[row] = successor
            self.starts = self._gathered(t[self.starts[:-1]], instant, self._held_until, period)
        self.times: Floats = t[self.starts[1:] - 1]

    @property
    def synchronous(self) -> bool:
        return self._held_until is None

    def frames(self) -> Iterator[tuple[float, slice | Indices]]:
        """Each frame's time, and the latest row of each person in it."""
        rows: Indices = np.arange(0)
        for t, (start, end) in zip(self.times.tolist(), pairwise(self.starts.tolist()), strict=True):
            if self._held_until is None:
                yield t, slice(start, end)
                continue
            rows = np.concatenate((rows.compress(self._held_until[rows] > t), np.arange(start, end)))
            rows = rows[self._successor[rows] >= end]
            yield t, rows[self._person[rows].argsort()]

    def _gathered(
        self, times: Floats, instant: NDArray[np.int32], held_until: Floats, period: float
    ) -> Indices:
        """A frame is one sweep: it ends before someone's second row, at a pause, or after a period."""
        firsts, count = self.starts[:-1], len(times)
        again = np.append(instant, count)[self._successor]
        repeat = np.minimum.accumulate(again[::-1])[::-1][firsts]
        gone = np.maximum(instant + 1, np.minimum(again, times.searchsorted(held_until)))
        present = self.starts[1:] - np.bincount(gone, minlength=count)[:count].cumsum()
        enough = self.starts.searchsorted(firsts + present * FRESH_SHARE)
        pauses = np.append(np.flatnonzero(np.diff(times) > 0.6 * period) + 1, count)
        pause = pauses[pauses.searchsorted(np.arange(count), "right")]
        late = times.searchsorted(times + 0.999 * period, "right")
        ends = np.minimum(np.maximum(repeat, enough), np.minimum(pause, late))
        cuts = [0]
        while cuts[-1] < count:
            cuts.append(ends.item(cuts[-1]))
        return self.starts[cuts]


def steps(person: NDArray[np.int32], lag: int = 1) -> tuple[Indices, Indices]:
    """Each row whose person has another row `lag` later, and that row. They come person by person."""
    narrow = person.astype(np.min_scalar_type(person.max(initial=0)))  # numpy sorts 16 bits by radix
    order = narrow.argsort(kind="stable")
    ordered = narrow[order]
    same = ordered[lag:] == ordered[:-lag]
    return order[:-lag][same], order[lag:][same]


def _adrift(person: NDArray[np.int32], skips: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which steps belong to people with a clock of their own: most of their steps skip others' instants."""
    total = np.bincount(person)
    skipped = np.bincount(person[skips], minlength=len(total))
    least = 1 if 2 * skipped.sum() > total.sum() else 4  # among synchronous people, a few gaps are absences
    return ((2 * skipped > total) & (skipped >= least))[person]


def _holds(gaps: Floats, row: Indices, successor: Indices, period: float) -> Floats:
    """A gap like the one before or after it is the person's own pace. A much longer one is an absence."""
    chained = successor[:-1] == row[1:]
    before, after = np.append(0, gaps[:-1] * chained), np.append(gaps[1:] * chained, 0)
    return np.minimum(HOLD_PERIODS * np.maximum(np.maximum(before, after), period), MAX_HOLD_S)
