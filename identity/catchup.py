"""How a notice and its key spread from peer to peer, on one channel whose key never changes.

Those who hold the key repeat the notice. A device that hears a later one than its own falls silent, and asks.
Everyone hears this channel, so each speaks after a random wait, and not at all if another was first.
This machine has no I/O or clock. A site that has never changed its key sends nothing here.
"""

from collections.abc import Iterable
from hashlib import blake2b
from math import expm1, inf, log1p
from random import Random

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.hpke import AEAD, KDF, KEM, Suite
from msgspec import Struct, msgpack

from .certificate import Certificate, read_certificate
from .credentials import Identity
from .envelope import WIRE_VERSION, Dropped, Envelopes, boot_of
from .notice import door_secret

CHANNEL = bytes([WIRE_VERSION, 0, 0])
"""What a datagram of this channel starts with."""
REPEAT_GAP = 1.5
"""The notice is repeated after between one and two of these."""
ASK_GAP = 1.0
ANSWER_WITHIN = 0.5
GRANTS_PER_DATAGRAM = 15

_ASK_BYTES = 420  # the longest certificate fits, so that a name's length does not show
_MAX_REMEMBERED = 1_024
_SKEW = 7.0
_ASK, _GRANT = b"ospace ask", b"ospace grant"
_HPKE = Suite(KEM.X25519, KDF.HKDF_SHA256, AEAD.CHACHA20_POLY1305)


class Word(Struct, frozen=True, array_like=True, omit_defaults=True):
    """The body of one datagram."""

    epoch: int
    signed_notice: bytes = b""
    ask: bytes = b""
    """The asker's certificate, sealed to the notice's door."""
    grants: dict[int, bytes] = {}
    """By serial number: the site key, sealed to that certificate."""
    settles: bytes = b""
    """The ask that this answers, hashed with the site key so that nobody else can call the answers off."""


class CatchUp:
    def __init__(self, identity: Identity, random: Random, now: float) -> None:
        self.identity = identity
        """Replaced whenever a notice or a key arrives."""
        self._random = random
        self._envelopes = Envelopes(0, identity.channel_key)
        self._boot, self._counter = random.getrandbits(64), 0
        self._speak_at = now if identity.signed_notice else inf
        self._owed: dict[bytes, tuple[float, Certificate]] = {}
        self._asks: dict[bytes, None] = {}

    @property
    def deadline(self) -> float:
        return min([self._speak_at, *(due for due, _ in self._owed.values())])

    @property
    def revoked(self) -> bool:
        return self.identity.knows_revoked(self.identity.certificate)

    def receive(self, datagram: bytes, now: float) -> None:
        """Raises `Dropped` with the cause if the datagram is of no use."""
        if boot_of(datagram) == self._boot.to_bytes(8):
            return
        try:
            word = msgpack.decode(self._envelopes.decrypt(datagram)[-1], type=Word)
            if word.signed_notice:
                self._hear_notice(word, now)
            if word.epoch == self.identity.epoch:
                self._hear_key_talk(word, now)
        except (ValueError, RecursionError, InvalidTag):
            raise Dropped("malformed") from None

    def tick(self, now: float) -> list[bytes]:
        identity, words = self.identity, list[Word]()
        if now >= self._speak_at:
            self._rest(now)
            if identity.site_key:
                words.append(Word(identity.epoch, identity.signed_notice))
            elif (notice := identity.notice) and not self.revoked:
                padded = len(identity.signed_certificate).to_bytes(2) + identity.signed_certificate
                door = X25519PublicKey.from_public_bytes(notice.door)
                words.append(
                    Word(notice.epoch, ask=_HPKE.encrypt(padded.ljust(_ASK_BYTES, b"\0"), door, _ASK))
                )
        for ask in [ask for ask, (due, _) in self._owed.items() if due <= now]:
            words.append(Word(identity.epoch, grants=self._grants([self._owed.pop(ask)[1]]), settles=ask))
        return list(map(self._seal, words))

    def proclaim(self, certificates: list[Certificate]) -> list[bytes]:
        """The notice, and the key for all of these unasked, which spares a large site a storm of asks."""
        epoch, starts = self.identity.epoch, range(0, len(certificates), GRANTS_PER_DATAGRAM)
        grants = (Word(epoch, grants=self._grants(certificates[i : i + GRANTS_PER_DATAGRAM])) for i in starts)
        return list(map(self._seal, (Word(epoch, self.identity.signed_notice), *grants)))

    def _hear_notice(self, word: Word, now: float) -> None:
        identity = self.identity
        if word.epoch > identity.epoch:
            self.identity = identity.told(word.signed_notice)
            if self.identity is identity:
                raise Dropped("forged notice")
            self._owed.clear()
            self._speak_at = now + ASK_GAP / 2 * (1 + self._random.random())  # the key may be on its way
        elif identity.site_key and word.signed_notice == identity.signed_notice:
            self._rest(now)

    def _hear_key_talk(self, word: Word, now: float) -> None:
        identity = self.identity
        if not identity.site_key:
            if sealed := word.grants.get(identity.certificate.serial):
                secret = X25519PrivateKey.from_private_bytes(identity.receiving_secret)
                self.identity = identity.given(_HPKE.decrypt(sealed, secret, _GRANT))
                self._rest(now)
        elif word.ask:
            self._hear_ask(word.ask, identity.site_key, now)
        else:
            self._owed.pop(word.settles, None)

    def _hear_ask(self, ask: bytes, site_key: bytes, now: float) -> None:
        mark = blake2b(ask, key=site_key, digest_size=16).digest()
        if mark in self._asks:
            raise Dropped("doubled")
        if len(self._asks) >= _MAX_REMEMBERED:
            del self._asks[next(iter(self._asks))]
        self._asks[mark] = None
        padded = _HPKE.decrypt(ask, door_secret(site_key), _ASK)
        certificate = read_certificate(padded[2 : 2 + int.from_bytes(padded[:2])], self.identity.authority)
        if certificate is None:
            raise Dropped("not certified")
        if self.identity.knows_revoked(certificate):
            raise Dropped("revoked")
        if all(owed != certificate for _, owed in self._owed.values()):
            self._owed[mark] = now + self._wait(ANSWER_WITHIN), certificate

    def _grants(self, certificates: Iterable[Certificate]) -> dict[int, bytes]:
        identity = self.identity
        assert identity.site_key
        return {
            each.serial: _HPKE.encrypt(
                identity.site_key, X25519PublicKey.from_public_bytes(each.receiving_key), _GRANT
            )
            for each in certificates
            if not identity.knows_revoked(each)
        }

    def _rest(self, now: float) -> None:
        self._speak_at = now + (REPEAT_GAP + self._wait(REPEAT_GAP) if self.identity.site_key else ASK_GAP)

    def _wait(self, longest: float) -> float:
        """Short waits are exponentially rare, so the first speaker is well ahead among ten or a thousand."""
        return longest * log1p(self._random.random() * expm1(_SKEW)) / _SKEW

    def _seal(self, word: Word) -> bytes:
        self._counter += 1
        return self._envelopes.encrypt(self._boot, self._counter, msgpack.encode(word))
