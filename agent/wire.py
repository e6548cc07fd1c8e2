"""Between datagrams and packets: nothing gets through unless it is certified, signed, fresh and in role."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import Struct, msgpack, structs

from ..consensus.messages import Handle, Label, Message, Report
from ..identity.certificate import Role, handle_of, read_certificate, sign, verified
from ..identity.challenge import Boot, Gate, Handshake, Whereabouts
from ..identity.credentials import Identity
from ..identity.envelope import MAX_BODY_BYTES, Dropped, Envelopes, Opened, boot_of

log = logging.getLogger(__name__)

_ROSTER = b"ospace roster"
_VISITOR = "\0visitor"
"""Added to a name, this gives a handle that no name has."""


class Packet(Struct, frozen=True, array_like=True, omit_defaults=True):
    """The body of one datagram."""

    message: Message | None = None
    report: Report | None = None
    handshake: Handshake | None = None
    wanted: tuple[Handle, ...] = ()
    names: tuple[Label, ...] = ()

    @property
    def whereabouts(self) -> Whereabouts:
        seen = self.report.poses if self.report and self.report.placed else ()
        pose = self.message.pose if self.message else next(filter(None, seen), None)
        return pose and (pose.x / 100, pose.y / 100)


@dataclass(slots=True)
class Parsed:
    """All that follows from a datagram's bytes alone. The simulator's nodes share these."""

    opened: Opened
    packet: Packet
    signer: bytes | None = None


Memo = dict[bytes, Parsed]

_decoder = msgpack.Decoder(Packet)


class Wire:
    def __init__(
        self,
        identity: Identity,
        capacity: int,
        random: Random,
        now: float,
        in_range: Callable[[Handle, Message], bool],
        on_boot: Callable[[Boot], None],
        memo: Memo | None,
    ) -> None:
        self._authority = identity.authority
        self._key = Ed25519PrivateKey.from_private_bytes(identity.signing_secret)
        self._in_range, self._on_boot, self._memo = in_range, on_boot, memo
        self._counter = 0
        visitor = bool(identity.visitor)
        self.me = handle_of(identity.certificate.name + _VISITOR * visitor, identity.authority)
        self.gate = Gate(identity.signed_certificate, capacity, random, now, visitor)
        self.rekey(identity)
        self._own_boot = self.gate.boot.to_bytes(8)
        self.dropped = Counter[str]()
        self.admitted = 0
        self.clones: set[str] = set()
        self.hurried = False
        """A handshake is waiting, and should not wait for the heartbeat."""

    def rekey(self, identity: Identity) -> list[Handle]:
        """Go on under a new notice, and give those whom it shuts out. Without its key the wire is mute."""
        self._envelopes = Envelopes(identity.epoch, identity.site_key) if identity.site_key else None
        self._revoked = identity.knows_revoked
        return self.gate.expel(self._revoked)

    def receive(self, datagram: bytes, now: float) -> tuple[Handle, Packet] | None:
        if boot_of(datagram) == self._own_boot:
            return None
        try:
            parsed = (self._memo.get(datagram) if self._memo else None) or self._parse(datagram)
            self._admit(parsed, now)
        except Dropped as cause:
            self.dropped[cause.args[0]] += 1
            return None
        return parsed.opened.author, parsed.packet

    def seal(
        self, body: Message | Report | None, now: float, wanted: tuple[Handle, ...], names: tuple[str, ...]
    ) -> list[bytes]:
        """One datagram, or more if what rides on it does not fit."""
        message, report = (body, None) if isinstance(body, Message) else (None, body)
        self.gate.audience = []
        handshake = self.gate.handshake(now)
        self.hurried = self.hurried and self.gate.waiting
        if not (self._envelopes and (body or handshake or wanted or names)):
            return []
        bodies = [msgpack.encode(Packet(message, report, handshake, wanted, names))]
        if len(bodies[0]) > MAX_BODY_BYTES:
            parts = Packet(handshake=handshake), Packet(message, report), Packet(wanted=wanted, names=names)
            bodies = [msgpack.encode(part) for part in parts if part != Packet()]
        return [self._seal(self._envelopes, each) for each in bodies]

    def tidy(self) -> None:
        if self._envelopes:
            self._envelopes.forget_boots()

    def sign_roster(self, body: bytes) -> bytes:
        return sign(self._key, _ROSTER + self._own_boot, body)

    def check_roster(self, head: Handle, signed: bytes) -> bool:
        boot = self.gate.proven.get(head)
        return boot is not None and verified(boot.key, _ROSTER + boot.id.to_bytes(8), signed)

    def _seal(self, envelopes: Envelopes, body: bytes) -> bytes:
        self._counter += 1
        return envelopes.seal(self._key, self.me, self.gate.boot, self._counter, body)

    def _parse(self, datagram: bytes) -> Parsed:
        if self._envelopes is None:
            raise Dropped("waiting for the new key")
        opened = self._envelopes.open(datagram)
        try:
            parsed = Parsed(opened, _decoder.decode(opened.body))
        except (ValueError, RecursionError):
            raise Dropped("malformed") from None
        if self._memo is not None:
            self._memo[datagram] = parsed
        return parsed

    def _admit(self, parsed: Parsed, now: float) -> None:
        """The cheap refusals come first: a signature costs more than all the rest."""
        gate, opened, packet = self.gate, parsed.opened, parsed.packet
        author, handshake = opened.author, packet.handshake
        far = packet.message and not self._in_range(author, packet.message)
        if far and (not handshake or handshake.hello or not gate.concerns_us(handshake)):
            raise Dropped("out of range")
        boot = gate.proven.get(author)
        proven = boot is not None and boot.id == opened.boot
        if not proven:
            boot = gate.unproven.get((author, opened.boot))
        if boot and not boot.is_new(opened.counter):
            # Two interfaces, two cells, or a broker beside multicast bring a datagram twice within a moment.
            doubled = opened.counter > boot.counter - 4 and now < boot.heard + 0.5
            raise Dropped("doubled" if doubled else "replayed")
        if not proven and not (handshake and gate.concerns_us(handshake)):
            if not (packet.message or packet.report or packet.wanted or packet.names):
                raise Dropped("for someone else")
            gate.challenge(author, opened.boot, packet.whereabouts, now)
            raise Dropped("not proven fresh")
        boot = boot or self._certified(opened, handshake, now)
        self._check(parsed, boot)
        boot.accept(opened.counter, now)
        if handshake and gate.answer(handshake, packet.whereabouts) and gate.may_hurry(author, now):
            self.hurried = True
        if not proven:
            self._prove(boot, packet, now)

    def _certified(self, opened: Opened, handshake: Handshake | None, now: float) -> Boot:
        certificate = handshake and read_certificate(handshake.signed_certificate, self._authority)
        if not (handshake and certificate):
            raise Dropped("not certified")
        if handle_of(certificate.name + _VISITOR * handshake.visitor, self._authority) != opened.author:
            raise Dropped("not certified")
        if self._revoked(certificate):
            raise Dropped("revoked")
        if handshake.visitor:
            certificate = structs.replace(certificate, role=Role.OBSERVER)
        key = Ed25519PublicKey.from_public_bytes(certificate.signing_key)
        return Boot(opened.author, opened.boot, certificate, key, opened.counter, now)

    def _check(self, parsed: Parsed, boot: Boot) -> None:
        certificate, packet = boot.certificate, parsed.packet
        if parsed.signer == certificate.signing_key:
            return
        if not parsed.opened.signed_by(boot.key):
            raise Dropped("bad signature")
        if packet.message and certificate.role is not Role.PERSON:
            raise Dropped(f"{certificate.role} as a member")
        if packet.report and certificate.role is not Role.PROVIDER:
            raise Dropped(f"{certificate.role} as a provider")
        try:
            _ = packet.message and packet.message.opinions, packet.report and packet.report.opinions
        except (ValueError, RecursionError):
            raise Dropped("malformed") from None
        parsed.signer = certificate.signing_key

    def _prove(self, boot: Boot, packet: Packet, now: float) -> None:
        gate, name, handshake = self.gate, boot.certificate.name, packet.handshake
        if not (handshake and gate.answered(handshake)) or gate.must_wait(boot, now):
            gate.remember(boot)
            gate.challenge(boot.author, boot.id, packet.whereabouts, now)
            raise Dropped("not proven fresh")
        if boot.author == self.me or gate.is_clone(boot, now):
            gate.remember(boot)
            if name not in self.clones and not handshake.visitor:
                self.clones.add(name)
                log.warning("The identity %r runs twice. Stop one copy, or revoke it if it was stolen.", name)
            raise Dropped("clone")
        gate.admit(boot, now)
        self.admitted += 1
        self._on_boot(boot)
