"""One real node for each person, in one process, on virtual time. The same seed gives the same run."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from math import inf
from random import Random
from typing import Any

from msgspec.structs import replace

from ..agent.observer import ObserverNode
from ..agent.person import PersonNode
from ..agent.provider import ProviderNode
from ..agent.wire import Memo
from ..consensus.protocol import Protocol
from ..identity.certificate import Role
from ..identity.credentials import Identity
from ..identity.site import Site
from ..perception.groups.classifier import make_classifier
from ..records.feed import Observation
from ..records.groups import Groups
from ..records.layout import Layout
from ..records.pose import Frame
from ..records.table import Source
from ..records.tracks import Tracks
from ..records.views import View
from .experiment import Cast, Experiment, Feeds, within
from .faults import Network
from .liars import cast_liars, lying
from .run import Run

log = logging.getLogger(__name__)

RADIO_REACH = 1.25
"""A packet reaches those within this many times the agents' range. They would drop it further out."""
MAX_MEMO = 4_096


@dataclass(slots=True)
class Device:
    node: PersonNode | ProviderNode | ObserverNode
    started: float
    rate: float
    """How fast its clock runs. Each clock starts at 0."""
    waking: float = inf

    def clock(self, now: float) -> float:
        return (now - self.started) * self.rate

    def true(self, moment: float) -> float:
        return self.started + moment / self.rate


class Simulation:
    def __init__(self, cast: Cast, after_step: Callable[["Simulation", Device], None] | None = None) -> None:
        self.cast, self._after_step = cast, after_step
        self._random = Random(f"simulation {cast.experiment.seed}")
        self._site = Site.new(random=self._random.randbytes)
        self.identities: dict[str, Identity] = {}
        self.enroll(cast.observer, Role.OBSERVER)
        for name in (*cast.carriers, *cast.providers):
            self.enroll(name, Role.PROVIDER if name in cast.providers else Role.PERSON)
        self.network = Network(cast.experiment, Random(f"network {cast.experiment.seed}"))
        self.liars = cast_liars(cast.carriers, cast.experiment)
        self.now = cast.start
        self.devices: dict[str, Device] = {}
        self.views: list[View] = []
        self.watched: list[dict[str, Collection[str]]] = []
        self.packets = self.bytes = 0
        self._agent_seconds = 0.0
        self.memo: Memo = {}
        self._queue: list[tuple[float, int, Callable[..., None], tuple[Any, ...]]] = []
        self._order = count()
        self._present: set[str] = set()
        self._near: dict[str, list[str]] = {}
        self._unplaced: list[str] = []
        self._last_feeds: Feeds = {}
        for name in (cast.observer, *cast.providers):
            self.boot(name)
        self._plan_partition()

    def run(self, progress: Callable[[Iterable[Any]], Iterable[Any]] = iter) -> Run:
        try:
            for index, (frame, feeds) in enumerate(progress(self.cast.feeds())):
                if index:
                    self._watch(frame.t)
                self.play(frame, feeds)
            self._watch(self.cast.end)
        except KeyboardInterrupt:
            log.warning("Interrupted. The run is kept up to t = %.1f.", self.now)
        running = sum(
            self.now - device.started for name, device in self.devices.items() if name != self.cast.observer
        )
        return Run.of(
            self.cast,
            self.views,
            self.watched,
            packets=self.packets,
            size=self.bytes,
            agent_seconds=self._agent_seconds + running,
            liars=sorted(self.liars),
        )

    def play(self, frame: Frame, feeds: Feeds) -> None:
        """Start and stop agents as people come and go, and feed each its part of the frame."""
        cast = self.cast
        for name in sorted(name for name in self._present if cast.last[name] < frame.t):
            self._present.remove(name)
            self.stop(name, goodbye=True)
        for name in feeds:
            if name not in self._present and name not in cast.providers:
                self._present.add(name)
                self.boot(name)
        self._near = within(frame, RADIO_REACH * cast.settings.node.range)
        self._unplaced = [*cast.providers, *sorted(self._present - self._near.keys())]
        self._last_feeds = feeds
        for name, observations in feeds.items():
            self.feed(name, observations)

    def run_until(self, end: float) -> None:
        queue = self._queue
        while queue and queue[0][0] < end:
            self.now, _, action, arguments = heappop(queue)
            action(*arguments)
        self.now = end

    def at(self, when: float, action: Callable[..., None], *arguments: Any) -> None:
        heappush(self._queue, (when, next(self._order), action, arguments))

    def enroll(self, name: str, role: Role = Role.PERSON) -> None:
        self.identities[name] = self._site.certify(name, role, self._random.randbytes)

    def boot(self, name: str) -> None:
        cast, experiment, identity = self.cast, self.cast.experiment, self.identities[name]
        settings, random = cast.settings, Random(self._random.getrandbits(64))
        if name == cast.observer:
            node = ObserverNode(identity, settings, random, 0.0, self.memo)
        elif name in cast.providers:
            node = ProviderNode(identity, settings, random, 0.0, make_classifier(settings.groups), self.memo)
        else:
            protocol = _protocol(experiment.protocol)
            protocol = lying(protocol, self.liars[name]) if name in self.liars else protocol
            classifier = make_classifier(settings.groups) if settings.node.from_poses else None
            node = PersonNode(identity, settings, random, 0.0, classifier, self.memo, protocol)
        self.devices[name] = device = Device(node, self.now, 1 + random.uniform(-1, 1) * experiment.drift)
        self._collect(device)
        # No two real devices start in the same instant.
        node.deadline = random.uniform(0, settings.node.reaction)
        self._schedule(device)
        if experiment.crashes and name != cast.observer:
            self.at(self.now + random.expovariate(experiment.crashes / 60), self._crash, device)

    def stop(self, name: str, *, goodbye: bool) -> None:
        if device := self.devices.pop(name, None):
            self._agent_seconds += self.now - device.started
            for each in device.node.leave(device.clock(self.now)) if goodbye else ():
                self._broadcast(name, each.datagram)
            device.waking = -inf

    def restart(self, name: str) -> None:
        if name not in self.devices and (name in self._present or name in self.cast.providers):
            self.boot(name)
            self.feed(name, self._last_feeds.get(name, ()))

    def _crash(self, device: Device) -> None:
        name, experiment = device.node.name, self.cast.experiment
        if self.network.faulty and self.devices.get(name) is device:
            self.stop(name, goodbye=False)
            if experiment.restart:
                self.at(self.now + self._random.uniform(0, 2 * experiment.outage), self.restart, name)

    def _plan_partition(self) -> None:
        self.network.heal()
        if rate := self.cast.experiment.partitions:
            start = self.now + self._random.expovariate(rate / 60)
            self.at(start, self.network.split)
            self.at(start + self._random.uniform(0, 2 * self.cast.experiment.outage), self._plan_partition)

    def feed(self, name: str, observations: Sequence[Observation]) -> None:
        device = self.devices.get(name)
        if device and not isinstance(device.node, ObserverNode):
            now = device.clock(self.now)
            for observation in observations:
                device.node.observe(observation, now)
            self._schedule(device)

    def _watch(self, when: float) -> None:
        self.run_until(when)
        device = self.devices[self.cast.observer]
        assert isinstance(device.node, ObserverNode)
        self.watched.append({each.id: each.members for each in device.node.situations(device.clock(when))})

    def _schedule(self, device: Device) -> None:
        if device.node.deadline < device.waking:
            device.waking = device.node.deadline
            self.at(max(self.now, device.true(device.waking)), self._tick, device, device.waking)

    def _tick(self, device: Device, waking: float) -> None:
        if waking != device.waking:
            return
        device.waking = inf
        for each in device.node.tick(max(waking, device.clock(self.now))):
            self._broadcast(device.node.name, each.datagram)
        self._collect(device)
        self._schedule(device)
        if self._after_step:
            self._after_step(self, device)

    def _collect(self, device: Device) -> None:
        while isinstance(device.node, PersonNode) and device.node.changes:
            view = device.node.changes.popleft()
            gestures = tuple(replace(each, t=device.true(each.t)) for each in view.gestures)
            since = round(device.true(view.since or 0.0), 3)
            self.views.append(replace(view, t=round(self.now, 4), since=since, gestures=gestures))

    def _broadcast(self, sender: str, datagram: bytes) -> None:
        observer = self.cast.observer
        near = self._near.get(sender)
        hearers = (
            [name for name in self.devices if name not in (sender, observer)]
            if near is None
            else near + self._unplaced
        )
        if sender == observer:
            self.at(self.now + 0.002, self._deliver, datagram, hearers)
            return
        self.packets += 1
        self.bytes += len(datagram)
        # The observer only measures, so its own link is perfect.
        self.at(self.now + 0.002, self._deliver, datagram, (observer,))
        for when, names in self.network.arrivals(sender, hearers, self.now):
            self.at(when, self._deliver, datagram, names)
        if len(self.memo) > MAX_MEMO:
            self.memo.clear()

    def _deliver(self, datagram: bytes, names: Sequence[str]) -> None:
        devices, now = self.devices, self.now
        for name in names:
            if device := devices.get(name):
                node = device.node
                node.receive(datagram, (now - device.started) * device.rate)
                if node.deadline < device.waking:
                    self._schedule(device)


def _protocol(name: str) -> type[Protocol]:
    if name == "ospace":
        return Protocol
    from .baseline import PaperProtocol

    return PaperProtocol


def simulate(
    tracks: "Source | Tracks",
    labels: "Source | Groups | None" = None,
    *,
    layout: Layout | None = None,
    progress: Callable[[Iterable[Any]], Iterable[Any]] = iter,
    **options: Any,
) -> Run:
    """Run an agent for each person. Options are the fields of `Experiment`, such as `loss=0.3, seed=1`."""
    return Simulation(Cast.of(tracks, labels, layout, Experiment.of(**options))).run(progress)
