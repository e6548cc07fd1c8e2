"""Which rows make each frame, whether people are sampled together or each at their own instants."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from .pose import Floats, Indices

Rows = NDArray[np.int32]
Mask = NDArray[np.bool_]

HOLD_PERIODS = 2.0
"""A pose is held for this many of its person's sampling periods. More bridges losses, and keeps ghosts."""
MAX_HOLD_S = 65.0
"""A UWB tag at rest may report only once a minute."""
FRESH_SHARE = 1 / 8
"""A frame waits until this share of those present have a new row, which bounds the cost of each row."""


class Sampling:
    """Gathers rows, sorted by time and then person, into frames. A frame's time is that of its last row."""

    def __init__(self, t: Floats, person: Rows) -> None:
        self._t, self._person = t, person
        self.starts: Indices = np.append(np.flatnonzero(np.diff(t, prepend=-np.inf)), len(t))
        """Frame `k` owns the rows from `starts[k]` up to `starts[k + 1]`."""
        self.instants = len(self.starts) - 1
        self._hold: NDArray[np.float32] | None = None
        row, successor = steps(person)
        adrift = self._often_skip(row, successor, share=0.5)
        if adrift.any():
            gaps = (t[successor] - t[row]).astype(np.float32)
            period = float(np.median(gaps[adrift]))
            hold = self._hold = np.zeros(len(t), np.float32)
            hold[row] = _holds(gaps, successor[:-1] == row[1:], period) * adrift
            self._successor = np.full(len(t), len(t), np.int32)
            self._successor[row] = successor
            self.starts = self._gathered(hold, period)
            # Someone who is in nearly every sweep, and misses one, is absent from it.
            hold[row[(gaps > 1.5 * period) & ~self._often_skip(row, successor, share=0.25)]] = 0
        self.times: Floats = t[self.starts[1:] - 1]

    @property
    def synchronous(self) -> bool:
        return self._hold is None

    def frames(self) -> Iterator[tuple[float, slice | Indices]]:
        """Each frame's time, and the latest row of each person in it."""
        rows: Indices = np.arange(0)
        for t, (start, end) in zip(self.times.tolist(), pairwise(self.starts.tolist()), strict=True):
            if self._hold is None:
                yield t, slice(start, end)
                continue
            rows = np.append(rows[t - self._t[rows] < self._hold[rows]], np.arange(start, end, dtype=np.intp))
            rows = rows[self._successor[rows] >= end]
            yield t, rows[self._person[rows].argsort()]

    def _frame_of_row(self) -> Rows:
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))

    def _often_skip(self, row: Rows, successor: Rows, share: float) -> Mask:
        """Which steps belong to people with a clock of their own: over `share` of theirs skip a frame."""
        frame, person = self._frame_of_row(), self._person[row]
        total = np.bincount(person)
        skipped = np.bincount(person[frame[successor] - frame[row] > 1], minlength=len(total))
        least = 1 if skipped.sum() > share * total.sum() else 4  # else a few gaps are only absences
        return ((skipped > share * total) & (skipped >= least))[person]

    def _gathered(self, hold: NDArray[np.float32], period: float) -> Indices:
        """A frame is one sweep: it ends before someone's second row, at a pause, or after a period."""
        firsts, count = self.starts[:-1], self.instants
        times, instant = self._t[firsts], self._frame_of_row()
        again = np.append(instant, np.int32(count))[self._successor]
        gone = np.minimum(times.searchsorted(self._t + hold), again, dtype=np.int32, casting="unsafe")
        gone = np.bincount(np.maximum(gone, instant + 1), minlength=count).cumsum(dtype=np.int32)[:count]
        repeat = np.minimum.accumulate(again[::-1])[::-1]
        pauses = np.append(np.flatnonzero(np.diff(times) > 0.6 * period) + 1, count)
        cuts = [0]
        while (cut := cuts[-1]) < count:
            first, present = self.starts.item(cut), self.starts.item(cut + 1) - gone.item(cut)
            enough = self.starts.searchsorted(first + int(present * FRESH_SHARE))
            pause = pauses[pauses.searchsorted(cut, "right")]
            late = times.searchsorted(times.item(cut) + 0.999 * period, "right")
            cuts.append(min(max(repeat.item(first), int(enough)), int(pause), int(late)))
        return self.starts[cuts]


def steps(person: Rows, lag: int = 1) -> tuple[Rows, Rows]:
    """Each row whose person has another row `lag` later, and that row. They come person by person."""
    narrow = person.astype(np.min_scalar_type(person.max(initial=0)))  # numpy sorts 16 bits by radix
    order = narrow.argsort(kind="stable").astype(np.int32)
    ordered = narrow[order]
    same = ordered[lag:] == ordered[:-lag]
    return order[:-lag][same], order[lag:][same]


def _holds(gaps: NDArray[np.float32], chained: Mask, period: float) -> NDArray[np.float32]:
    """A gap like the one before or after it is the person's own pace. A much longer one is an absence."""
    pace = np.full_like(gaps, period)
    np.maximum(pace[1:], gaps[:-1] * chained, out=pace[1:])
    np.maximum(pace[:-1], gaps[1:] * chained, out=pace[:-1])
    return np.minimum(HOLD_PERIODS * pace, MAX_HOLD_S)
