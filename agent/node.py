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

TIDY_GAP = 600.0
"""How often the names and keys of those who have gone are let go."""


class Outgoing(Struct, frozen=True):
    datagram: bytes
    places: Sequence[Place] | None
    """Where those who need it are. Empty if that is not known, and None for the whole site."""


class Node(ABC):
    """Call `tick` no later than `deadline`, which any other call may bring forward."""

    capacity: int

    def __init__(
        self, identity: Identity, settings: Settings, random: Random, now: float, memo: Memo | None
    ) -> None:
        self.name = identity.certificate.name
        self.settings = settings
        self.names = Names(self.name, identity.authority, 4 * self.capacity)
        self.me = self.names.handle(self.name)
        self.trust = {self.names.handle(name): trust for name, trust in settings.rules.trust.items()}
        self.wire = Wire(identity, self.capacity, random, now, self._in_range, self._booted, memo)
        self.barred = {*identity.barred} - {self.me}
        """Revoked people. They are in no group, not even as people without an agent, until enrolled again."""
        self.deadline = now
        self._tidy_at = now + TIDY_GAP

    def greet(self, now: float) -> None:
        """Challenge everyone at once, as at the start: there is a new way to reach them."""
        self.wire.gate.greet()
        self.wire.hurried = True
        self._stir(now)

    def rekey(self, identity: Identity, now: float) -> None:
        """Go on with this identity, which has heard a notice or been given its key."""
        expelled = self.wire.rekey(identity)
        if identity.knows_revoked(identity.certificate):
            expelled += self.wire.gate.expel(lambda _: True)
        self.barred.update(expelled, {*identity.barred} - self.wire.gate.proven.keys() - {self.me})
        for person in self.barred:
            self.forget(person)
        self._stir(now)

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
        """Whether to answer when this person's name is asked for. If all did, it would be a storm."""
        return person == self.me

    def _booted(self, boot: Boot) -> None:
        self.names.handle(boot.certificate.name)
        self.barred.discard(boot.author)
        self.forget(boot.author)

    def _stir(self, now: float) -> None:
        self.deadline = min(self.deadline, now + self.settings.node.reaction)

    def _send(self, body: Message | Report | None, places: Sequence[Place], now: float) -> list[Outgoing]:
        if now >= self._tidy_at:
            self._tidy_at = now + TIDY_GAP
            self.names.turn()
            self.wire.tidy()
        wanted, names = self.names.to_send()
        datagrams = self.wire.seal(body, now, wanted, names)
        audience, reach = self.wire.gate.audience, places
        if audience or wanted or names:
            # Whoever this node hears also listens at its places. One that hears everyone has to aim.
            reach = self.places
            if reach is None and not (wanted or names or None in audience or (body and not places)):
                reach = [*places, *filter(None, audience)]
        return [Outgoing(datagram, reach) for datagram in datagrams]
