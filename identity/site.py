"""A site: the authority that certifies devices, and the folder in which it is kept."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from msgspec.structs import replace

from ..records.errors import InputError
from ..records.feed import check_id
from ..records.files import AnyPath
from .certificate import Certificate, Key, Role
from .credentials import Identity, RandomBytes, Secret, load_secret

SITE_FILE = "site.secret"


class Site(Secret, frozen=True, kw_only=True, tag="ospace site"):
    authority_secret: Key
    site_key: Key
    epoch: int = 1
    settings: dict[str, Any] = {}
    enrolled: tuple[Certificate, ...] = ()

    @classmethod
    def new(cls, settings: Mapping[str, Any] | None = None, random: RandomBytes = os.urandom) -> "Site":
        return cls(authority_secret=random(32), site_key=random(32), settings=dict(settings or {}))

    @classmethod
    def load(cls, folder: AnyPath) -> "Site":
        return load_secret(Path(folder, SITE_FILE), cls, "Give a folder that `ospace site init` made.")

    def certify(self, name: str, role: Role = Role.PERSON, random: RandomBytes = os.urandom) -> Identity:
        authority = Ed25519PrivateKey.from_private_bytes(self.authority_secret)
        signing, receiving = random(32), random(32)
        certificate = Certificate(
            name,
            role,
            Ed25519PrivateKey.from_private_bytes(signing).public_key().public_bytes_raw(),
            X25519PrivateKey.from_private_bytes(receiving).public_key().public_bytes_raw(),
        )
        return Identity(
            authority=authority.public_key().public_bytes_raw(),
            signed_certificate=certificate.signed_by(authority),
            signing_secret=signing,
            receiving_secret=receiving,
            epoch=self.epoch,
            site_key=self.site_key,
            settings=self.settings,
        )


def init_site(folder: AnyPath, settings: Mapping[str, Any] | None = None) -> Site:
    try:
        Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {folder}: {error.strerror}. Choose another place."
        ) from error
    site = Site.new(settings)
    site.save(Path(folder, SITE_FILE))
    return site


def enroll(folder: AnyPath, names: Sequence[str], role: Role = Role.PERSON) -> list[Path]:
    """Write an identity file for each name. Nothing is written if any name is refused."""
    site = Site.load(folder)
    taken = {certificate.name.casefold() for certificate in site.enrolled}
    for name in names:
        check_id(name)
        if name.casefold() in taken:
            raise InputError(
                f"{name!r} is already enrolled in {folder}. Choose another name, or revoke it first."
            )
        taken.add(name.casefold())
    identities = [site.certify(name, role) for name in names]
    enrolled = (*site.enrolled, *(identity.certificate for identity in identities))
    replace(site, enrolled=enrolled).save(Path(folder, SITE_FILE), overwrite=True)
    paths = [identity_path(folder, name) for name in names]
    for identity, path in zip(identities, paths, strict=True):
        identity.save(path)
    return paths


def identity_path(folder: AnyPath, name: str) -> Path:
    """A name stays text: what a file system would read as more is percent-encoded."""
    safe = "".join(quote(each, safe="") if each in '%/\\:*?"<>|' else each for each in name)
    return Path(folder, f"{safe}.identity")
