"""A throwaway certificate authority."""

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

PEM = serialization.Encoding.PEM


class Authority:
    def __init__(self, folder, name="ca"):
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = name
        may_sign = x509.KeyUsage(*[False] * 5, True, True, False, False)
        authority = x509.BasicConstraints(ca=True, path_length=None)
        self.certificate, self.key = self._sign(name, self._key, [authority, may_sign], True)

    def issue(self, name, address="127.0.0.1", days_ahead=0):
        host = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
        return self._sign(name, ec.generate_private_key(ec.SECP256R1()), [host], False, days_ahead)

    def _sign(self, name, key, extensions, critical, days_ahead=0):
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(
            _subject(self._name),
            _subject(name),
            key.public_key(),
            x509.random_serial_number(),
            now + (days_ahead - 1) * day,
            now + (days_ahead + 1) * day,
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical)
        for identifier in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(identifier, critical=False)
        certificate, key_file = self._folder / f"{name}.crt", self._folder / f"{name}.key"
        certificate.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(PEM))
        key_file.write_bytes(
            key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
        return certificate, key_file


def _subject(name):
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
