"""The authority's word on a new site key, and on everyone who has been revoked so far.

A revoked device can read a notice, so all that it shows are serial numbers. The rest is under the new key.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from msgspec import Meta, Struct, msgpack

from .certificate import SIGNATURE_BYTES, Key, derived, sign, verified

FIRST_EPOCH, LAST_EPOCH = 1, 0xFFFF
MAX_ENROLLED = 5_000
MAX_SETTINGS_BYTES = 500
"""Within these two limits a notice fits one datagram, whoever is revoked."""

_ROOM = 1_200
_PURPOSE = b"ospace notice"
_NONCE = bytes(12)  # each key seals one notice


class Contents(Struct, frozen=True, array_like=True):
    settings: dict[str, Any]
    barred: tuple[int, ...]
    """The handles of the names most lately revoked."""


class Notice(Struct, frozen=True, array_like=True):
    epoch: Annotated[int, Meta(gt=FIRST_EPOCH, le=LAST_EPOCH)]
    door: Key
    """A public key hashed from the site key. It names that key, whose holders open what is sent to it."""
    revoked: bytes
    """One bit for each serial number, lowest first."""
    sealed: bytes

    def revokes(self, serial: int) -> bool:
        return bool(int.from_bytes(self.revoked, "little") >> serial & 1)

    def names(self, site_key: bytes) -> bool:
        return door_secret(site_key).public_key().public_bytes_raw() == self.door

    def contents(self, site_key: bytes) -> Contents:
        return msgpack.decode(_cipher(site_key).decrypt(_NONCE, self.sealed, None), type=Contents)


def issue(
    authority: Ed25519PrivateKey,
    epoch: int,
    site_key: bytes,
    revoked: Collection[int],
    settings: Mapping[str, Any],
    barred: Sequence[int],
) -> bytes:
    """A signed notice. Of `barred`, as many from the front as fit."""
    bits = sum(1 << serial for serial in set(revoked))
    bitmap = bits.to_bytes((bits.bit_length() + 7) // 8, "little")
    fitting = (_ROOM - len(bitmap) - len(msgpack.encode(settings))) // 9
    contents = msgpack.encode(Contents(dict(settings), tuple(barred[:fitting])))
    door = door_secret(site_key).public_key().public_bytes_raw()
    notice = Notice(epoch, door, bitmap, _cipher(site_key).encrypt(_NONCE, contents, None))
    return sign(authority, _PURPOSE, msgpack.encode(notice))


@lru_cache(maxsize=8)
def read_notice(signed: bytes, authority: bytes) -> Notice | None:
    """The notice, if this authority signed it."""
    if not verified(Ed25519PublicKey.from_public_bytes(authority), _PURPOSE, signed):
        return None
    return msgpack.decode(signed[:-SIGNATURE_BYTES], type=Notice)


def door_secret(site_key: bytes) -> X25519PrivateKey:
    return X25519PrivateKey.from_private_bytes(derived(site_key, b"ospace door"))


def _cipher(site_key: bytes) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(derived(site_key, b"ospace notice contents"))
