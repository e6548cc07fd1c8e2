"""Who was present and who was with whom, as spans of time and not as frames."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from .errors import InputError
from .groups import Groups
from .limits import MAX_MEMBERS
from .pose import Floats

PAUSE_PERIODS = 4
PAUSE_S = 2.0
"""A gap between frames that is longer than both is a pause in the recording. Nothing is counted in it."""
ALONE = ""


class Stay(NamedTuple):
    """A person is present throughout, and in this situation or alone."""

    person: int
    situation: str
    start: float
    end: float


class Spell(NamedTuple):
    """A stretch of one situation in which its members stay the same."""

    situation: str
    members: tuple[int, ...]
    start: float
    end: float


class Visit(NamedTuple):
    person: int
    start: float
    end: float


Moves = Mapping[int, str | None]
"""Each person's new group: a name, ALONE, or None for one who has left."""


@dataclass(frozen=True)
class Spans:
    """People are indices into `ids`. Spells and visits are in order of their start, and exclude their end."""

    ids: Sequence[str]
    spells: list[Spell]
    visits: list[Visit]

    @classmethod
    def of_groups(cls, groups: Groups, *, lasting: bool = False) -> "Spans":
        """Unless the groups' names are known to be `lasting`, situations are followed by their members."""
        return _Sweep(groups.ids, lasting).through(_moves_in_frames(groups))

    @classmethod
    def of_stays(cls, ids: Sequence[str], stays: Sequence[Stay]) -> "Spans":
        return _Sweep(ids, lasting=True).through(_moves_in_stays(stays))

    @property
    def start(self) -> float:
        return self.visits[0].start if self.visits else 0.0

    @property
    def end(self) -> float:
        return max((visit.end for visit in self.visits), default=0.0)

    def stays(self) -> Iterator[Stay]:
        """The reverse of `of_stays`, in as few stays as can be."""
        # At one instant, a later entry overrides an earlier one.
        moves: list[dict[float, str | None]] = [{} for _ in self.ids]
        for spell in self.spells:
            for person in spell.members:
                moves[person] |= {spell.start: spell.situation, spell.end: ALONE}
        for visit in self.visits:
            moves[visit.person].setdefault(visit.start, ALONE)
            moves[visit.person][visit.end] = None
        for person, states in enumerate(moves):
            changes = [next(run) for _, run in groupby(sorted(states.items()), key=lambda item: item[1])]
            for (start, situation), (end, _) in pairwise(changes):
                if situation is not None:
                    yield Stay(person, situation, start, end)


class _Sweep:
    def __init__(self, ids: Sequence[str], lasting: bool) -> None:
        self._spans, self._lasting = Spans(ids, [], []), lasting
        self._present: dict[int, tuple[str, float]] = {}
        """Each person's group, and when they came."""
        self._groups: dict[str, frozenset[int]] = {}
        self._open: dict[frozenset[int], tuple[str, float]] = {}
        """Each group's situation, and since when it has had these members."""
        self._taken: set[str] = set()
        self._uses = Counter[str]()

    def through(self, moments: Iterable[tuple[float, Moves]]) -> Spans:
        for t, moves in moments:
            self._move(t, moves)
        self._spans.spells.sort(key=lambda spell: (spell.start, spell.members))
        self._spans.visits.sort(key=lambda visit: (visit.start, visit.person))
        return self._spans

    def _move(self, t: float, moves: Moves) -> None:
        touched: dict[str, list[int]] = {}
        for person, group in moves.items():
            old, came = self._present.pop(person, (ALONE, t))
            touched.setdefault(old, [])
            if group is not None:
                self._present[person] = group, came
                touched.setdefault(group, []).append(person)
            elif came < t:
                self._spans.visits.append(Visit(person, came, t))
        touched.pop(ALONE, None)
        before: dict[frozenset[int], str] = {}
        after: dict[frozenset[int], str] = {}
        for name, arrivals in touched.items():
            old = self._groups.pop(name, frozenset[int]())
            if new := frozenset([*(person for person in old if person not in moves), *arrivals]):
                self._groups[name] = new
            before[old] = after[new] = name
        ended, begun = (
            {
                members: name
                for members, name in ours.items()
                if len(members) > 1
                and (theirs.get(members) != name if self._lasting else members not in theirs)
            }
            for ours, theirs in ((before, after), (after, before))
        )
        self._regroup(t, ended, begun)

    def _regroup(self, t: float, ended: dict[frozenset[int], str], begun: dict[frozenset[int], str]) -> None:
        situations: dict[frozenset[int], str] = {}
        for members in ended:
            situations[members], start = self._open.pop(members)
            self._spans.spells.append(Spell(situations[members], tuple(sorted(members)), start, t))
        heirs = {} if self._lasting else _heirs(ended, begun)
        for members, name in begun.items():
            if len(members) > MAX_MEMBERS:
                raise InputError(
                    f"Group {name!r} has {len(members)} people at t={t}, and the limit is {MAX_MEMBERS}. "
                    "Leave the group empty for someone who is alone."
                )
            if not self._lasting:
                name = situations[heirs[members]] if members in heirs else self._unused(name)
            self._open[members] = name, t

    def _unused(self, name: str) -> str:
        """The name, or if an earlier situation had it, the name and a count: `a`, `a#2`, `a#3`."""
        candidate = name
        while candidate in self._taken:
            self._uses[name] += 1
            candidate = f"{name}#{self._uses[name] + 1}"
        self._taken.add(candidate)
        return candidate


def _heirs(
    ended: Mapping[frozenset[int], str], begun: Mapping[frozenset[int], str]
) -> dict[frozenset[int], frozenset[int]]:
    """The old group that each new one carries on: the larger part wins, and the file's names break a tie."""
    was_in = {person: members for members in ended for person in members}
    claims = [
        (-shared, ended[old] != name, min(old & new), old, new)
        for new, name in begun.items()
        for old in {was_in[person] for person in new if person in was_in}
        if (shared := len(old & new)) > 1
    ]
    heirs: dict[frozenset[int], frozenset[int]] = {}
    carried_on: set[frozenset[int]] = set()
    for *_, old, new in sorted(claims, key=lambda claim: claim[:3]):
        if new not in heirs and old not in carried_on:
            heirs[new] = old
            carried_on.add(old)
    return heirs


def frame_ends(times: Floats) -> Floats:
    """A frame lasts until the next. The last one, and one before a pause, last as long as is usual."""
    gaps = np.diff(times)
    period = float(np.median(gaps)) if len(gaps) else 1.0
    paused = np.append(gaps > max(PAUSE_PERIODS * period, PAUSE_S), True)[: len(times)]
    return np.where(paused, (times + period).round(6), np.roll(times, -1))


def _moves_in_frames(groups: Groups) -> Iterator[tuple[float, Moves]]:
    width, names = len(groups.names), groups.names
    ends: list[float] = frame_ends(groups.times).tolist()
    last: set[int] = set()
    last_bytes = b""
    for index, (t, rows) in enumerate(groups.sampling.frames()):
        cells = groups.person[rows].astype(np.int64) * width + groups.group[rows]
        if (now_bytes := cells.tobytes()) != last_bytes:
            now = set[int](cells.tolist())
            left = dict.fromkeys((cell // width for cell in last - now), None)
            yield t, left | {cell // width: names[cell % width] for cell in sorted(now - last)}
            last, last_bytes = now, now_bytes
        if index + 1 == len(ends) or ends[index] < groups.times[index + 1]:
            yield ends[index], dict.fromkeys((cell // width for cell in last), None)
            last, last_bytes = set[int](), b""


def _moves_in_stays(stays: Sequence[Stay]) -> Iterator[tuple[float, Moves]]:
    # Ends stand first, so that a stay which begins at the same instant overrides them.
    lasting = [stay for stay in stays if stay.start < stay.end]
    events: list[tuple[float, int, str | None]] = [(stay.end, stay.person, None) for stay in lasting]
    events += [(stay.start, stay.person, stay.situation) for stay in lasting]
    for t, moves in groupby(sorted(events, key=lambda event: event[0]), key=lambda event: event[0]):
        yield t, {person: situation for _, person, situation in moves}
