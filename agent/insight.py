"""What a node perceives beyond who is with whom: relations and gestures, as cues for its messages."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf
from typing import TYPE_CHECKING

from ..consensus.cues import SAME_GESTURE_MS, expectations, to_cue
from ..consensus.messages import Code, Cue, Topic, decode, encode
from ..consensus.opinion import Opinion, cumulative, discounted
from ..records.pose import Frame
from ..records.views import Gesture, Relation
from .names import Names
from .settings import Settings

if TYPE_CHECKING:
    from ..perception.gestures.spotter import Spotted, Spotter
    from ..perception.relations.judge import RelationJudge

GESTURE_LIFE = 10.0
"""How long a gesture stays in the situation."""
BOND_LIFE = 20.0
"""How long a handshake or a hug counts as evidence of being together. It fades over this time."""
MAX_BOND = 0.9
RELATION_STEP = 0.1
"""A relation is told again once a probability, or its uncertainty, has moved this far. Less is noise."""


class Insight:
    """A shipped model is loaded when first needed. A user's is loaded at once, to refuse a wrong file."""

    def __init__(self, settings: Settings, names: Names) -> None:
        self._settings, self._names = settings.node, names
        relations, gestures = settings.node.relations_model, settings.node.gestures_model
        self._judge = _judge(relations) if relations and settings.node.share_relations else None
        self._spotter = _spotter(gestures) if gestures else None
        self._told: dict[tuple[str, str], Cue] = {}
        self._skeleton_at = -inf
        self._recent: list[Spotted] = []
        self.bonds: dict[tuple[str, str], tuple[float, float]] = {}
        """For each pair that lately made a friendly gesture: its belief, and when."""

    def see(self, track: str, joints: list[list[float | None] | None], now: float) -> None:
        self._spotter = self._spotter or _spotter(None)
        self._spotter.see(now, track, joints)
        self._skeleton_at = now

    def watching(self, now: float) -> bool:
        """Whether a gesture may still become clear."""
        return now < self._skeleton_at + 2.0

    def cues(
        self, frame: Frame | None, pairs: Sequence[tuple[str, str]], named: Mapping[str, str], now: float
    ) -> list[Cue]:
        """`pairs` are the people who are together in twos, and `named` says who each track is."""
        relations = self._relations(frame, pairs) if frame and self._settings.share_relations else []
        return relations + self._gestures(named, now)

    def bonded(self, a: str, b: str, geometry: Code, now: float) -> Code:
        """A gesture is independent of where people stand, so the two are fused cumulatively."""
        belief, when = self.bonds[a, b]
        fused = cumulative(
            [decode(geometry), discounted(Opinion(belief), max(0.0, 1 - (now - when) / BOND_LIFE))]
        )
        return encode(fused.belief, fused.disbelief)

    def _relations(self, frame: Frame, pairs: Sequence[tuple[str, str]]) -> list[Cue]:
        from ..perception.relations.judge import RELATIONS

        self._judge = judge = self._judge or _judge(None)
        present = [(a, b) for a, b in pairs if a in frame.ids and b in frame.ids]
        judge.see(frame, present)
        handle = self._names.handle
        self._told = {
            (a, b): _steadied(
                to_cue(Topic.RELATION, handle(a), handle(b), 0.0, RELATIONS, opinion), self._told.get((a, b))
            )
            for a, b in pairs
            if (opinion := judge.opinion(a, b)) and opinion.uncertainty < 1
        }
        return list(self._told.values())

    def _gestures(self, named: Mapping[str, str], now: float) -> list[Cue]:
        if self._spotter is None:
            return []
        from ..perception.gestures.vocabulary import ACCUSING, BONDING

        for raw in self._spotter.spot(now):
            seen = raw._replace(a=named.get(raw.a, raw.a), b=raw.b and named.get(raw.b, raw.b))
            if seen.gesture in BONDING and seen.b:
                self.bonds[seen.a, seen.b] = min(max(seen.opinion.beliefs), MAX_BOND), now
            if seen.gesture not in ACCUSING or self._settings.share_accusations:
                self._recent.append(seen)
        self._recent = [seen for seen in self._recent if seen.end > now - GESTURE_LIFE]
        self.bonds = {pair: bond for pair, bond in self.bonds.items() if bond[1] > now - BOND_LIFE}
        handle, classes = self._names.handle, self._spotter.classes
        return [
            to_cue(
                Topic.GESTURE, handle(s.a), handle(s.b) if s.b else None, now - s.start, classes, s.opinion
            )
            for s in self._recent
        ]


def _judge(model: str | None) -> "RelationJudge":
    from ..perception.relations.judge import RelationJudge

    return RelationJudge(model)


def _spotter(model: str | None) -> "Spotter":
    from ..perception.gestures.spotter import Spotter

    return Spotter(model)


def _steadied(cue: Cue, told: Cue | None) -> Cue:
    """Held where it is made, a relation is steady and the same in every view, line and history."""
    if told is None:
        return cue
    (new, doubt), (old, old_doubt) = expectations(cue), expectations(told)
    moved = max(abs(doubt - old_doubt), *(abs(new[name] - old[name]) for name in new))
    return cue if moved >= RELATION_STEP else told


def outline(cues: Iterable[Cue]) -> object:
    """What about these cues is news: each gesture once, and any change in a relation."""
    return sorted(
        (
            sorted((cue.a, cue.b or 0)),
            sorted(cue.beliefs),
            [*cue.beliefs.values()] * (cue.topic is Topic.RELATION),
        )
        for cue in cues
    )


def describe(
    cues: Iterable[Cue], names: Names, when: float, earlier: Sequence[Gesture] = ()
) -> tuple[tuple[Relation, ...], tuple[Gesture, ...]]:
    """Cues in users' terms. A gesture that was described before keeps its record."""
    relations: list[Relation] = []
    gestures: list[Gesture] = []
    for cue in cues:
        chances, uncertainty = expectations(cue)
        chances, uncertainty = {name: round(p, 4) for name, p in chances.items()}, round(uncertainty, 4)
        a, b = names.name(cue.a), "" if cue.b is None else names.name(cue.b)
        likeliest = max(chances, key=chances.__getitem__)
        if cue.topic is Topic.RELATION:
            relations.append(Relation(min(a, b), max(a, b), likeliest, chances, uncertainty))
            continue
        new = Gesture(when - cue.age / 1000, a, b, likeliest, chances[likeliest], uncertainty)
        same = (old for old in earlier if {old.a, old.b} == {a, b} and old.gesture == likeliest)
        gestures.append(next((old for old in same if 1000 * abs(old.t - new.t) < SAME_GESTURE_MS), new))
    return tuple(relations), tuple(gestures)
