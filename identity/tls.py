"""X.509 for a broker's mutual TLS. It holds pseudonyms only, and is valid whatever a clock says."""

from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from .certificate import derived

_ALWAYS = datetime(1950, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
_ISSUER = "ospace site"


class TlsAuthority:
    def __init__(self, authority_secret: bytes) -> None:
        self._secret = authority_secret
        self._key = Ed25519PrivateKey.from_private_bytes(derived(authority_secret, b"ospace tls authority"))
        self.certificate = self._certify(self._key, _ISSUER, None)

    def pseudonym(self, serial: int) -> str:
        """A device's user name at the broker."""
        return derived(self._secret, b"ospace pseudonym", serial.to_bytes(4))[:8].hex()

    def for_device(self, serial: int, signing_secret: bytes) -> str:
        """A key and its certificate. It is good for a client only, so no device can pose as the broker."""
        secret = derived(signing_secret, b"ospace tls device")
        return self._chain(secret, self.pseudonym(serial), ExtendedKeyUsageOID.CLIENT_AUTH)

    def for_broker(self) -> str:
        secret = derived(self._secret, b"ospace tls broker")
        return self._chain(secret, "ospace broker", ExtendedKeyUsageOID.SERVER_AUTH)

    def _chain(self, secret: bytes, name: str, use: x509.ObjectIdentifier) -> str:
        key = Ed25519PrivateKey.from_private_bytes(secret)
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        return private.decode() + self._certify(key, name, use)

    def _certify(self, key: Ed25519PrivateKey, name: str, use: x509.ObjectIdentifier | None) -> str:
        public, is_authority = key.public_key(), use is None
        issuer, subject = (x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, n)]) for n in (_ISSUER, name))
        serial = int.from_bytes(public.public_bytes_raw()[:16]) + 1
        builder = (
            x509.CertificateBuilder(issuer, subject, public, serial, *_ALWAYS)
            .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), False)
        )
        if use:
            builder = builder.add_extension(x509.ExtendedKeyUsage([use]), critical=True)
        return builder.sign(self._key, None).public_bytes(Encoding.PEM).decode()
