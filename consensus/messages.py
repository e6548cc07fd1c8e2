"""What agents tell each other. Every message is the sender's whole state, so any one repairs any loss.

These types are also the wire's schema (docs/protocol.md). They hold whole numbers only: centimetres,
milliradians, milliseconds and percent. Times travel as ages, since no two clocks agree.
"""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from functools import cached_property, lru_cache
from struct import pack, unpack
from typing import Annotated

from msgspec import Meta, Struct, msgpack, structs

from ..records.limits import MAX_ID_CHARACTERS, MAX_MEMBERS
from .opinion import Opinion

Handle = int
"""Eight bytes that stand for a person's name."""

Code = int
"""An opinion in two bytes: percent belief, then percent disbelief."""

MAX_AGE = 2**48
Percent = Annotated[int, Meta(ge=0, le=100)]
Milliseconds = Annotated[int, Meta(ge=0, le=MAX_AGE)]
Centimetres = Annotated[int, Meta(ge=-(2**48), le=2**48)]
Small = Annotated[int, Meta(ge=-(2**15), lt=2**15)]
Label = Annotated[str, Meta(max_length=MAX_ID_CHARACTERS)]

SIGNATURE_BYTES = 64
NO_AGENT = 0
"""In place of an acknowledgement, for a person without an agent."""
NO_RANK = MAX_MEMBERS

LEANS, AFFIRMS, DENIES = -16, 16, -50
"""Percent belief minus disbelief: enough to keep a pair together, enough to join it, and a clear no."""


def encode(belief: float, disbelief: float) -> Code:
    return round(100 * belief) << 8 | round(100 * disbelief)


def decode(code: Code) -> Opinion:
    belief, disbelief = divmod(code, 256)
    whole = max(100, belief + disbelief)
    return Opinion(belief / whole, disbelief / whole)


def milliseconds(age: float) -> int:
    """An age for the wire. One that is passed on must stay valid, whatever its first author claimed."""
    return min(max(0, round(1000 * age)), MAX_AGE)


def acknowledgement(sequence: int) -> int:
    return 1 + sequence % 0xFFFF


class Gist(Struct, frozen=True):
    """Which side of each threshold an author's opinions are on. When it changes, peers are told at once."""

    leans: frozenset[Handle]
    affirms: frozenset[Handle]

    @classmethod
    def of(cls, opinions: Mapping[Handle, Code]) -> "Gist":
        leans = [person for person, code in opinions.items() if (code >> 8) - (code & 255) > LEANS]
        affirms = [person for person in leans if (opinions[person] >> 8) - (opinions[person] & 255) > AFFIRMS]
        return cls(frozenset(leans), frozenset(affirms))


class Kind(IntEnum):
    HEAD = 0
    MEMBER = 1
    REQUEST = 2
    RESPONSE = 3
    GOODBYE = 4


class Topic(IntEnum):
    RELATION = 0
    GESTURE = 1


class SharedPose(Struct, frozen=True, array_like=True):
    x: Centimetres
    y: Centimetres
    age: Milliseconds = 0
    heading: Small | None = None
    vx: Small | None = None
    vy: Small | None = None
    head_heading: Small | None = None
    height: Small | None = None


class Cue(Struct, frozen=True, array_like=True):
    """A multinomial opinion on a relation or a gesture. Classes without belief may be left out."""

    topic: Topic
    a: Handle
    b: Handle | None
    age: Milliseconds
    classes: Annotated[int, Meta(ge=2, le=1000)]
    beliefs: Annotated[dict[Label, Percent], Meta(min_length=1, max_length=8)]

    def aged(self, seconds: float) -> "Cue":
        return structs.replace(self, age=milliseconds(self.age / 1000 + seconds))


class Roster(Struct, frozen=True, array_like=True):
    """A head's word on who is in its situation, in order of arrival."""

    head: Handle
    sequence: int
    situation: int
    age: Milliseconds
    members: Annotated[tuple[Handle, ...], Meta(min_length=2, max_length=MAX_MEMBERS)]
    acknowledged: tuple[int, ...]
    confidence: Percent = 100
    centre: tuple[Centimetres, Centimetres] | None = None
    cues: tuple[Cue, ...] = ()

    def __post_init__(self) -> None:
        if not len(self.members) == len(self.acknowledged) == len(set(self.members)):
            raise ValueError("a roster lists each member once, with an acknowledgement")
        if self.head not in self.members:
            raise ValueError("a roster lists its head")


_roster_decoder = msgpack.Decoder(Roster)


@lru_cache(maxsize=64)
def read_roster(signed: bytes) -> Roster:
    return _roster_decoder.decode(signed[:-SIGNATURE_BYTES])


class Message(Struct, frozen=True, array_like=True, dict=True):
    """A person's agent's state."""

    kind: Kind
    sequence: int
    head: Handle
    rank: int = NO_RANK
    """The sender's place in the roster of the situation that it carries on."""
    pose: SharedPose | None = None
    signed_roster: bytes = b""
    """The roster that the sender shows, with its head's signature. Empty when alone."""
    roster_held: Milliseconds = 0
    others: tuple[Handle, ...] = ()
    codes: bytes = b""
    """The sender's opinion on itself and each of the roster's members, then each of `others`. 0 is none."""
    objections: tuple[Handle, ...] = ()
    cues: tuple[Cue, ...] = ()
    claim: Label | None = None
    """The provider's track that the sender says it is."""

    @cached_property
    def roster(self) -> Roster | None:
        return read_roster(self.signed_roster) if self.signed_roster else None

    @cached_property
    def opinions(self) -> dict[Handle, Code]:
        people = self.roster.members + self.others if self.roster else self.others
        if len(self.codes) != 2 * len(people):
            raise ValueError("a message has one opinion for each person")
        codes = unpack(f">{len(people)}H", self.codes)
        return {person: code for person, code in zip(people, codes, strict=True) if code}

    @cached_property
    def gist(self) -> Gist:
        return Gist.of(self.opinions)

    @cached_property
    def stance(self) -> tuple[object, ...]:
        """All that a peer would act on at once."""
        shown = self.roster and (self.roster.head, self.roster.situation, self.roster.members)
        return self.gist, self.head, self.kind is Kind.REQUEST, self.objections, shown


def pack_codes(codes: Iterable[Code]) -> bytes:
    listed = list(codes)
    return pack(f">{len(listed)}H", *listed)


class Report(Struct, frozen=True, array_like=True, dict=True):
    """One self-contained part of what a provider sees. A pair that it sees but lists nowhere is apart."""

    sequence: int
    part: Annotated[int, Meta(ge=0, lt=256)] = 0
    parts: Annotated[int, Meta(ge=0, le=256)] = 1
    """How many parts the provider now sends. None at all is its goodbye."""
    people: tuple[Handle, ...] = ()
    poses: tuple[SharedPose | None, ...] = ()
    links: bytes = b""
    """Four bytes a pair: two places in `people`, and an opinion."""
    cues: tuple[Cue, ...] = ()
    placed: bool = True
    """The poses are in the site's frame, and not only in the sensor's own."""
    lasting_ids: bool = True
    """A track's id means the same person after the provider restarts."""

    @cached_property
    def opinions(self) -> dict[Handle, dict[Handle, Code]]:
        links, people = self.links, self.people
        if (
            len(links) % 4
            or len(self.poses) != len(people)
            or max(links[::4] + links[1::4], default=-1) >= len(people)
        ):
            raise ValueError("a report's links and poses refer to its people")
        rows: dict[Handle, dict[Handle, Code]] = {person: {} for person in people}
        for a, b, belief, disbelief in zip(links[::4], links[1::4], links[2::4], links[3::4], strict=True):
            rows[people[a]][people[b]] = rows[people[b]][people[a]] = belief << 8 | disbelief
        return rows
