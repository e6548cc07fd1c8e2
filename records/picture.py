"""The whole site at one moment, as an observer sees it."""

from msgspec import Struct

from .views import Gesture, Relation


class Situation(Struct, frozen=True):
    """Two or more people who are together. `members` is sorted."""

    id: str
    members: tuple[str, ...]
    head: str | None
    """None when nobody in it has an agent. Then it rests on providers alone, and is not agreed."""
    since: float
    centre: tuple[float, float] | None = None
    confidence: float = 1.0
    relations: tuple[Relation, ...] = ()
    gestures: tuple[Gesture, ...] = ()
    dissenters: tuple[str, ...] = ()
    """Agents on the head's roster who show something else."""

    @property
    def agreed(self) -> bool:
        return self.head is not None


class Person(Struct, frozen=True):
    id: str
    has_agent: bool
    x: float | None = None
    y: float | None = None
    heading: float | None = None


class Link(Struct, frozen=True):
    """The fused probability that a pair is together."""

    a: str
    b: str
    score: float


class Health(Struct, frozen=True):
    """How well the observer hears one device."""

    id: str
    role: str
    last_heard: float
    loss: float
    live: bool = True
    """Its last message still counts."""
    clone: bool = False
    """This identity runs twice."""


class Testimony(Struct, frozen=True):
    """One author's opinion on a pair, and how much it counts."""

    author: str
    role: str
    belief: float
    disbelief: float
    weight: float
    objects: bool = False
    """The author has vetoed the pair."""


class Picture(Struct, frozen=True):
    t: float
    situations: tuple[Situation, ...] = ()
    people: tuple[Person, ...] = ()
    links: tuple[Link, ...] = ()
    """The pairs within situations, and any others that someone leans towards."""
    devices: tuple[Health, ...] = ()
    gestures: tuple[Gesture, ...] = ()
    """Recent gestures that belong to no situation."""
