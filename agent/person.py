"""A person's node: senses, shares its pose, takes part in the agreement, and shows the result."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from math import hypot, inf
from random import Random

from ..consensus.cues import fitting
from ..consensus.messages import Handle, Message, SharedPose
from ..consensus.protocol import Protocol
from ..consensus.rosters import Held
from ..identity.certificate import Role
from ..identity.challenge import Boot
from ..identity.credentials import Identity
from ..perception.groups.classifier import Classifier
from ..records.errors import InputError
from ..records.feed import Observation
from ..records.limits import MAX_PEERS
from ..records.views import View
from ..transport.contract import Place
from .insight import Insight, describe, outline
from .naming import Known
from .node import Node, Outgoing
from .poses import Sample
from .senses import Senses
from .settings import Settings
from .wire import Memo, Packet

log = logging.getLogger(__name__)

POSES_ARRIVE = 0.05
"""After a new pose of its own, a node waits this long for its neighbours' poses of the same moment."""
NEAR_CM = 500
MAX_CUE_BYTES = 150
ALONE_AFTER = 0.1
"""An agent that sees a change a moment before its peers do would otherwise flash as alone."""
NAMES_ARRIVE = 1.0
"""How long a new view waits for missing names before it is shown with handles."""


class PersonNode(Node):
    capacity = MAX_PEERS

    def __init__(
        self,
        identity: Identity,
        settings: Settings,
        random: Random,
        now: float,
        classifier: Classifier | None,
        memo: Memo | None = None,
        protocol: Callable[..., Protocol] = Protocol,
    ) -> None:
        super().__init__(identity, settings, random, now, memo)
        self.protocol = protocol(self.me, settings.rules, self.wire, self.trust, random, now)
        self.protocol.evidence.barred = self.barred
        self.senses = Senses(self.name, settings, classifier)
        self.insight = Insight(settings, self.names)
        self.tag: str | None = None
        """This person's id in the source, or in a provider's tracks."""
        self.changes: deque[View] = deque(maxlen=64)
        """Views not yet taken by whoever drives the node."""
        self._random = random
        self._arriving = b""
        self._datagrams: dict[Handle, bytes] = {}
        self._shares = settings.node.share_pose
        self._own: Sample | None = None
        self._told: Sample | None = None
        self._place: SharedPose | None = None
        self._reach_cm = 100 * settings.node.range
        self._look_at, self._looked = now, -inf
        self._named_by: Handle | None = None
        self._shown: object = ()
        self._unnamed_since = self._alone_at = inf
        self.view = self._alone(now)
        self.changes.append(self.view)

    def use_camera(self) -> None:
        """The source is the device's own camera. Its ids are private, and so is its frame until placed."""
        self.senses.naming.lasting_ids = False
        self._shares = self._shares and self.settings.depth.placed

    def observe(self, seen: Observation, now: float) -> None:
        self.tag = seen.claim or self.tag
        mine = seen.id is None or seen.id == (self.tag or self.name)
        if seen.id == self.name and not mine:
            return
        if mine and not (seen.distance is None and seen.belief is None and seen.disbelief is None):
            raise InputError('A distance or an opinion is about someone else. Give their "id".')
        who = self.name if mine or seen.id is None else seen.id
        self.senses.observe(who, seen, now)
        if mine and self._shares and not self._own:
            self._locate(now)  # until it has a place, everyone is in range
        if seen.joints is not None:
            self.insight.see(who, seen.joints, now)
        if not mine or seen.joints or self.protocol.evidence.peers or self.senses.frame:  # else nobody to see
            self._look(now + POSES_ARRIVE if seen.x is not None else now)
        self._stir(now)

    def receive(self, datagram: bytes, now: float) -> None:
        self._arriving = datagram
        super().receive(datagram, now)

    def tick(self, now: float) -> list[Outgoing]:
        protocol = self.protocol
        self._locate(now)
        if now >= self._look_at or (now >= protocol.pace.due and self._is_due_to_look(now)):
            self._perceive(now)
        if self.wire.hurried or self.names.pending:
            protocol.pace.want(now)
        outgoing: list[Outgoing] = []
        if message := protocol.advance(now):
            self._told = self._own
            outgoing = self._send(message, self.places, now)
        while protocol.relay.due:
            if datagram := self._datagrams.pop(protocol.relay.due.pop(), None):
                outgoing.append(Outgoing(datagram, self.places))
        self._show(protocol.shown, now)
        if self.wire.hurried or self.names.pending:
            protocol.pace.want(now + self.settings.node.reaction)
        self.deadline = min(protocol.deadline, self._look_at, self._alone_at)
        return outgoing

    def leave(self, now: float) -> list[Outgoing]:
        return self._send(self.protocol.goodbye(), self.places, now)

    @property
    def places(self) -> Sequence[Place]:
        return [(self._place.x / 100, self._place.y / 100)] if self._place else []

    def forget(self, author: Handle) -> None:
        self.protocol.forget(author)

    # Hearing

    def _in_range(self, author: Handle, message: Message) -> bool:
        return author in self.protocol.evidence.peers or self._gap_cm(message.pose) <= self._reach_cm

    def _gap_cm(self, pose: SharedPose | None) -> float:
        return hypot(pose.x - self._place.x, pose.y - self._place.y) if pose and self._place else 0.0

    def _speaks_for(self, person: Handle) -> bool:
        return person == self.me or person in self.protocol.proposal

    def _booted(self, boot: Boot) -> None:
        super()._booted(boot)
        if boot.author == self._named_by and boot.certificate.role is Role.PROVIDER and self.tag:
            log.warning(
                "The camera restarted, so track %r may be someone else now. Claim a track again.", self.tag
            )
            self.tag = self._named_by = None

    def _hear(self, author: Handle, packet: Packet, now: float) -> None:
        protocol = self.protocol
        if (message := packet.message) and (not packet.handshake or self._in_range(author, message)):
            earlier = protocol.evidence.peers.get(author)
            if self._is_news(message.pose, earlier.message.pose if earlier else None):
                self._look(now + self.settings.node.reaction)
            protocol.receive(author, message, now)
            self._datagrams[author] = self._arriving
        elif report := packet.report:
            protocol.receive_report(author, report, now)
            if not report.lasting_ids and self.me in report.people:
                self._named_by = author
        if protocol.stirred or protocol.relay.due or (message and message.roster and message.roster.cues):
            self._stir(now)

    def _is_news(self, pose: SharedPose | None, earlier: SharedPose | None) -> bool:
        """Whether a neighbour moved enough to look again before the next heartbeat."""
        if pose is None or earlier is None:
            return pose is not earlier
        if (
            abs(pose.x - earlier.x) + abs(pose.y - earlier.y) < 20
            and abs((pose.heading or 0) - (earlier.heading or 0)) < 350
        ):
            return False
        return min(self._gap_cm(pose), self._gap_cm(earlier)) < NEAR_CM

    # Sensing

    def _look(self, when: float) -> None:
        if when < self._look_at:
            self._look_at = min(self._look_at, max(when, self._looked + self.settings.node.perceive_gap))
            self.deadline = min(self.deadline, self._look_at)

    def _is_due_to_look(self, now: float) -> bool:
        """With no news, a node looks once a heartbeat, just before it speaks."""
        return self._look_at == inf and now >= self._looked + 0.7 * self.settings.rules.heartbeat

    def _locate(self, now: float) -> None:
        node, protocol = self.settings.node, self.protocol
        sensed = self.senses.own_pose(now)
        own, told = sensed if self._shares else None, self._told
        if own is not self._own and (
            not (own and told) or own.surprises(told, node.pose_error, node.pose_turn)
        ):
            protocol.pace.want(now)
        self._own = own
        self._place = protocol.pose = own and own.shared(now)
        # An id from a private sensor means nothing to anyone else.
        protocol.claim = self.tag if self._shares and self.senses.naming.lasting_ids else None

    def _perceive(self, now: float) -> None:
        self._looked, self._look_at = now, inf
        self._keep_nearest()
        names, evidence = self.names, self.protocol.evidence
        peers = {
            names.name(who): Known(pose and Sample.heard(pose, peer.heard), peer.message.claim)
            for who, peer in evidence.peers.items()
            for pose in [peer.message.pose]
            if self._place
        }
        opinions = {names.handle(name): code for name, code in self.senses.opinions(peers, now).items()}
        shown, frame = self.view.members, self.senses.frame
        cues = self.insight.cues(
            frame, [(shown[0], shown[1])] if len(shown) == 2 else [], self.senses.named, now
        )
        self.protocol.cues = fitting((cue for cue in cues if self.me in (cue.a, cue.b)), MAX_CUE_BYTES)
        for a, b in self.insight.bonds:
            if self.name in (a, b):
                other = names.handle(b if a == self.name else a)
                opinions[other] = self.insight.bonded(a, b, opinions.get(other, 0), now)
        if self.insight.watching(now):
            self._look(now)
        self.protocol.opine(opinions)

    def _keep_nearest(self) -> None:
        """Let go of peers who have walked away. In a crowd, shrink the range until the table has room."""
        peers, full = self.protocol.evidence.peers, 100 * self.settings.node.range
        gaps = {who: self._gap_cm(peer.message.pose) for who, peer in peers.items()}
        self._datagrams = {who: each for who, each in self._datagrams.items() if who in peers}
        crowded = len(gaps) > 0.9 * MAX_PEERS
        if crowded:
            self._reach_cm = sorted(gaps.values())[int(0.75 * MAX_PEERS)]
        elif len(gaps) < 0.7 * MAX_PEERS:
            self._reach_cm = min(full, 1.05 * self._reach_cm + 1)
        for who, gap in gaps.items():
            if gap > self._reach_cm * (1.0 if crowded else 1.1) and who not in self.protocol.proposal:
                self.protocol.forget(who)

    # Showing

    def _show(self, held: Held | None, now: float) -> None:
        roster = held and held.roster
        shown = roster and (roster.head, roster.situation, roster.members, outline(roster.cues))
        self._alone_at = inf if roster or not self._shown else min(self._alone_at, now + ALONE_AFTER)
        if shown == (self._shown or None) or now < self._alone_at < inf:
            return
        self._alone_at = inf
        if roster and None in [self.names.known(who) for who in roster.members]:
            self._unnamed_since = min(self._unnamed_since, now)
            if now < self._unnamed_since + NAMES_ARRIVE:
                return
        else:
            self._shown, self._unnamed_since = shown, inf
        view = self._together(held, now) if held else self._alone(now)
        if self._unnamed_since == inf or view.members != self.view.members:
            self.view = view
            self.changes.append(view)

    def _alone(self, now: float) -> View:
        centre = self.places[0] if self._place else None
        return View(
            now, self.name, (self.name,), self.name, f"{self._random.getrandbits(48):012x}", now, centre, 1.0
        )

    def _together(self, held: Held, now: float) -> View:
        roster, situation = held.roster, f"{held.roster.situation:012x}"
        relations, gestures = describe(roster.cues, self.names, held.issued, self.view.gestures)
        return View(
            t=now,
            id=self.name,
            members=tuple(sorted(map(self.names.name, roster.members))),
            head=self.names.name(roster.head),
            situation=situation,
            since=self.view.since if situation == self.view.situation else held.since,
            centre=roster.centre and (roster.centre[0] / 100, roster.centre[1] / 100),
            confidence=roster.confidence / 100,
            relations=relations,
            gestures=gestures,
        )
