"""What every device is, with no I/O: bytes in and time passes; bytes out, and the next deadline."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from random import Random

from msgspec import Struct

from ..consensus.messages import Handle, Message, Report
from ..identity.challenge import Boot
from ..identity.credentials import Identity
from ..transport.contract import Place
from .names import Names
from .settings import Settings
from .wire import Memo, Packet, Wire


class Outgoing(Struct, frozen=True):
    datagram: bytes
    places: Sequence[Place]
    """Where those who need it are. Empty if that is not known."""


class Node(ABC):
    """Call `tick` no later than `deadline`, which any other call may bring forward."""

    capacity: int

    def __init__(
        self, identity: Identity, settings: Settings, random: Random, now: float, memo: Memo | None
    ) -> None:
        self.name = identity.certificate.name
        self.settings = settings
        self.names = Names(identity.authority, 8 * self.capacity)
        self.me = self.names.handle(self.name)
        self.trust = {self.names.handle(name): trust for name, trust in settings.rules.trust.items()}
        self.wire = Wire(identity, self.capacity, random, now, self._in_range, self._booted, memo)
        self.deadline = now

    def receive(self, datagram: bytes, now: float) -> None:
        if letter := self.wire.receive(datagram, now):
            author, packet = letter
            if packet.names:
                self.names.learn(packet.names)
                self._stir(now)
            if packet.wanted:
                self.names.offer(filter(self._speaks_for, packet.wanted))
                self._stir(now)
            self._hear(author, packet, now)
        if self.wire.hurried:
            self._stir(now)

    @abstractmethod
    def tick(self, now: float) -> list[Outgoing]: ...

    def leave(self, now: float) -> list[Outgoing]:
        """The goodbye."""
        return []

    @property
    def places(self) -> Sequence[Place] | None:
        """Where this node needs to listen. Empty if it does not know where it is, and None for everywhere."""
        return None

    @abstractmethod
    def forget(self, author: Handle) -> None:
        """What this author has said no longer counts."""

    @abstractmethod
    def _hear(self, author: Handle, packet: Packet, now: float) -> None: ...

    def _in_range(self, author: Handle, message: Message) -> bool:
        return True

    def _speaks_for(self, person: Handle) -> bool:
        """Whether to answer when this person's name is asked for. If everyone did, each question were a storm."""
        return person == self.me

    def _booted(self, boot: Boot) -> None:
        self.names.handle(boot.certificate.name)
        self.forget(boot.author)

    def _stir(self, now: float) -> None:
        self.deadline = min(self.deadline, now + self.settings.node.reaction)

    def _send(self, body: Message | Report | None, places: Sequence[Place], now: float) -> list[Outgoing]:
        return [Outgoing(datagram, places) for datagram in self.wire.seal(body, now, *self.names.to_send())]
