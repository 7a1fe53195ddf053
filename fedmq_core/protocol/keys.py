"""Identities: Ed25519 to sign, and HPKE (RFC 9180) over X25519 to encrypt."""

import json
import os
from functools import cache
from pathlib import Path
from typing import Annotated, Self

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives import hashes, hpke
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from pydantic import Field

from fedmq_core.errors import Dropped, UserError
from fedmq_core.files import write_file
from fedmq_core.protocol.logins import PasswordHash, hashed
from fedmq_core.records import Record

KEY_FILE_FORMAT = 1
NONCE_BYTES = 12  # of ChaCha20-Poly1305
MAX_LINEAGE = 100  # changes of keys that the other end may have missed
MAX_FORMER_KEYS = 8  # for which a device still knows its login, and what is addressed to it

_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)

Key = Annotated[bytes, Field(min_length=32, max_length=32)]


def derive_key(secret: bytes, purpose: bytes) -> bytes:
    return HKDF(hashes.SHA256(), length=32, salt=None, info=purpose).derive(secret)


def can_agree(public_key: bytes) -> bool:
    """False for the few X25519 keys with which no secret can be shared."""
    try:
        _probe().exchange(X25519PublicKey.from_public_bytes(public_key))
    except ValueError:
        return False
    return True


_probe = cache(X25519PrivateKey.generate)


class PublicKeys(Record):
    signing: Key
    sealing: Key

    def has_signed(self, signature: bytes, data: bytes) -> bool:
        try:
            Ed25519PublicKey.from_public_bytes(self.signing).verify(signature, data)
        except InvalidSignature:
            return False
        return True

    def verify(self, signature: bytes, data: bytes) -> None:
        if not self.has_signed(signature, data):
            raise Dropped("forged")

    def seal(self, secret: bytes, context: bytes) -> bytes:
        """Encrypts `secret` so that it opens only for this identity, and only in `context`."""
        return _SUITE.encrypt(secret, X25519PublicKey.from_public_bytes(self.sealing), context)


def fleet_identity(name: str, coordinator: PublicKeys) -> bytes:
    """Tells a fleet from any other that a device may join."""
    return coordinator.signing + name.encode()


class Succession(Record):
    """The `previous` keys' word that these replace them."""

    previous: PublicKeys
    keys: PublicKeys
    login: PasswordHash
    signature: bytes = b""

    @property
    def signed_bytes(self) -> bytes:
        return b"fedmq succession" + self.keys.signing + self.keys.sealing + self.login.encode()


class PrivateKeys:
    def __init__(self, signing: bytes, sealing: bytes) -> None:
        self.lineage: list[Succession] = []  # the oldest first
        self._former_passwords: list[str] = []
        self._signing = Ed25519PrivateKey.from_private_bytes(signing)
        self._sealing = X25519PrivateKey.from_private_bytes(sealing)
        self.public = PublicKeys(
            signing=self._signing.public_key().public_bytes_raw(),
            sealing=self._sealing.public_key().public_bytes_raw(),
        )

    @classmethod
    def generate(cls) -> Self:
        return cls(os.urandom(32), os.urandom(32))

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] != KEY_FILE_FORMAT:
                raise UserError(f"{path} was written by a newer fedmq. Upgrade this one.")
            keys = cls(bytes.fromhex(stored["signing"]), bytes.fromhex(stored["sealing"]))
            keys.lineage = [Succession.unpack(bytes.fromhex(link)) for link in stored["lineage"]]
            keys._former_passwords = list(stored["former_passwords"])
            return keys
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{path} is damaged. Restore it from a backup.") from None

    def save(self, path: Path) -> None:
        stored = {
            "format": KEY_FILE_FORMAT,
            "signing": self._signing.private_bytes_raw().hex(),
            "sealing": self._sealing.private_bytes_raw().hex(),
            "lineage": [link.pack().hex() for link in self.lineage],
            "former_passwords": self._former_passwords,
        }
        write_file(path, json.dumps(stored) + "\n")

    @property
    def passwords(self) -> list[str]:
        """For the broker, the newest first."""
        return [self.derive(b"fedmq broker login").hex(), *self._former_passwords]

    def descends_from(self, signing: bytes | None) -> bool:
        """Or is that very identity."""
        return signing in (self.public.signing, *(link.previous.signing for link in self.lineage))

    def successor(self) -> "PrivateKeys":
        """New keys, which whoever trusts these will accept."""
        heir = PrivateKeys.generate()
        link = Succession(previous=self.public, keys=heir.public, login=hashed(heir.passwords[0]))
        link = link.replace(signature=self.sign(link.signed_bytes))
        heir.lineage = [*self.lineage, link][-MAX_LINEAGE:]
        heir._former_passwords = self.passwords[:MAX_FORMER_KEYS]
        return heir

    def sign(self, data: bytes) -> bytes:
        return self._signing.sign(data)

    def agree(self, sealing_key: bytes) -> bytes:
        """The secret shared with another identity. Raises ValueError unless `can_agree`."""
        return self._sealing.exchange(X25519PublicKey.from_public_bytes(sealing_key))

    def derive(self, purpose: bytes) -> bytes:
        """A secret that only this identity can make again."""
        return derive_key(self._sealing.private_bytes_raw(), purpose)

    def unseal(self, sealed: bytes, context: bytes) -> bytes:
        try:
            return _SUITE.decrypt(sealed, self._sealing, context)
        except (InvalidTag, ValueError):
            raise Dropped("forged") from None
