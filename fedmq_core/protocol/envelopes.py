"""Encrypts a device's replies, so that each opens only for the coordinator, and only in its place.

One random key serves a job, which spares both ends a key agreement for each reply. It travels under
HPKE with every reply, so none depends on another having arrived.
"""

import os
from functools import lru_cache
from typing import TypeVar

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from fedmq_core.errors import Dropped
from fedmq_core.protocol.keys import NONCE_BYTES, PrivateKeys, PublicKeys
from fedmq_core.protocol.messages import Reveal, Update

Sealed = TypeVar("Sealed", Update, Reveal)


class Sealer:
    def __init__(self, coordinator: PublicKeys, topic: str) -> None:
        self._coordinator = coordinator
        self._topic = topic
        self._key_for = lru_cache(maxsize=1)(self._new_key)

    def seal(self, reply: Sealed, secret: bytes) -> Sealed:
        cipher, key = self._key_for(reply.job)
        nonce = os.urandom(NONCE_BYTES)
        sealed = nonce + cipher.encrypt(nonce, secret, _place(reply, self._topic))
        return reply.replace(key=key, sealed=sealed)

    def _new_key(self, job: int) -> tuple[ChaCha20Poly1305, bytes]:
        key = os.urandom(32)
        return ChaCha20Poly1305(key), self._coordinator.seal(key, _key_context(self._topic))


class Opener:
    def __init__(self, keys: PrivateKeys) -> None:
        self._keys = keys
        self._newest_keys: dict[str, tuple[bytes, bytes]] = {}  # by topic: as sent, and opened

    def open(self, topic: str, reply: Update | Reveal) -> bytes:
        sent, key = self._newest_keys.get(topic, (None, b""))
        if reply.key != sent:
            key = self._keys.unseal(reply.key, _key_context(topic))
            self._newest_keys[topic] = reply.key, key
        nonce, ciphertext = reply.sealed[:NONCE_BYTES], reply.sealed[NONCE_BYTES:]
        try:
            return ChaCha20Poly1305(key).decrypt(nonce, ciphertext, _place(reply, topic))
        except (InvalidTag, ValueError):
            raise Dropped("forged") from None


def _key_context(topic: str) -> bytes:
    return f"fedmq key {topic}".encode()


def _place(reply: Update | Reveal, topic: str) -> bytes:
    return f"fedmq {reply.type} {topic} {reply.job} {reply.round}".encode()
