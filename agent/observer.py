"""An observer's node: listens to the whole site, and says nothing but handshakes and questions."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from random import Random

from msgspec.structs import replace

from ..consensus.census import Census, Found
from ..consensus.conduct import Conduct
from ..consensus.cues import fuse_cues
from ..consensus.grouping import Lineage
from ..consensus.messages import Handle, SharedPose, decode
from ..identity.certificate import Role
from ..identity.credentials import Identity
from ..records.limits import MAX_FRAME_PEOPLE
from ..records.picture import Health, Link, Person, Picture, Situation, Testimony
from .insight import describe
from .node import Node, Outgoing
from .settings import Settings
from .wire import Memo, Packet

ASK_GAP = 0.25
HEALTH_MEMORY = 120.0
"""How long a device that fell silent stays in the picture."""


@dataclass(slots=True)
class _Reception:
    role: Role
    sequence: int
    heard: float
    received: float = 1.0
    lost: float = 0.0


class ObserverNode(Node):
    capacity = MAX_FRAME_PEOPLE

    def __init__(
        self, identity: Identity, settings: Settings, random: Random, now: float, memo: Memo | None = None
    ) -> None:
        super().__init__(identity, settings, random, now, memo)
        self._census = Census(settings.rules, self.capacity)
        self._census.evidence.barred = self.barred
        self._conduct = Conduct(self._census.evidence, self.trust, now)
        self._reception: dict[Handle, _Reception] = {}
        self._lineage = Lineage()
        self._run = f"{random.getrandbits(24):06x}"
        self._last: dict[str, Situation] = {}

    def tick(self, now: float) -> list[Outgoing]:
        outgoing = self._send(None, [], now)
        self.deadline = now + (self.settings.node.reaction if self.wire.gate.waiting else ASK_GAP)
        return outgoing

    def forget(self, author: Handle) -> None:
        self._census.evidence.forget(author)
        self._reception.pop(author, None)

    def _hear(self, author: Handle, packet: Packet, now: float) -> None:
        if packet.message:
            self._census.receive(author, packet.message, now)
            self._count(author, Role.PERSON, packet.message.sequence, now)
        elif packet.report:
            self._census.evidence.hear_report(author, packet.report, now)
            self._count(author, Role.PROVIDER, packet.report.sequence, now)

    def _count(self, author: Handle, role: Role, sequence: int, now: float) -> None:
        link = self._reception.setdefault(author, _Reception(role, sequence, now))
        if sequence > link.sequence:
            link.received, link.lost = (
                0.98 * link.received + 1,
                0.98 * link.lost + sequence - link.sequence - 1,
            )
            link.sequence, link.heard = sequence, now

    def situations(self, now: float) -> tuple[Situation, ...]:
        self._reception = {
            who: link for who, link in self._reception.items() if link.heard > now - HEALTH_MEMORY
        }
        named = (replace(each, members=self._named(each.members)) for each in self._census.situations(now))
        found, poses = [each for each in named if len(each.members) > 1], self._census.evidence.poses()
        members = [tuple(sorted(map(self.names.name, each.members))) for each in found]
        self._lineage.follow(names for names, each in zip(members, found, strict=True) if not each.roster)
        situations = [
            self._situation(each, names, poses, now) for each, names in zip(found, members, strict=True)
        ]
        self._last = {}
        for each in situations:  # the larger first: for a moment after a split both parts may have its id
            number = f"{each.id}-{self.names.handle(each.members[0]):x}" if each.id in self._last else each.id
            self._last[number] = replace(each, id=number)
        return tuple(sorted(self._last.values(), key=lambda situation: (situation.since, situation.id)))

    def _named(self, people: Iterable[Handle]) -> tuple[Handle, ...]:
        """Nobody is shown until their name has arrived: in a history, `forget` could not find a handle."""
        return tuple(who for who in people if self.names.known(who))

    def _situation(
        self, found: Found, members: tuple[str, ...], poses: dict[Handle, SharedPose], now: float
    ) -> Situation:
        roster, names, peers = found.roster, self.names, self._census.evidence.peers
        number = (
            f"{roster.situation:012x}" if roster else f"{self._run}{self._lineage.number_of[members[0]]:06x}"
        )
        last = self._last.get(number)
        places = [poses[who] for who in found.members if who in poses]
        cues = (cue for cue in found.cues if names.known(cue.a) and (cue.b is None or names.known(cue.b)))
        relations, gestures = describe(cues, names, now, last.gestures if last else ())
        shows = {who: peers[who].message.roster for who in (roster.members if roster else ()) if who in peers}
        return Situation(
            id=number,
            members=members,
            head=names.name(roster.head) if roster else None,
            since=last.since if last else found.since,
            centre=(
                sum(p.x for p in places) / len(places) / 100,
                sum(p.y for p in places) / len(places) / 100,
            )
            if places
            else None,
            confidence=round(max(0.0, found.confidence), 2),
            relations=relations,
            gestures=gestures,
            dissenters=tuple(
                names.name(who)
                for who, shown in shows.items()
                if not (shown and roster and shown.members == roster.members)
            ),
        )

    def picture(self, now: float) -> Picture:
        situations = self.situations(now)
        evidence, name, handle = self._census.evidence, self.names.name, self.names.handle
        self._conduct.review({who: peer.message.gist.affirms for who, peer in evidence.peers.items()}, now)
        poses, score = evidence.poses(), evidence.scorer(now)
        groups = [sorted(map(handle, situation.members)) for situation in situations]
        everyone = {*self._named(evidence.peers.keys() | poses.keys())}.union(*groups)
        pairs = {pair for group in groups for pair in combinations(group, 2)}
        pairs |= {
            (min(a, b), max(a, b))
            for a, peer in evidence.peers.items()
            for b in peer.message.gist.leans & everyone
        }
        shown = [gesture for situation in situations for gesture in situation.gestures]
        _, gestures = describe(fuse_cues(evidence, everyone & poses.keys(), (), now), self.names, now, shown)
        return Picture(
            t=now,
            situations=situations,
            people=tuple(
                _person(name(who), who in evidence.peers, poses.get(who)) for who in sorted(everyone)
            ),
            links=tuple(
                Link(name(a), name(b), round(max(0.0, score(a, b) or 0.0), 2)) for a, b in sorted(pairs)
            ),
            devices=tuple(
                Health(
                    id=name(who),
                    role=link.role,
                    last_heard=link.heard,
                    loss=round(link.lost / (link.lost + link.received), 2),
                    live=who in evidence.peers or who in evidence.reports,
                    clone=name(who) in self.wire.clones,
                )
                for who, link in self._reception.items()
            ),
            gestures=tuple(gesture for gesture in gestures if gesture not in shown),
        )

    def explain(self, a: str, b: str) -> list[Testimony]:
        """Whose opinions put two people together or apart."""
        evidence, pair = self._census.evidence, {self.names.handle(a), self.names.handle(b)}
        return [
            Testimony(
                author=self.names.name(author),
                role=Role.PERSON if author in pair else Role.PROVIDER,
                belief=decode(code).belief,
                disbelief=decode(code).disbelief,
                weight=evidence.trust.get(author, 1.0)
                * (1.0 if author in pair else evidence.rules.provider_weight),
                objects=not pair.isdisjoint(evidence.objections.get(author, ())),
            )
            for author, code in evidence.opinions_on(min(pair), max(pair)).items()
        ]


def _person(name: str, has_agent: bool, pose: SharedPose | None) -> Person:
    if pose is None:
        return Person(name, has_agent)
    return Person(
        name, has_agent, pose.x / 100, pose.y / 100, None if pose.heading is None else pose.heading / 1000
    )
