"""The thin asyncio shell around a node: the only place with a clock, a task and a transport."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable
from math import inf
from random import Random, SystemRandom
from typing import Generic, Self, TypeVar

from ..identity.catchup import CHANNEL, CatchUp
from ..identity.credentials import Identity
from ..identity.envelope import Dropped, boot_of, epoch_of
from ..records.errors import InputError, OspaceError
from ..transport.contract import Transport
from ..transport.loss import Loss
from .network import make_transport, mqtt_of, site_topics
from .node import Node, Outgoing
from .settings import Settings

log = logging.getLogger(__name__)

AnyNode = TypeVar("AnyNode", bound=Node)

REPORT_GAP = 60.0
ROUTINE_DROPS = ("out of range", "doubled", "for someone else")
MEETING_DROPS = 4
"""This many of a peer's messages may come before it has answered our challenge, and mean nothing."""
GOODBYE_COPIES = 3
"""Nothing repairs a lost goodbye, so it is sent more than once."""
REVOKED_FOR = 2.5
"""A revoked agent goes on this long, mute, so that its last view is alone."""


class Shell(Generic[AnyNode]):
    def __init__(
        self,
        identity: Identity,
        settings: Settings,
        make: Callable[[Random, float], AnyNode],
        transport: Transport | None,
    ) -> None:
        self._speed = settings.node.speed
        self._started = time.monotonic()
        self._epoch = time.time()
        self.node = make(SystemRandom(), 0.0)
        self.catch_up = CatchUp(identity, SystemRandom(), 0.0)
        if self.catch_up.revoked and not identity.visitor:
            raise self._revocation()
        self._topics = site_topics(identity, settings)
        self.transport = transport or make_transport(identity, settings, self._topics)
        if mqtt := mqtt_of(self.transport):
            mqtt.on_first_connection = self._greet
        self._catch_up_at = self.catch_up.deadline
        network = settings.network
        self._loss = Loss(network.loss, network.burst, Random()) if network.loss else None
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = inf
        self._task: asyncio.Task[None] | None = None
        self._ended: asyncio.Future[None] | None = None
        self._reported_at, self._reported = 0.0, 0
        self.sent = Counter[str]()
        """Packets and bytes."""

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def dropped(self) -> Counter[str]:
        """Datagrams that changed nothing, by cause."""
        return self.node.wire.dropped

    def now(self) -> float:
        """The node's clock. It never jumps, whatever the wall clock does."""
        return (time.monotonic() - self._started) * self._speed

    def unix(self, moment: float) -> float:
        """A moment of the node's clock as Unix time."""
        epoch = time.time() - (time.monotonic() - self._started)
        if abs(epoch - self._epoch) > 0.5:  # the wall clock was set
            self._epoch = epoch
        return round(self._epoch + moment / self._speed, 3)

    async def __aenter__(self) -> Self:
        if self._ended:
            raise RuntimeError("An agent runs once. Make a new one to start again.")
        self._ended = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self.transport.run(self._deliver))
        self._task.add_done_callback(lambda task: task.cancelled() or self._end(task.exception()))
        self.transport.listen(self.node.places)
        await asyncio.sleep(0)  # the transport opens its socket before the first message is sent
        if self._task.done():
            self._task.add_done_callback(lambda _: self._ended and self._ended.exception())
            self._task.result()
        self._schedule()
        return self

    async def __aexit__(self, *failure: object) -> None:
        assert self._task and self._ended
        if not self._task.done():
            self._send(self.node.leave(self.now()) * GOODBYE_COPIES)
        self._end(None)
        self._task.cancel()
        await asyncio.wait([self._task])
        self._report()
        if (error := self._ended.exception()) and not failure[0]:
            raise error

    async def wait(self) -> None:
        """Wait until this is closed, and raise whatever stopped it if it failed."""
        if self._ended is None:
            raise RuntimeError("Start it first, with `async with`.")
        await asyncio.shield(self._ended)

    @property
    def running(self) -> bool:
        return self._ended is not None and not self._ended.done()

    def _end(self, error: BaseException | None) -> None:
        if self._timer:
            self._timer.cancel()
        if self._ended and not self._ended.done():
            if error:
                self._ended.set_exception(error)
            else:
                self._ended.set_result(None)
        self._publish()

    def _greet(self) -> None:
        self.node.greet(self.now())
        self._schedule()

    def _deliver(self, datagram: bytes) -> None:
        now = self.now()
        if self._loss and self._loss.drops(boot_of(datagram), now):
            return
        try:
            if datagram.startswith(CHANNEL):
                self._catch_up(datagram, now)
            else:
                self.node.receive(datagram, now)
        except Dropped as cause:
            self.dropped[cause.args[0]] += 1
        except Exception:  # no datagram may stop an agent, or the socket that it came by
            self.dropped["failed"] += 1
            if self.dropped["failed"] == 1:
                log.exception("A datagram could not be handled. This is a fault in ospace.")
        if self.node.deadline < self._timer_at:
            self._schedule()

    def _catch_up(self, datagram: bytes, now: float) -> None:
        before = self.catch_up.identity
        self.catch_up.receive(datagram, now)
        self._catch_up_at = self.catch_up.deadline
        if (identity := self.catch_up.identity) is not before:
            self.node.rekey(identity, now)
            self._topics.key = identity.site_key
            self.transport.listen(self.node.places)
            try:
                identity.keep_notice()
            except (OspaceError, OSError) as error:
                log.error("The site's new key is not stored, so a restart would undo a revocation. %s", error)
            if self.catch_up.revoked and not identity.visitor:
                asyncio.get_running_loop().call_later(
                    REVOKED_FOR / self._speed, self._end, self._revocation()
                )
            elif identity.site_key and not identity.visitor:
                restart = " Its settings changed, and apply from the next start."
                log.info("The site has a new key.%s", restart * (identity.settings != before.settings))
        self._schedule()

    def _revocation(self) -> InputError:
        return InputError(
            f"This identity of {self.name!r} was revoked. Ask for a new one: ospace site enroll"
        )

    def _schedule(self) -> None:
        if self.running and (due := min(self.node.deadline, self._catch_up_at)) < self._timer_at:
            if self._timer:
                self._timer.cancel()
            self._timer_at = due
            self._timer = asyncio.get_running_loop().call_later((due - self.now()) / self._speed, self._tick)

    def _tick(self) -> None:
        now, self._timer_at = max(self.now(), self._timer_at), inf
        try:
            if now >= self._catch_up_at:
                self._send([Outgoing(datagram, None) for datagram in self.catch_up.tick(now)])
                self._catch_up_at = self.catch_up.deadline
            if outgoing := self.node.tick(now):
                self.transport.listen(self.node.places)
                self._send(outgoing)
            self._publish()
        except Exception as error:  # such as a user's classifier: whoever awaits the agent must hear of it
            self._end(error)
        if now > self._reported_at + REPORT_GAP:
            self._report()
        self._schedule()

    def _send(self, outgoing: list[Outgoing]) -> None:
        current = 0, self.catch_up.identity.epoch
        for each in outgoing:
            if epoch_of(each.datagram) in current:  # a peer's message is not passed on under an old key
                self.transport.send(each.datagram, each.places)
                self.sent["packets"] += 1
                self.sent["bytes"] += len(each.datagram)

    def _publish(self) -> None:
        """Pass on whatever the node has to show."""

    def _report(self) -> None:
        """One line a minute at most, however much junk arrives."""
        self._reported_at = self.now()
        notable = {cause: count for cause, count in self.dropped.items() if cause not in ROUTINE_DROPS}
        if notable.get("not proven fresh", 0) <= MEETING_DROPS * self.node.wire.admitted:
            notable.pop("not proven fresh", None)
        if sum(notable.values()) > self._reported:
            self._reported = sum(notable.values())
            log.info(
                "Datagrams dropped so far: %s.",
                ", ".join(f"{n} {cause}" for cause, n in sorted(notable.items())),
            )
