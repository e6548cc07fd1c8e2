"""From scores on pairs to groups, by greedy average linkage with hysteresis."""

from collections.abc import Collection, Iterable, Mapping
from heapq import heapify, heappop, heappush
from typing import TypeVar, cast

from ..records.limits import MAX_MEMBERS
from .pairs import APART, PairOpinions
from .rules import Rules

Person = TypeVar("Person", int, str)

VETO = -1e9
"""The score of two people who must never be grouped."""

_TIE_BREAK = 1e-3
"""Clipping makes many margins equal. This much of the unclipped one settles which merge comes first."""


def partition(
    scores: Iterable[tuple[Person, Person, float]],
    before: Mapping[Person, object],
    rules: Rules,
    unlisted: float | None = None,
    suspects: Collection[object] = (),
) -> list[list[Person]]:
    """The groups of two or more, given the probability that each pair is together.

    `before` names each person's present group. A pair that is not in `scores` is skipped,
    or has the score `unlisted`. Suspects are placed last, so that they cannot drive others apart.
    """
    limit, bonus = rules.max_margin, rules.hysteresis
    links: list[tuple[Person, Person, float]] = []
    crowd: dict[Person, list[Person]] = {}
    for a, b, score in scores:
        margin = score - 0.5
        margin = (limit if margin > limit else -limit if margin < -limit else margin) + _TIE_BREAK * margin
        margin += bonus if a in before and before[a] == before.get(b) else -bonus
        links.append((a, b, margin))
        if margin > 0:
            ours, theirs = crowd.get(a) or [a], crowd.get(b) or [b]
            if ours is not theirs:
                if len(ours) < len(theirs):
                    ours, theirs = theirs, ours
                ours += theirs
                crowd[a] = crowd[b] = ours
                for person in theirs:
                    crowd[person] = ours

    # No group reaches beyond the people whom positive links connect, so each such crowd is solved alone.
    within: dict[Person, list[tuple[Person, Person, float]]] = {}
    for link in links:
        if (people := crowd.get(link[0])) and people is crowd.get(link[1]):
            within.setdefault(people[0], []).append(link)
    missing = None if unlisted is None else max(unlisted - 0.5, -limit) - bonus
    return [
        group for first, inner in within.items() for group in _link(crowd[first], inner, missing, suspects)
    ]


def _link(
    people: list[Person],
    links: list[tuple[Person, Person, float]],
    missing: float | None,
    suspects: Collection[object],
) -> list[list[Person]]:
    complete = missing is None or 2 * len(links) == len(people) * (len(people) - 1)
    if complete and len(people) <= MAX_MEMBERS and all(margin > 0 for _, _, margin in links):
        return [people]
    groups = {person: [person] for person in people}
    between: dict[Person, dict[Person, tuple[float, int]]] = {person: {} for person in people}
    for a, b, margin in links:
        between[a][b] = between[b][a] = (margin, 1)
    queue = [
        (a in suspects or b in suspects, -margin, min(a, b), max(a, b), 2)
        for a, b, margin in links
        if margin > 0
    ]
    heapify(queue)
    while queue:
        _, _, a, b, size = heappop(queue)
        if (
            a not in groups
            or b not in groups
            or len(groups[a]) + len(groups[b]) != size
            or size > MAX_MEMBERS
        ):
            continue
        groups[a] += groups.pop(b)
        ours, theirs = between[a], between.pop(b)
        del ours[b], theirs[a]
        for other, (total, count) in theirs.items():
            del between[other][b]
            our_total, our_count = ours.get(other, (0.0, 0))
            ours[other] = between[other][a] = (our_total + total, our_count + count)
        for other, (total, count) in ours.items():
            if missing is not None:
                pairs = size * len(groups[other])
                total, count = total + missing * (pairs - count), pairs
            if total > 0:
                late = other in suspects and len(groups[other]) == 1
                heappush(
                    queue, (late, -total / count, min(a, other), max(a, other), size + len(groups[other]))
                )
    return [group for group in groups.values() if len(group) > 1]


def heir(old: Collection[Person], groups: Iterable[Collection[Person]]) -> Collection[Person] | None:
    """The group that carries a situation on: the one with most of its members, if that is two or more."""
    parts = [([person for person in group if person in old], group) for group in groups]
    parts = [(kept, group) for kept, group in parts if len(kept) > 1]
    return min(parts, key=lambda part: (-len(part[0]), min(part[0])))[1] if parts else None


class Lineage:
    """Numbers groups so that a situation keeps its number. On a merge or a split the larger part keeps it."""

    def __init__(self) -> None:
        self.groups: dict[int, frozenset[str]] = {}
        self.number_of: dict[str, int] = {}
        self._last = 0

    def follow(self, groups: Iterable[Collection[str]]) -> dict[int, frozenset[str]]:
        numbered: dict[int, frozenset[str]] = {}
        changed: list[frozenset[str]] = []
        for group in map(frozenset, groups):
            number = self.number_of.get(next(iter(group)), 0)
            if self.groups.get(number) == group:
                numbered[number] = group
            else:
                changed.append(group)
        if not changed and len(numbered) == len(self.groups):
            return self.groups
        parts: dict[int, set[frozenset[str]]] = {}
        for group in changed:
            for person in group:
                if person in self.number_of:
                    parts.setdefault(self.number_of[person], set()).add(group)
        for group in sorted(changed, key=min):
            olds = {self.number_of[person] for person in group if person in self.number_of}
            claims = [
                (-len(group & self.groups[n]), n) for n in olds if heir(self.groups[n], parts[n]) is group
            ]
            self._last += not claims
            numbered[min(claims)[1] if claims else self._last] = group
        self.groups = numbered
        self.number_of = {person: number for number, group in numbered.items() for person in group}
        return numbered


class Grouper:
    """Groups from one observer's opinions, frame after frame, each under a lasting number."""

    def __init__(self, rules: Rules | None = None) -> None:
        self._rules = rules or Rules()
        self._lineage = Lineage()

    def update(self, opinions: PairOpinions) -> dict[int, frozenset[str]]:
        people = opinions.people
        a, b = (
            [people[index] for index in cast(list[int], side.tolist())] for side in (opinions.a, opinions.b)
        )
        scores = zip(a, b, opinions.expectation.tolist(), strict=True)
        return self._lineage.follow(
            partition(scores, self._lineage.number_of, self._rules, APART.expectation)
        )
