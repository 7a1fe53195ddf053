"""The fleet's own certificate authority, and the broker's certificate from it."""

import ipaddress
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from fedmq_core.errors import UserError
from fedmq_core.files import write_file

CA_CERTIFICATE, CA_KEY = "ca.crt", "ca.key"

# A Pi has no battery clock, and may believe that it is 1970.
_SINCE = datetime(1969, 12, 1, tzinfo=UTC)
_FOR_EVER = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)  # RFC 5280, section 4.1.2.5


class Authority:
    def __init__(self, folder: Path) -> None:
        try:
            self._certificate = x509.load_pem_x509_certificate(
                (folder / CA_CERTIFICATE).read_bytes()
            )
            key = load_pem_private_key((folder / CA_KEY).read_bytes(), password=None)
        except ValueError:
            raise UserError(f"the CA in {folder} is damaged. Restore it from a backup.") from None
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        self._key = key

    def keep_current(self, path: Path, hosts: Sequence[str], lifetime: timedelta) -> bool:
        """Renews a certificate and key, in one file, from half way on. Says whether it did."""
        names, now = x509.SubjectAlternativeName(map(_as_name, hosts)), datetime.now(UTC)
        if self._has_issued(path, names, until=now + lifetime / 2):
            return False
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = (
            _draft("broker", key, self._certificate.subject, self._key)
            .not_valid_after(now + lifetime)
            .add_extension(names, critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .sign(self._key, hashes.SHA256())
        )
        write_file(path, certificate.public_bytes(Encoding.PEM) + _as_pem(key))
        return True

    def _has_issued(self, path: Path, names: x509.SubjectAlternativeName, until: datetime) -> bool:
        try:
            certificate = x509.load_pem_x509_certificate(path.read_bytes())
            certificate.verify_directly_issued_by(self._certificate)
        except (FileNotFoundError, ValueError, InvalidSignature):
            return False
        held = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName)
        return held.value == names and certificate.not_valid_after_utc > until


def new_authority(fleet: str) -> dict[str, bytes]:
    """Its files, by name."""
    key, name = ec.generate_private_key(ec.SECP256R1()), f"fedmq {fleet}"[:64]
    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    certificate = (
        _draft(name, key, _subject(name), key)
        .not_valid_after(_FOR_EVER)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
        .sign(key, hashes.SHA256())
    )
    return {CA_CERTIFICATE: certificate.public_bytes(Encoding.PEM), CA_KEY: _as_pem(key)}


def _draft(
    name: str,
    key: ec.EllipticCurvePrivateKey,
    issuer: x509.Name,
    signer: ec.EllipticCurvePrivateKey,
) -> x509.CertificateBuilder:
    public, serial = key.public_key(), x509.random_serial_number()
    signers = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
    return (
        x509.CertificateBuilder(issuer, _subject(name), public, serial)
        .not_valid_before(_SINCE)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
        .add_extension(signers, critical=False)
    )


def _subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _as_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _as_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
