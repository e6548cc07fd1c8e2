"""An identity file: all that one device needs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from ..records.errors import InputError
from ..records.files import AnyPath, whole
from .certificate import Certificate, Key, derived, read_certificate
from .notice import FIRST_EPOCH, Notice, read_notice

RandomBytes = Callable[[int], bytes]
Stored = TypeVar("Stored", bound="Secret")

FORMAT_VERSION = 1
NOTICE_SUFFIX = ".notice"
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
        if fields.get("format") != kind.__struct_config__.tag:
            raise msgspec.DecodeError
        return msgspec.convert(fields, kind)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {remedy}") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not an {kind.__struct_config__.tag} file, or is damaged. {remedy}"
        ) from error


class Update(Secret, frozen=True, kw_only=True, tag="ospace notice"):
    """The latest notice that a device has heard, kept beside its identity."""

    signed_notice: bytes
    site_key: Key | None


class Identity(Secret, frozen=True, kw_only=True, tag="ospace identity"):
    authority: Key
    signed_certificate: bytes
    signing_secret: Key
    receiving_secret: Key
    channel_key: Key
    """For the catch-up channel. It never changes, so a revoked device keeps it."""
    signed_notice: bytes = b""
    """Empty until the site has changed its key."""
    site_key: Key | None
    """None between hearing a notice and being given the key that it names."""
    settings: dict[str, Any] = {}
    tls_authority: str = ""
    tls_chain: str = ""
    """In PEM: what the site's broker is checked against, and this device's key and certificate for it."""
    path: str | UnsetType = UNSET
    """The file that this was loaded from. Notices are kept beside it."""
    visitor: bool | UnsetType = UNSET
    """Only look on, without displacing the agent that has this identity."""

    @classmethod
    def load(cls, path: AnyPath) -> "Identity":
        remedy = "Use a file that `ospace site enroll DIR NAME` wrote."
        identity = load_secret(path, cls, remedy)
        certificate = read_certificate(identity.signed_certificate, identity.authority)
        own_key = Ed25519PrivateKey.from_private_bytes(identity.signing_secret).public_key()
        if not certificate or certificate.signing_key != own_key.public_bytes_raw():
            raise InputError(f"{path} is damaged: its certificate does not match its keys. {remedy}")
        notice, key = identity.notice, identity.site_key
        if identity.signed_notice and not (notice and (key is None or notice.names(key))):
            raise InputError(f"{path} is damaged: its notice is not its site's. {remedy}")
        identity = replace(identity, path=str(Path(path).absolute()))
        if (beside := Path(f"{path}{NOTICE_SUFFIX}")).exists():
            kept = load_secret(
                beside, Update, "Delete it, and the device asks its peers for the notice again."
            )
            identity = identity.told(kept.signed_notice)
            identity = identity.given(kept.site_key) if kept.site_key else identity
        return identity

    def save(self, path: AnyPath, *, overwrite: bool = False) -> None:
        Secret.save(replace(self, path=UNSET, visitor=UNSET), path, overwrite=overwrite)

    def keep_notice(self) -> None:
        """Store the notice and its key as one file, so that a power cut cannot undo a revocation."""
        if self.path and not self.visitor:
            update = Update(signed_notice=self.signed_notice, site_key=self.site_key)
            update.save(f"{self.path}{NOTICE_SUFFIX}", overwrite=True)

    def told(self, signed_notice: bytes) -> "Identity":
        """After hearing this, if it is a later notice of this site. The old key is given up at once."""
        notice = read_notice(signed_notice, self.authority)
        if notice is None or notice.epoch <= self.epoch:
            return self
        return replace(self, signed_notice=signed_notice, site_key=None)

    def given(self, site_key: bytes) -> "Identity":
        """With this key and the settings that it unlocks, if it is the one that the notice names."""
        if self.site_key or not (notice := self.notice) or not notice.names(site_key):
            return self
        return replace(self, site_key=site_key, settings=notice.contents(site_key).settings)

    @property
    def certificate(self) -> Certificate:
        certificate = read_certificate(self.signed_certificate, self.authority)
        assert certificate, "checked when it was made or loaded"
        return certificate

    @property
    def notice(self) -> Notice | None:
        return read_notice(self.signed_notice, self.authority) if self.signed_notice else None

    @property
    def epoch(self) -> int:
        return notice.epoch if (notice := self.notice) else FIRST_EPOCH

    @property
    def site_id(self) -> str:
        """A pseudonym for the site, in topics and announcements."""
        return derived(self.channel_key, b"ospace site id")[:4].hex()

    @property
    def barred(self) -> tuple[int, ...]:
        """The handles of revoked names."""
        return notice.contents(self.site_key).barred if (notice := self.notice) and self.site_key else ()

    def knows_revoked(self, certificate: Certificate) -> bool:
        return (notice := self.notice) is not None and notice.revokes(certificate.serial)
