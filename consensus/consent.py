"""Nobody stays in a group with someone whom they firmly and lastingly deny."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from math import inf
from typing import Generic, TypeVar

from .messages import Code, Handle
from .rules import Rules

Key = TypeVar("Key", bound=Hashable)

MAX_OBJECTIONS = 16
OBJECTION_LIFE = 10.0
"""An objection outlasts its cause by this long, or the group that it broke up would form again."""


class Lasting(Generic[Key]):
    """Since when each of a changing set of things has held without a break."""

    def __init__(self) -> None:
        self.since: dict[Key, float] = {}

    def hold(self, keys: Iterable[Key], now: float) -> None:
        self.since = {key: self.since.get(key, now) for key in keys}

    def due(self, duration: float) -> float:
        """When the oldest will have lasted this long."""
        return min(self.since.values(), default=inf) + duration


class Consent:
    """A denial is a veto only once its author objects. So a denial that is merely late holds up no merge."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._pressed = Lasting[Handle]()
        self._unwanted = Lasting[Handle]()
        self._objections: dict[Handle, float] = {}
        self.objections: tuple[Handle, ...] = ()

    def review(self, opinions: Mapping[Handle, Code], claims: Collection[Handle], now: float) -> None:
        """`claims` are those whom others would put with this agent, or have."""
        self._pressed.hold(self.denied(opinions, claims), now)
        for who, since in self._pressed.since.items():
            if now >= since + self._rules.object_after:
                self._objections[who] = now + OBJECTION_LIFE
        standing = [who for who in self.denied(opinions, self._objections) if self._objections[who] > now]
        self._objections = {who: self._objections[who] for who in standing}
        self.objections = tuple(sorted(standing)[:MAX_OBJECTIONS])

    def shows(self, opinions: Mapping[Handle, Code], members: Collection[Handle], now: float) -> None:
        self._unwanted.hold(self.denied(opinions, members), now)

    def denied(self, opinions: Mapping[Handle, Code], among: Iterable[Handle]) -> list[Handle]:
        firm = round(100 * self._rules.firm_denial)
        return [who for who in among if opinions.get(who, 0) & 255 >= firm]

    @property
    def leaves_at(self) -> float:
        """When the roster, as it stands, may no longer be shown."""
        return self._unwanted.due(self._rules.leave_after)
