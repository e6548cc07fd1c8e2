"""The authority's word on a device's name, role and keys. It has no dates: a Pi boots with the wrong time."""

from enum import StrEnum
from functools import lru_cache
from hashlib import blake2b
from typing import Annotated

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from msgspec import Meta, Struct, msgpack

SIGNATURE_BYTES = 64
Key = Annotated[bytes, Meta(min_length=32, max_length=32)]

_PURPOSE = b"ospace certificate"


class Role(StrEnum):
    PERSON = "person"
    PROVIDER = "provider"
    OBSERVER = "observer"


class Certificate(Struct, frozen=True, array_like=True):
    name: str
    role: Role
    signing_key: Key
    receiving_key: Key
    serial: Annotated[int, Meta(ge=0)] = 0
    """Its place in the order of enrolment. Revocation names this, so a name can be enrolled again."""

    def signed_by(self, authority: Ed25519PrivateKey) -> bytes:
        return sign(authority, _PURPOSE, msgpack.encode(self))


@lru_cache(maxsize=512)
def read_certificate(signed: bytes, authority: bytes) -> Certificate | None:
    """The certificate, if this authority signed it."""
    if not verified(Ed25519PublicKey.from_public_bytes(authority), _PURPOSE, signed):
        return None
    return msgpack.decode(signed[:-SIGNATURE_BYTES], type=Certificate)


def sign(key: Ed25519PrivateKey, purpose: bytes, body: bytes) -> bytes:
    """The body and its signature. `purpose` is signed but not sent, so a signature serves nothing else."""
    return body + key.sign(purpose + body)


def verified(key: Ed25519PublicKey, purpose: bytes, signed: bytes) -> bool:
    try:
        key.verify(signed[-SIGNATURE_BYTES:], purpose + signed[:-SIGNATURE_BYTES])
    except InvalidSignature:
        return False
    return True


def derived(secret: bytes, purpose: bytes, salt: bytes | None = None) -> bytes:
    """A key of its own for each purpose."""
    return HKDF(SHA256(), 32, salt, purpose).derive(secret)


def handle_of(name: str, authority: bytes) -> int:
    """The eight bytes that stand for a name within one site."""
    return int.from_bytes(blake2b(name.encode(), key=authority, digest_size=8).digest())
