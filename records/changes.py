"""What is new from one picture of a site to the next, as `watch --json` prints it."""

import json
from typing import Literal

import msgspec
from msgspec import Struct

from .picture import Picture, Situation
from .views import Gesture, Relation

Event = Literal["start", "change", "end"]


class Change(Struct, frozen=True):
    """A situation as it is from `t` on. One that ends has no members left."""

    t: float
    event: Event
    situation: str
    members: tuple[str, ...]
    head: str | None
    agreed: bool
    since: float
    centre: tuple[float, float] | None = None
    confidence: float | None = None
    relations: tuple[Relation, ...] = ()
    gestures: tuple[Gesture, ...] = ()

    def line(self) -> str:
        """One line of JSON in printable ASCII, without its end."""
        return json.dumps(msgspec.to_builtins(self), separators=(",", ":"))


class Changes:
    """A new member, head, relation or gesture is a change. A drifting centre or confidence is not."""

    def __init__(self) -> None:
        self._last: dict[str, Situation] = {}

    def see(self, picture: Picture) -> list[Change]:
        """Ends come first, so that a reader who applies them in order frees people before placing them."""
        before, self._last = self._last, {each.id: each for each in picture.situations}
        ends = [
            Change(picture.t, "end", old.id, (), None, old.agreed, old.since)
            for old in before.values()
            if old.id not in self._last
        ]
        return ends + [
            _change(picture.t, "change" if each.id in before else "start", each)
            for each in picture.situations
            if each.id not in before or outline(each) != outline(before[each.id])
        ]


def outline(situation: Situation) -> object:
    relations = {(each.a, each.b, each.relation) for each in situation.relations}
    return situation.members, situation.head, relations, {(g.a, g.b, g.gesture) for g in situation.gestures}


def _change(t: float, event: Event, new: Situation) -> Change:
    centre = new.centre and (round(new.centre[0], 2), round(new.centre[1], 2))
    state = new.members, new.head, new.agreed, new.since, centre, new.confidence, new.relations, new.gestures
    return Change(t, event, new.id, *state)
