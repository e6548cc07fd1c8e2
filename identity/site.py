"""A site: the authority that certifies devices, and the folder in which it is kept."""

import os
import sqlite3
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from unicodedata import normalize
from urllib.parse import quote

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from msgspec import msgpack
from msgspec.structs import replace

from ..records.errors import InputError, OspaceError
from ..records.feed import check_id
from ..records.files import AnyPath
from .certificate import Certificate, Key, Role, derived, handle_of
from .credentials import NOTICE_SUFFIX, Identity, RandomBytes, Secret, load_secret
from .notice import FIRST_EPOCH, LAST_EPOCH, MAX_ENROLLED, MAX_SETTINGS_BYTES, issue

SITE_FILE = "site.secret"
LOCK_PATIENCE = 60.0
_MAX_FILE_NAME_BYTES = 255


class Site(Secret, frozen=True, kw_only=True, tag="ospace site"):
    authority_secret: Key
    site_key: Key
    epoch: int = FIRST_EPOCH
    signed_notice: bytes = b""
    settings: dict[str, Any] = {}
    enrolled: tuple[Certificate, ...] = ()
    """By serial number, the revoked included."""
    revoked: tuple[int, ...] = ()
    unwritten: tuple[Identity, ...] = ()
    """Enrolled, but perhaps without a file yet. The next command finishes what an interrupted one left."""

    @classmethod
    def new(cls, settings: Mapping[str, Any] | None = None, random: RandomBytes = os.urandom) -> "Site":
        return cls(authority_secret=random(32), site_key=random(32), settings=dict(settings or {}))

    @classmethod
    def load(cls, folder: AnyPath) -> "Site":
        return load_secret(Path(folder, SITE_FILE), cls, "Give a folder that `ospace site init` made.")

    @property
    def members(self) -> list[Certificate]:
        revoked = set(self.revoked)
        return [each for each in self.enrolled if each.serial not in revoked]

    def certify(
        self,
        name: str,
        role: Role = Role.PERSON,
        random: RandomBytes = os.urandom,
        *,
        serial: int = MAX_ENROLLED,
        tls: bool = False,
    ) -> Identity:
        """Without a serial number from `enroll` it cannot be revoked, which suits experiments only."""
        authority = Ed25519PrivateKey.from_private_bytes(self.authority_secret)
        signing, receiving = random(32), random(32)
        certificate = Certificate(
            name,
            role,
            Ed25519PrivateKey.from_private_bytes(signing).public_key().public_bytes_raw(),
            X25519PrivateKey.from_private_bytes(receiving).public_key().public_bytes_raw(),
            serial,
        )
        identity = Identity(
            authority=authority.public_key().public_bytes_raw(),
            signed_certificate=certificate.signed_by(authority),
            signing_secret=signing,
            receiving_secret=receiving,
            channel_key=derived(self.authority_secret, b"ospace channel"),
            signed_notice=self.signed_notice,
            site_key=self.site_key,
            settings=self.settings,
        )
        if not tls:
            return identity
        from .tls import TlsAuthority

        issuer = TlsAuthority(self.authority_secret)
        return replace(
            identity, tls_authority=issuer.certificate, tls_chain=issuer.for_device(serial, signing)
        )

    def rekeyed(self) -> "Site":
        """With a new key, and a notice of its revocations and settings as they now are."""
        if self.epoch == LAST_EPOCH:
            raise InputError(f"A site can change its key {LAST_EPOCH - 1:,} times. Make a new site.")
        authority, key = Ed25519PrivateKey.from_private_bytes(self.authority_secret), os.urandom(32)
        public, back = authority.public_key().public_bytes_raw(), {each.name for each in self.members}
        gone = (self.enrolled[serial].name for serial in reversed(self.revoked))
        barred = [handle_of(name, public) for name in gone if name not in back]
        notice = issue(authority, self.epoch + 1, key, self.revoked, self.settings, barred)
        return replace(self, epoch=self.epoch + 1, site_key=key, signed_notice=notice)


def init_site(folder: AnyPath, settings: Mapping[str, Any] | None = None) -> Site:
    site = Site.new(_fitting(dict(settings or {})))
    try:
        Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {folder}: {error.strerror}. Choose another place."
        ) from error
    site.save(Path(folder, SITE_FILE))
    return site


def enroll(folder: AnyPath, names: Sequence[str], role: Role = Role.PERSON) -> list[Path]:
    """Write an identity file for each name. Nothing is written if any name is refused."""
    with locked(folder) as site:
        if len(site.enrolled) + len(names) > MAX_ENROLLED:
            raise InputError(f"A site can enroll {MAX_ENROLLED:,} devices in its life. Make another site.")
        taken = {_folded(certificate.name) for certificate in site.members}
        for name in names:
            path = identity_path(folder, check_id(name))
            if _folded(name) in taken:
                raise InputError(
                    f"{name!r} is already enrolled in {folder}. Choose another name, or revoke it first."
                )
            if len(os.fsencode(path.name + NOTICE_SUFFIX)) > _MAX_FILE_NAME_BYTES:
                raise InputError(f"{name!r} is too long to be a file's name. Choose a shorter one.")
            if os.path.lexists(path) and not _is_revoked(path, site):
                raise InputError(f"{path} already exists, and is not a revoked identity. Move it away first.")
            taken.add(_folded(name))
        numbered = enumerate(names, len(site.enrolled))
        new = tuple(site.certify(name, role, serial=serial, tls=True) for serial, name in numbered)
        site = replace(site, enrolled=(*site.enrolled, *(each.certificate for each in new)), unwritten=new)
        site.save(Path(folder, SITE_FILE), overwrite=True)
        _write_identities(folder, site)
    return [identity_path(folder, name) for name in names]


def revoke(folder: AnyPath, name: str) -> Site:
    """Record that a name's identity is shut out, under a new site key. To do it twice changes nothing."""
    with locked(folder) as site:
        serials = [each.serial for each in site.enrolled if _folded(each.name) == _folded(name)]
        if not serials:
            raise InputError(f"{name!r} is not enrolled in {folder}. See `ospace site list {folder}`.")
        if serials[-1] not in site.revoked:
            site = replace(site, revoked=(*site.revoked, serials[-1])).rekeyed()
        return _renew(folder, site)


def change_settings(folder: AnyPath, changes: Mapping[str, Any]) -> Site:
    """Record new settings in a notice. An empty value goes back to the default."""
    with locked(folder) as site:
        settings = {name: value for name, value in {**site.settings, **changes}.items() if value != ""}
        if settings != site.settings:
            site = replace(site, settings=_fitting(settings)).rekeyed()
        return _renew(folder, site)


def identity_path(folder: AnyPath, name: str) -> Path:
    """A name stays text: what a file system would read as more is percent-encoded."""
    safe = "".join(quote(each, safe="") if each in '%/\\:*?"<>|' else each for each in name)
    return Path(folder, f"{safe}.identity")


@contextmanager
def locked(folder: AnyPath) -> Generator[Site]:
    """The site, which no other command changes meanwhile."""
    Site.load(folder)
    try:
        # SQLite's lock works on every system, and goes with its process however that ends.
        with closing(sqlite3.connect(Path(folder, ".lock"), LOCK_PATIENCE, isolation_level=None)) as lock:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
            yield _write_identities(folder, Site.load(folder))
    except sqlite3.Error as error:
        raise OspaceError(
            f"Cannot lock {folder}: {error}. It must be writable, and other site commands must end."
        ) from error


def _write_identities(folder: AnyPath, site: Site) -> Site:
    if site.unwritten:
        for identity in site.unwritten:
            path = identity_path(folder, identity.certificate.name)
            if not path.exists() or _is_revoked(path, site):
                identity.save(path, overwrite=path.exists())
        site = replace(site, unwritten=())
        site.save(Path(folder, SITE_FILE), overwrite=True)
    return site


def _renew(folder: AnyPath, site: Site) -> Site:
    """Save the site, and bring up to date the identity files that are still in its folder."""
    site.save(Path(folder, SITE_FILE), overwrite=True)
    for certificate in site.members:
        path = identity_path(folder, certificate.name)
        with suppress(InputError):  # moved to its device, which catches up by itself
            old = load_secret(path, Identity, "")
            if (new := old.told(site.signed_notice)) is not old and old.certificate == certificate:
                new.given(site.site_key).save(path, overwrite=True)
    return site


def _is_revoked(path: Path, site: Site) -> bool:
    try:
        return Identity.load(path).certificate in [site.enrolled[serial] for serial in site.revoked]
    except InputError:
        return False


def _fitting(settings: dict[str, Any]) -> dict[str, Any]:
    if len(msgpack.encode(settings)) > MAX_SETTINGS_BYTES:
        raise InputError(f"A site's settings may take {MAX_SETTINGS_BYTES} bytes. Give some to `run --set`.")
    return settings


def _folded(name: str) -> str:
    """Names that some file systems take for the same."""
    return normalize("NFC", name).casefold()
