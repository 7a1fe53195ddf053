"""The one hash, in a module that costs nothing to import."""

import hashlib


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
