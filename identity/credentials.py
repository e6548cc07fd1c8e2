"""An identity file: all that one device needs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Struct

from ..records.errors import InputError
from ..records.files import AnyPath, whole
from .certificate import Certificate, Key, read_certificate

RandomBytes = Callable[[int], bytes]
Stored = TypeVar("Stored", bound="Secret")

FORMAT_VERSION = 1
_MAX_FILE_BYTES = 16 << 20


class Secret(Struct, frozen=True, kw_only=True, tag_field="format"):
    """A versioned JSON file that only its owner may read."""

    version: int = FORMAT_VERSION

    def save(self, path: AnyPath, *, overwrite: bool = False) -> None:
        with whole(path, private=True, overwrite=overwrite) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(self)) + b"\n")

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"  # keys stay out of logs and tracebacks


def load_secret(path: AnyPath, kind: type[Stored], remedy: str) -> Stored:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            fields = msgspec.json.decode(file.read(_MAX_FILE_BYTES), type=dict[str, Any])
        if isinstance(version := fields.get("version"), int) and version > FORMAT_VERSION:
            raise InputError(f"{path} has format version {version}, from a newer ospace. Upgrade ospace.")
        return msgspec.convert(fields, kind)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {remedy}") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path} is not an {kind.__struct_config__.tag} file, or is damaged. {remedy}"
        ) from error


class Identity(Secret, frozen=True, kw_only=True, tag="ospace identity"):
    authority: Key
    signed_certificate: bytes
    signing_secret: Key
    receiving_secret: Key
    epoch: int
    site_key: Key
    settings: dict[str, Any] = {}
    """The site's settings when this device was enrolled."""

    @classmethod
    def load(cls, path: AnyPath) -> "Identity":
        remedy = "Use a file that `ospace site enroll DIR NAME` wrote."
        identity = load_secret(path, cls, remedy)
        certificate = read_certificate(identity.signed_certificate, identity.authority)
        own_key = Ed25519PrivateKey.from_private_bytes(identity.signing_secret).public_key()
        if not certificate or certificate.signing_key != own_key.public_bytes_raw():
            raise InputError(f"{path} is damaged: its certificate does not match its keys. {remedy}")
        return identity

    @property
    def certificate(self) -> Certificate:
        certificate = read_certificate(self.signed_certificate, self.authority)
        assert certificate, "checked when it was made or loaded"
        return certificate
