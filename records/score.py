"""How well a result matches the labels.

A frame labelled at `t` is compared with the latest result at or before `t + delay`. People are found to be
together when they hold the very same view.
"""

import logging
import math
import os
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .groups import Groups, read_groups
from .plausible import check_same_clock, frame_rate
from .pose import Floats, Indices
from .table import Source, Texts
from .views import View, holds_views, read_views

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger(__name__)

Members = frozenset[str]
Found: TypeAlias = "Source | Groups | Iterable[View]"

MEANINGS = {
    "f1_loose": "groups with two thirds of their members right, from per-frame means",
    "f1_exact": "groups with every member right, from per-frame means",
    "f1_loose_pooled": "as f1_loose, counted over all frames",
    "f1_exact_pooled": "as f1_exact, counted over all frames",
    "pair_f1": "pairs of people who are together",
    "ari": "adjusted Rand index",
    "rand": "Rand index",
    "jaccard": "Jaccard index of pairs",
    "one_view": "share of true groups whose members all hold one view",
    "settle_median_s": "median time from a change until all whom it touches are right",
    "settle_p90_s": "the same, 90th percentile",
    "spurious_per_agent_min": "changes of view when nothing has happened",
}

SLACK_S = 1e-3
"""Clocks that differ by less than this are taken to agree."""
MARGIN_S = 5.0
"""Labels may reach this far past either end of a result without a warning."""
SETTLED_S = 2.0
"""Views have settled once they stay right for this long."""
CALM_S = 12.0
"""A change of view this long after the last change in the labels is spurious."""


def evaluate(
    labels: "Source | Groups",
    result: Found,
    delay: float = 0.0,
    settling: bool = False,
    only: Collection[str] | None = None,
) -> dict[str, float]:
    """Score groups, views or a run folder. `only` removes everyone else from labels and result."""
    if not math.isfinite(delay):
        raise InputError(f"--delay cannot be {delay}. Give a number of seconds.")
    only = None if only is None else frozenset(only)
    truth, found = _prepared(read_groups(labels), only), _load(result)
    if not len(truth.t):
        raise InputError("The labels have no row to score. Check the file, and the people asked for.")
    times, frame = _instants(truth)
    if isinstance(found, Groups):
        if settling:
            raise InputError("--settling needs the agents' views. Give a .jsonl log or a run folder.")
        found = _prepared(found, only)
        _check_clocks(truth, found)
        figures = _accuracy(frame, _cliques(truth), _looked_up(found, truth, times[frame] + delay))
    else:
        if (
            isinstance(result, str | os.PathLike)
            and (watched := Path(cast(str, result), "groups.csv")).is_file()
        ):
            seen = _prepared(read_groups(watched), only)  # views do not show when a run ended
            _check_clocks(truth, seen)
            _check_span(seen, truth)
        changes = _Changes(found, only)
        figures = _accuracy(frame, _cliques(truth), changes.looked_up(truth, times[frame] + delay))
        if settling:
            figures |= _settling(truth, changes)
    return {name: round(float(value), 4) for name, value in figures.items()}


def _load(result: Found) -> Groups | list[View]:
    if isinstance(result, str | os.PathLike):
        path = Path(cast(str, result))
        return read_views(path) if holds_views(path) else read_groups(path)
    if isinstance(result, Groups):
        return result
    if not hasattr(result, "columns"):
        return list(cast(Iterable[View], result))
    if "members" in (frame := cast("DataFrame", result)).columns:
        return list(map(View, frame["t"], frame["id"], frame["members"]))
    return read_groups(frame)


def _prepared(groups: Groups, only: Members | None) -> Groups:
    """Rows that each have their own time are gathered into frames: one by one they would all be alone."""
    if 2 * len(groups) <= groups.sampling.instants:
        groups = Groups.from_frames(groups.frames())
    return (
        groups
        if only is None
        else groups.take(np.array([name in only for name in groups.ids], bool)[groups.person])
    )


def _instants(groups: Groups) -> tuple[Floats, Indices]:
    """The distinct times, and which of them each row has."""
    first = np.diff(groups.t, prepend=-np.inf) > 0
    return groups.t[first], first.cumsum() - 1


def _cliques(groups: Groups) -> Indices:
    """A number for each row. Rows of one frame share it when they are in one group."""
    alone = np.array([not name for name in groups.names], bool)[groups.group]
    return np.where(alone, len(groups.names) + groups.person, groups.group).astype(np.intp)


def _looked_up(found: Groups, truth: Groups, when: Floats) -> Indices:
    """A number for the group of each labelled row's person. Whoever the result does not list is alone."""
    alone = -1 - truth.person.astype(np.intp)
    if not len(found.t):
        log.warning("The result has no rows, so everyone counts as alone.")
        return alone
    times, frame = _instants(found)
    codes = {name: code for code, name in enumerate(found.ids)}
    width = len(codes) + 1
    person = np.array([codes.get(name, len(codes)) for name in truth.ids])[truth.person]
    keys, wanted = (
        frame * width + found.person,
        (times.searchsorted(when + SLACK_S, "right") - 1) * width + person,
    )
    rows = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    listed = keys[rows] == wanted
    if not listed.any():
        log.warning("The result lists no labelled person at a labelled time. Do ids and clocks match?")
    else:
        _check_span(found, truth)
    return np.where(listed, _cliques(found)[rows], alone)


def _check_clocks(truth: Groups, found: Groups) -> None:
    if rate := frame_rate(truth, found):
        raise InputError(f"t in the labels counts frames, and in the result seconds. Add --fps {rate:.5g}.")
    check_same_clock("the labels", truth, "the result", found)


def _check_span(found: Groups, truth: Groups) -> None:
    if not len(found.t):
        return
    first, last = float(found.t[0]), float(found.t[-1])
    outside = np.count_nonzero((truth.t < first - MARGIN_S) | (truth.t > last + MARGIN_S)) / len(truth.t)
    if outside > 0.1:
        log.warning(
            "The result spans %.1f to %.1f s, and %.0f%% of the labels lie outside that, yet are scored. "
            "Are both of the same stretch, and in seconds?",
            *(first, last, 100 * outside),
        )


class _Changes:
    """When each person's view changed, and to what."""

    def __init__(self, views: Iterable[View], only: Members | None) -> None:
        self.times: dict[str, list[float]] = defaultdict(list)
        self._members: dict[str, list[Members]] = {}
        for view in sorted(views, key=lambda view: view.t):
            members = frozenset(view.members) if only is None else only.intersection(view.members)
            held = self._held(view.id)
            if members != held[-1]:
                self.times[view.id].append(view.t)
                held.append(members)

    def _held(self, person: str) -> list[Members]:
        return self._members.get(person) or self._members.setdefault(person, [frozenset([person])])

    def at(self, person: str, t: float) -> Members:
        return self._held(person)[bisect_right(self.times[person], t + SLACK_S)]

    def looked_up(self, truth: Groups, when: Floats) -> Indices:
        """A number for the view of each labelled row's person."""
        if self._members and self._members.keys().isdisjoint(truth.ids):
            log.warning("The views are of no labelled person. Do the ids match?")
        numbers: dict[Members, int] = {}
        found = np.empty(len(when), np.intp)
        by_person = np.split(truth.person.argsort(kind="stable"), np.bincount(truth.person).cumsum()[:-1])
        for person, rows in zip(truth.ids, by_person, strict=False):
            held = np.array([numbers.setdefault(members, len(numbers)) for members in self._held(person)])
            found[rows] = held[np.searchsorted(self.times[person], when[rows] + SLACK_S, "right")]
        return found


def _joint(first: Indices, second: Indices) -> tuple[Indices, Indices, Indices]:
    """Number the distinct pairs of values. Gives a row of each, each row's number, and the size of each."""
    second = second - second.min()
    return np.unique(
        first * (second.max() + 1) + second, return_index=True, return_inverse=True, return_counts=True
    )[1:]


def _accuracy(frame: Indices, truth: Indices, found: Indices) -> dict[str, float]:
    """Every figure follows from the table of how many people each true group shares with each found one."""
    true_row, true_of, true_size = _joint(frame, truth)
    found_row, found_of, found_size = _joint(frame, found)
    shared_row, _, shared = _joint(true_of, found_of)
    a, b = true_size[true_of[shared_row]], found_size[found_of[shared_row]]
    people = np.bincount(frame)

    def by_frame(rows: Indices, values: NDArray[np.generic]) -> Floats:
        return np.bincount(frame[rows], values.astype(float), len(people)).astype(float)

    true, given = by_frame(true_row, true_size > 1), by_frame(found_row, found_size > 1)
    per_frame: dict[str, float] = {}
    pooled: dict[str, float] = {}
    # No true group can share two thirds of itself with two found groups, so no hit is counted twice.
    for name, thirds in (("f1_loose", 2), ("f1_exact", 3)):
        hits = by_frame(shared_row, (shared > 1) & (3 * shared >= thirds * np.maximum(a, b)))
        precision, recall = _mean_ratio(hits, given), _mean_ratio(hits, true)
        per_frame[name] = 2 * precision * recall / (precision + recall or 1)
        pooled[f"{name}_pooled"] = 2 * hits.sum() / (true.sum() + given.sum() or 1)

    both, real, claimed = (
        by_frame(rows, size * (size - 1) // 2)[people > 1]
        for rows, size in ((shared_row, shared), (true_row, true_size), (found_row, found_size))
    )
    pairs = (people * (people - 1) / 2)[people > 1]
    either = real + claimed - both
    return (
        per_frame
        | pooled
        | {
            "pair_f1": 2 * both.sum() / (real.sum() + claimed.sum() or 1),
            "ari": _mean_ratio(
                2 * (both * pairs - real * claimed), real * (pairs - claimed) + claimed * (pairs - real)
            ),
            "rand": _mean_ratio(pairs - either + both, pairs),
            "jaccard": _mean_ratio(both, either),
            "one_view": np.count_nonzero((shared == a) & (a > 1)) / true.sum() if true.any() else 1.0,
        }
    )


def _mean_ratio(top: Floats, bottom: Floats) -> float:
    """Where there was nothing to get wrong, the score is 1."""
    ratios = np.divide(top, bottom, out=np.ones(len(top)), where=bottom != 0)
    return math.fsum(ratios.tolist()) / len(ratios) if len(ratios) else 1.0


def _scenes(truth: Groups) -> Iterator[tuple[float, dict[str, Members]]]:
    """The first frame and each one that differs from the one before, as everyone's group."""
    ids, cliques = Texts(truth.ids, truth.person).values().tolist(), _cliques(truth).tolist()
    times, frame = _instants(truth)
    bounds = frame.searchsorted(np.arange(len(times) + 1)).tolist()
    last_rows = last_scene = None
    for t, (start, end) in zip(times.tolist(), pairwise(bounds), strict=True):
        if (rows := (ids[start:end], cliques[start:end])) != last_rows:
            members: dict[int, list[str]] = defaultdict(list)
            for person, clique in zip(*rows, strict=True):
                members[clique].append(person)
            scene = {person: group for group in map(frozenset, members.values()) for person in group}
            if scene != last_scene:
                yield t, scene
            last_rows, last_scene = rows, scene


def _settling(truth: Groups, changes: _Changes) -> dict[str, float]:
    """How long after a change in the labels all whom it touches are right, and how still views then stay."""
    scenes = list(_scenes(truth))
    ends = [t for t, _ in scenes[2:]] + [float(truth.t[-1])]
    waits: list[float] = []
    spurious, calm_s = 0, 0.0
    for ((_, before), (start, scene)), end in zip(pairwise(scenes), ends, strict=False):
        touched = [person for person, group in scene.items() if group != before.get(person)]
        moments = sorted({start}.union(*(_between(changes.times[person], start, end) for person in touched)))
        wrong = [t for t in moments if any(changes.at(person, t) != scene[person] for person in touched)]
        steady = (t for t in moments if bisect_left(wrong, t) == bisect_left(wrong, t + SETTLED_S))
        waits.append(next(steady, end) - start)
        spurious += sum(
            len(_between(changes.times[person], start + CALM_S, end - SLACK_S)) for person in scene
        )
        calm_s += max(0.0, end - (start + CALM_S)) * len(scene)
    median, p90 = np.quantile(waits or [0.0], [0.5, 0.9]).tolist()
    return {
        "settle_median_s": median,
        "settle_p90_s": p90,
        "spurious_per_agent_min": 60 * spurious / (calm_s or 1),
    }


def _between(times: list[float], start: float, end: float) -> list[float]:
    return times[bisect_right(times, start) : bisect_left(times, end)]
