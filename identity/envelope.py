"""Every datagram is signed by its author and encrypted for the site.

    version (1) | key epoch (2) | boot id (8) | counter (4) | sealed: author (8), body, signature (64)

Each boot has its own key, derived from the site's, so a counter can serve as the nonce.
Epoch 0 is the catch-up channel, whose key never changes and whose datagrams have no author.
"""

from struct import Struct as Layout

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from msgspec import Struct

from ..records.limits import MAX_DATAGRAM_BYTES
from .certificate import SIGNATURE_BYTES, derived, sign, verified

WIRE_VERSION = 1
HEADER = Layout(">BHQI")
CIPHER_OVERHEAD = HEADER.size + 16
OVERHEAD = CIPHER_OVERHEAD + 8 + SIGNATURE_BYTES
MAX_BODY_BYTES = MAX_DATAGRAM_BYTES - OVERHEAD

_PURPOSE = b"ospace message"
_NONCE = slice(3, HEADER.size)
_MAX_CIPHERS = 2_048


class Dropped(Exception):
    """A datagram that changes nothing. The text is the cause under which it is counted."""


class Opened(Struct, frozen=True):
    """A datagram from a holder of the site key. Who wrote it is only a claim until `signed_by` says so."""

    boot: int
    counter: int
    author: int
    header: bytes
    signed: bytes

    @property
    def body(self) -> bytes:
        return self.signed[8:-SIGNATURE_BYTES]

    def signed_by(self, key: Ed25519PublicKey) -> bool:
        return verified(key, _PURPOSE + self.header, self.signed)


def boot_of(datagram: bytes) -> bytes:
    """Which running agent sent this, as far as an outsider can tell."""
    return datagram[3:11]


def epoch_of(datagram: bytes) -> int:
    return int.from_bytes(datagram[1:3])


class Envelopes:
    """Seals and opens the datagrams of one key epoch."""

    def __init__(self, epoch: int, site_key: bytes) -> None:
        self.epoch = epoch
        self._site_key = site_key
        self._ciphers: dict[int, ChaCha20Poly1305] = {}

    def seal(self, key: Ed25519PrivateKey, author: int, boot: int, counter: int, body: bytes) -> bytes:
        header = HEADER.pack(WIRE_VERSION, self.epoch, boot, counter)
        return self.encrypt(boot, counter, sign(key, _PURPOSE + header, author.to_bytes(8) + body))

    def open(self, datagram: bytes) -> Opened:
        boot, counter, header, signed = self.decrypt(datagram, OVERHEAD)
        return Opened(boot, counter, int.from_bytes(signed[:8]), header, signed)

    def encrypt(self, boot: int, counter: int, plain: bytes) -> bytes:
        header = HEADER.pack(WIRE_VERSION, self.epoch, boot, counter)
        cipher = self._ciphers.get(boot) or self._keep(boot, self._derive(boot))
        return header + cipher.encrypt(header[_NONCE], plain, header)

    def decrypt(self, datagram: bytes, shortest: int = CIPHER_OVERHEAD) -> tuple[int, int, bytes, bytes]:
        """The boot id, the counter, the header and what was encrypted."""
        if not shortest <= len(datagram) <= MAX_DATAGRAM_BYTES:
            raise Dropped("junk")
        version, epoch, boot, counter = HEADER.unpack_from(datagram)
        if version != WIRE_VERSION:
            raise Dropped("junk")
        if epoch != self.epoch:
            raise Dropped("other key epoch")
        header, known = datagram[: HEADER.size], self._ciphers.get(boot)
        cipher = known or self._derive(boot)
        try:
            plain = cipher.decrypt(header[_NONCE], datagram[HEADER.size :], header)
        except InvalidTag:
            raise Dropped("altered" if known else "other site") from None
        if not known:
            self._keep(boot, cipher)
        return boot, counter, header, plain

    def forget_boots(self) -> None:
        """The keys of those that still speak are derived again."""
        self._ciphers.clear()

    def _derive(self, boot: int) -> ChaCha20Poly1305:
        return ChaCha20Poly1305(derived(self._site_key, b"ospace boot key", boot.to_bytes(8)))

    def _keep(self, boot: int, cipher: ChaCha20Poly1305) -> ChaCha20Poly1305:
        if len(self._ciphers) >= _MAX_CIPHERS:
            del self._ciphers[next(iter(self._ciphers))]
        self._ciphers[boot] = cipher
        return cipher
