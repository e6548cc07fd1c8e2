"""A provider's node: a fixed sensor that reports on everyone it sees, and never joins a group."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from math import inf
from random import Random

from msgspec.structs import replace

from ..consensus.cues import fitting
from ..consensus.evidence import APART_CODE, Evidence
from ..consensus.grouping import Grouper
from ..consensus.messages import AFFIRMS, LEANS, Code, Cue, Handle, Report, encode
from ..consensus.timing import Pace
from ..identity.credentials import Identity
from ..perception.groups.classifier import Classifier
from ..records.errors import InputError
from ..records.feed import Observation
from ..records.limits import MAX_FRAME_PEOPLE
from ..transport.contract import Place
from .insight import Insight
from .naming import Known, Naming
from .node import Node, Outgoing
from .placement import Paths, Placement
from .poses import Sample, Sensed, frame_of
from .settings import Settings
from .wire import Memo, Packet

log = logging.getLogger(__name__)

Links = dict[tuple[str, str], Code]

MAX_PARTS = 256
PART_BYTES = 1_000
PERSON_BYTES = 26
LINK_BYTES = 4
CUE_BYTES = 230
WORTH_LISTING = -70
"""Percent belief minus disbelief. A pair below this says no more than one that is left out."""


class ProviderNode(Node):
    capacity = MAX_FRAME_PEOPLE

    def __init__(
        self,
        identity: Identity,
        settings: Settings,
        random: Random,
        now: float,
        classifier: Classifier,
        memo: Memo | None = None,
    ) -> None:
        super().__init__(identity, settings, random, now, memo)
        self._classifier = classifier
        self._sensed = Sensed(settings.node.observation_life)
        self._heard = Evidence(settings.rules, self.capacity)
        self._insight = Insight(settings, self.names)
        self._grouper = Grouper(settings.rules)
        self._pace = Pace(settings.rules, now)
        self._sequence = 0
        self._look_at, self._looked = now, -inf
        self._links: Links = {}
        self._cues: list[Cue] = []
        self._gist: object = None
        self._paths: Paths | None = None
        self.placement: Placement | None = None
        self.naming = Naming(self.name)
        self._claims_from = now + settings.rules.min_lease * settings.rules.heartbeat
        """Until agents have heard of this start, their claims may be on the tracks of an earlier one."""
        self.people: dict[str, Sample] = {}

    def use_camera(self) -> None:
        """The source is a depth camera: its ids count from 1 at each start, and it may not know its place."""
        self.naming.lasting_ids = False
        if not self.settings.depth.placed:
            self._paths = Paths()
            log.info(
                "The camera's place is not set, so tracks are named only by --tag until an agent that shares "
                "its pose walks a curve through the view. Or --set camera_x, camera_y and camera_heading."
            )

    def observe(self, seen: Observation, now: float) -> None:
        if seen.id is None or not (seen.x is not None or seen.withdrawn or seen.joints):
            raise InputError(
                'A provider has no pose or opinion of its own. Give each person\'s "id", x and y.'
            )
        if seen.x is not None or seen.withdrawn:
            self._sensed.note(seen.id, seen, now)
        if seen.joints:
            self._insight.see(seen.id, seen.joints, now)
        self._look_soon(now)

    def tick(self, now: float) -> list[Outgoing]:
        if now >= self._look_at:
            self._perceive(now)
        outgoing: list[Outgoing] = []
        if now >= self._pace.due:
            self._pace.sent(now)
            self._sequence += 1
            for report in self._reports(now):
                places = [(pose.x / 100, pose.y / 100) for pose in report.poses if pose and report.placed]
                outgoing += self._send(report, places, now)
        else:
            outgoing = self._send(None, [], now) if self.wire.hurried or self.names.pending else []
        self.deadline = min(self._pace.due, self._look_at)
        if self.wire.hurried or self.names.pending:
            self._stir(now)
        return outgoing

    def leave(self, now: float) -> list[Outgoing]:
        return self._send(Report(self._sequence + 1, parts=0), self.places or [], now)

    @property
    def places(self) -> Sequence[Place] | None:
        return None if self._paths else [(pose.x, pose.y) for pose in self.people.values()]

    def forget(self, author: Handle) -> None:
        self._heard.forget(author)

    def _hear(self, author: Handle, packet: Packet, now: float) -> None:
        if packet.message:
            self._heard.hear(author, packet.message, now)
        elif packet.report:
            self._heard.hear_report(author, packet.report, now)

    def _speaks_for(self, person: Handle) -> bool:
        return person == self.me or any(self.names.handle(name) == person for name in self.people)

    def _look_soon(self, now: float) -> None:
        node = self.settings.node
        self._look_at = min(self._look_at, max(now + node.reaction, self._looked + node.perceive_gap))
        self.deadline = min(self.deadline, self._look_at)

    def _perceive(self, now: float) -> None:
        self._looked, self._look_at = now, now + self.settings.rules.heartbeat
        self._heard.expire(now)
        tracks, known = self._sensed.current(now), self._known()
        if self._paths:
            self._find_place(self._paths, tracks, known, now)
        if self._paths:  # poses in two frames cannot be compared
            known = {name: Known(None, each.claim) for name, each in known.items() if each.is_agent}
        elif self.placement:
            tracks = {track: self.placement.apply(pose) for track, pose in tracks.items()}
        if now < self._claims_from and not self.naming.lasting_ids:
            known = {name: replace(each, claim=None) for name, each in known.items()}
        named = self.naming.name(tracks, known, now)
        people = {named[track]: pose for track, pose in tracks.items()}
        self.names.offer(map(self.names.handle, people.keys() - self.people.keys() - known.keys()))
        self.people = people

        frame = frame_of(people, now)
        judged = self._classifier.judge(frame)
        names = dict(enumerate(judged.people))
        columns = (column.tolist() for column in (judged.a, judged.b, judged.belief, judged.disbelief))
        self._links = {
            _pair(names[a], names[b]): encode(belief, disbelief)
            for a, b, belief, disbelief in zip(*columns, strict=True)
            if 100 * (belief - disbelief) > WORTH_LISTING
        }
        groups = self._grouper.update(judged).values() if self.settings.node.share_relations else ()
        self._cues = self._insight.cues(
            frame, [_pair(*group) for group in groups if len(group) == 2], named, now
        )
        for a, b in self._insight.bonds:
            if a in people and b in people:
                self._links[_pair(a, b)] = self._insight.bonded(
                    a, b, self._links.get(_pair(a, b), APART_CODE), now
                )
        if self._insight.watching(now):
            self._look_soon(now)

        leanings = {pair: (code >> 8) - (code & 255) for pair, code in self._links.items()}
        gist = (
            set(people),
            {pair: lean > AFFIRMS for pair, lean in leanings.items() if lean > LEANS},
            len(self._cues),
        )
        if gist != self._gist:
            self._gist = gist
            self._pace.changed(now, self._heard.lease.lossy)

    def _known(self) -> dict[str, Known]:
        """Those whom others name. Of two providers, the lower handle names a person without an agent."""
        known: dict[str, Known] = {}
        for provider, parts in self._heard.reports.items():
            for report, heard in parts.values():
                for who, pose in zip(report.people, report.poses, strict=True):
                    theirs = provider < self.me or who in self._heard.peers
                    if theirs and pose and report.placed and (name := self.names.known(who)):
                        known[name] = Known(Sample.heard(pose, heard), is_agent=False)
        for who, peer in self._heard.peers.items():
            name, pose = self.names.name(who), peer.message.pose
            elsewhere = known[name].pose if name in known else None
            known[name] = Known(Sample.heard(pose, peer.heard) if pose else elsewhere, peer.message.claim)
        return known

    def _find_place(
        self, paths: Paths, tracks: Mapping[str, Sample], known: Mapping[str, Known], now: float
    ) -> None:
        walkers = {name: each.pose for name, each in known.items() if each.pose and each.is_agent}
        if found := paths.place(tracks, walkers, now):
            self.placement, self._paths = found, None
            log.info(
                "The camera found its place. To keep it: --set camera_x=%.2f --set camera_y=%.2f "
                "--set camera_heading=%.3f",
                *(found.x, found.y, found.heading),
            )

    def _reports(self, now: float) -> Iterator[Report]:
        parts = _packed(self.people, self._links)[:MAX_PARTS]
        for index, (places, links) in enumerate(parts):
            people = tuple(map(self.names.handle, places))
            poses = (self.people[name] for name in places)
            cues = (
                cue.aged(now - self._looked)
                for cue in self._cues
                if cue.a in people or not (index or self.people)
            )
            yield Report(
                sequence=self._sequence,
                part=index,
                parts=len(parts),
                people=people,
                poses=tuple(Sample(pose.t, pose.x, pose.y, pose.heading).shared(now) for pose in poses),
                links=bytes(links),
                cues=fitting(cues, CUE_BYTES),
                placed=self._paths is None,
                lasting_ids=self.naming.lasting_ids,
            )


def _pair(a: str, b: str) -> tuple[str, str]:
    return (a, b) if a < b else (b, a)


def _packed(people: Mapping[str, Sample], links: Links) -> list[tuple[dict[str, int], bytearray]]:
    """Split people and their pairs into self-contained parts, neighbours together."""
    near: dict[str, list[tuple[str, Code]]] = {}
    for (a, b), code in links.items():
        near.setdefault(a, []).append((b, code))
    parts: list[tuple[dict[str, int], bytearray]] = [({}, bytearray())]

    def room_for(*names: str) -> tuple[list[int], bytearray]:
        places, packed = parts[-1]
        if PERSON_BYTES * len(places.keys() | names) + len(packed) + LINK_BYTES > PART_BYTES:
            parts.append(({}, bytearray()))
        places, packed = parts[-1]
        return [places.setdefault(name, len(places)) for name in names], packed

    for a in sorted(people, key=lambda name: (people[name].x // 5, people[name].y)):
        room_for(a)
        for b, code in near.get(a, ()):
            indices, packed = room_for(a, b)
            packed.extend((*indices, code >> 8, code & 255))
    return parts
