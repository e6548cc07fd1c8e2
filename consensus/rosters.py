"""What a head puts on its roster, beyond who is in it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from .evidence import Evidence, Scores
from .messages import NO_RANK, Handle, Roster, SharedPose


class Notary(Protocol):
    """Signs and checks rosters. To the agreement a signature is opaque bytes."""

    def sign_roster(self, body: bytes) -> bytes: ...

    def check_roster(self, head: Handle, signed: bytes) -> bool: ...


@dataclass(frozen=True, slots=True)
class Held:
    """A roster, and when it was signed by this agent's clock."""

    roster: Roster
    signed: bytes
    issued: float

    @property
    def since(self) -> float:
        return self.issued - self.roster.age / 1000


def predecessor(
    members: Sequence[Handle], own: Held | None, evidence: Evidence, notary: Notary
) -> Held | None:
    """The situation whose id and start these members keep. After a merge it is the larger part's."""
    known = {own.roster.situation: own} if own else {}
    peers = [evidence.peers[who] for who in members if who in evidence.peers]
    shown = [
        (roster, peer) for peer in peers if peer.message.rank != NO_RANK and (roster := peer.message.roster)
    ]
    for roster, peer in shown:
        if roster.situation not in known:
            # A head that restarted cannot check its earlier boot's roster, so most members' word will do too.
            showing = sum(other.situation == roster.situation for other, _ in shown)
            if 2 * showing > len(peers) or notary.check_roster(roster.head, peer.message.signed_roster):
                known[roster.situation] = Held(roster, b"", peer.heard - peer.message.roster_held / 1000)
    for who, peer in evidence.peers.items() if known else ():
        # On a lossy network both parts of a split may think themselves the larger. One then gives the id up.
        theirs = peer.message.roster
        if theirs and theirs.head == who == peer.message.head and theirs.situation in known:
            larger = (-len(theirs.members), min(theirs.members)) < (-len(members), min(members))
            if larger and {*theirs.members}.isdisjoint(members):
                del known[theirs.situation]
    return min(
        known.values(), key=lambda held: (-len({*held.roster.members} & {*members}), held.since), default=None
    )


def confidence(members: Sequence[Handle], scores: Scores) -> int:
    """The mean score of the members' pairs, in percent."""
    inside = set(members)
    inner = [max(0.0, score) for a, b, score in scores if a in inside and b in inside]
    return round(100 * sum(inner) / len(inner)) if inner else 50


def centre(members: Iterable[Handle], poses: Mapping[Handle, SharedPose]) -> tuple[int, int] | None:
    known = [poses[who] for who in members if who in poses]
    return (sum(p.x for p in known) // len(known), sum(p.y for p in known) // len(known)) if known else None
