"""Relations and gestures: members and providers offer opinions, and the head fuses them for the roster."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import msgpack

from .evidence import Evidence
from .messages import Cue, Handle, Topic, milliseconds
from .opinion import Multinomial, averaging, discounted

SAME_GESTURE_MS = 2_500
"""Sightings of the same people's gesture that are this close in time are one event."""


def to_cue(
    topic: Topic, a: Handle, b: Handle | None, age: float, classes: Sequence[str], opinion: Multinomial
) -> Cue:
    ranked = sorted(zip(opinion.beliefs, classes, strict=True), reverse=True)
    beliefs = {
        name: int(100 * belief + 1e-6) for belief, name in ranked[: 4 if topic is Topic.RELATION else 1]
    }
    return Cue(topic, a, b, milliseconds(age), len(classes), beliefs)


def expectations(cue: Cue) -> tuple[dict[str, float], float]:
    """The probability of each class that a cue names, and its uncertainty."""
    whole = max(100, sum(cue.beliefs.values()))
    uncertainty = 1 - sum(cue.beliefs.values()) / whole
    return {
        name: belief / whole + uncertainty / cue.classes for name, belief in cue.beliefs.items()
    }, uncertainty


def fitting(cues: Iterable[Cue], room: int) -> tuple[Cue, ...]:
    """The newest cues that fit in this many bytes."""
    kept: list[Cue] = []
    for cue in sorted(cues, key=lambda cue: cue.age):
        room -= len(msgpack.encode(cue))
        if room < 0:
            break
        kept.append(cue)
    return tuple(kept)


def offered(evidence: Evidence, members: Collection[Handle], now: float) -> Iterator[tuple[Handle, Cue]]:
    """What members and providers say about these people, with ages brought up to now."""
    sources = [(who, p.message.cues, p.heard) for who in members if (p := evidence.peers.get(who))]
    sources += [
        (who, r.cues, heard) for who, parts in evidence.reports.items() for r, heard in parts.values()
    ]
    for author, cues, heard in sources:
        for cue in cues:
            if cue.a in members and (cue.b is None or cue.b in members):
                yield author, cue.aged(now - heard)


def fuse_cues(
    evidence: Evidence, members: Collection[Handle], own: Iterable[Cue], now: float
) -> tuple[Cue, ...]:
    """One cue for each relation and each gesture. All authors saw the same thing, so fusion averages."""
    weighed = [(cue, 1.0) for cue in own if cue.a in members and (cue.b is None or cue.b in members)]
    weighed += [(cue, evidence.trust.get(author, 1.0)) for author, cue in offered(evidence, members, now)]
    if not weighed:
        return ()
    events: list[list[tuple[Cue, float]]] = []
    for cue, trust in sorted(weighed, key=lambda each: -each[0].age):
        if event := next((event for event in events if same_event(event[0][0], cue)), None):
            event.append((cue, trust))
        elif trust:
            events.append([(cue, trust)])
    return fitting(map(_fuse, events), room=min(400, 800 - 14 * len(members)))


def same_event(one: Cue, other: Cue) -> bool:
    if one.topic != other.topic or {one.a, one.b} != {other.a, other.b}:
        return False
    return one.topic is Topic.RELATION or abs(one.age - other.age) < SAME_GESTURE_MS


def _fuse(event: list[tuple[Cue, float]]) -> Cue:
    first = event[0][0]
    names = sorted({name for cue, _ in event for name in cue.beliefs})
    even = [1 / len(names)] * len(names)
    opinions: list[Multinomial] = []
    for cue, trust in event:
        whole = max(100, sum(cue.beliefs.values()))
        opinions.append(
            discounted(Multinomial.of([cue.beliefs.get(name, 0) / whole for name in names], even), trust)
        )
    fused = to_cue(first.topic, first.a, first.b, first.age / 1000, names, averaging(opinions))
    return Cue(fused.topic, fused.a, fused.b, fused.age, first.classes, fused.beliefs)
