"""Between datagrams and packets: nothing gets through unless it is certified, signed, fresh and in role."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import Struct, msgpack

from ..consensus.messages import Handle, Label, Message, Report
from ..identity.certificate import Role, handle_of, read_certificate, sign, verified
from ..identity.challenge import Boot, Gate, Handshake
from ..identity.credentials import Identity
from ..identity.envelope import MAX_BODY_BYTES, Dropped, Envelopes, Opened, boot_of

log = logging.getLogger(__name__)

_ROSTER = b"ospace roster"


class Packet(Struct, frozen=True, array_like=True, omit_defaults=True):
    """The body of one datagram."""

    message: Message | None = None
    report: Report | None = None
    handshake: Handshake | None = None
    wanted: tuple[Handle, ...] = ()
    names: tuple[Label, ...] = ()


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
        self._envelopes = Envelopes(identity.epoch, identity.site_key)
        self._in_range, self._on_boot, self._memo = in_range, on_boot, memo
        self._counter = 0
        self.me = handle_of(identity.certificate.name, identity.authority)
        self.gate = Gate(identity.signed_certificate, capacity, random, now)
        self._own_boot = self.gate.boot.to_bytes(8)
        self.dropped = Counter[str]()
        self.clones: set[str] = set()
        self.hurried = False
        """A handshake is waiting, and should not wait for the heartbeat."""

    def receive(self, datagram: bytes, now: float) -> tuple[Handle, Packet] | None:
        if boot_of(datagram) == self._own_boot:
            return None
        try:
            parsed = (self._memo and self._memo.get(datagram)) or self._parse(datagram)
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
        handshake = self.gate.handshake(now)
        self.hurried = self.hurried and self.gate.waiting
        if not (body or handshake or wanted or names):
            return []
        bodies = [msgpack.encode(Packet(message, report, handshake, wanted, names))]
        if len(bodies[0]) > MAX_BODY_BYTES:
            parts = Packet(handshake=handshake), Packet(message, report), Packet(wanted=wanted, names=names)
            bodies = [msgpack.encode(part) for part in parts if part != Packet()]
        return [self._seal(each) for each in bodies]

    def sign_roster(self, body: bytes) -> bytes:
        return sign(self._key, _ROSTER + self._own_boot, body)

    def check_roster(self, head: Handle, signed: bytes) -> bool:
        boot = self.gate.proven.get(head)
        return boot is not None and verified(boot.key, _ROSTER + boot.id.to_bytes(8), signed)

    def _seal(self, body: bytes) -> bytes:
        self._counter += 1
        return self._envelopes.seal(self._key, self.me, self.gate.boot, self._counter, body)

    def _parse(self, datagram: bytes) -> Parsed:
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
        if packet.message and not self._in_range(author, packet.message):
            if not handshake or handshake.hello or not gate.concerns_us(handshake):
                raise Dropped("out of range")
        boot = gate.proven.get(author)
        proven = boot is not None and boot.id == opened.boot
        if not proven:
            boot = gate.unproven.get((author, opened.boot))
        if boot and not boot.is_new(opened.counter):
            raise Dropped("replayed")
        if not proven and not (handshake and gate.concerns_us(handshake)):
            gate.challenge(author, opened.boot, now)
            raise Dropped("not proven fresh")
        boot = boot or self._certified(opened, handshake, now)
        self._check(parsed, boot)
        boot.accept(opened.counter, now)
        if handshake and gate.answer(handshake) and gate.may_hurry(author, now):
            self.hurried = True
        if not proven:
            self._prove(boot, handshake, now)

    def _certified(self, opened: Opened, handshake: Handshake | None, now: float) -> Boot:
        certificate = handshake and read_certificate(handshake.signed_certificate, self._authority)
        if not certificate or handle_of(certificate.name, self._authority) != opened.author:
            raise Dropped("not certified")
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

    def _prove(self, boot: Boot, handshake: Handshake | None, now: float) -> None:
        gate, name = self.gate, boot.certificate.name
        if not (handshake and gate.answered(handshake)):
            gate.remember(boot)
            gate.challenge(boot.author, boot.id, now)
            raise Dropped("not proven fresh")
        if boot.author == self.me or gate.is_clone(boot, now):
            gate.remember(boot)
            if name not in self.clones:
                self.clones.add(name)
                log.warning("The identity %r runs twice. Stop one copy, or revoke it if it was stolen.", name)
            raise Dropped("clone")
        gate.admit(boot, now)
        self._on_boot(boot)
