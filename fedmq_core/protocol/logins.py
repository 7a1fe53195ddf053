"""Logins on a Mosquitto that fedmq looks after. The coordinator keeps only their hashes."""

import os
from base64 import b64encode
from typing import Annotated, Literal, NamedTuple

from cryptography.hazmat.primitives.hashes import SHA512
from cryptography.hazmat.primitives.kdf.pbkdf2 import PBKDF2HMAC
from pydantic import Field

# A device logs in under its name. The others' names have a dot, which no device's can have.
COORDINATOR = "fedmq.coordinator"

_ITERATIONS = 101  # as mosquitto_passwd does; our passwords are random, so more would add nothing

PasswordHash = Annotated[str, Field(pattern=r"^\$7\$101\$[A-Za-z0-9+/]{16}\$[A-Za-z0-9+/]{86}==$")]


class Login(NamedTuple):
    username: str | None
    password: str | None


class Account(NamedTuple):
    username: str
    password_hash: str
    role: Literal["coordinator", "device", "invited", "reader"]


def invited(device: str, secret_digest: bytes) -> str:
    return f"{device}.{secret_digest.hex()[:8]}"


def reader(name: str) -> str:
    return f"{name}.reader"


def hashed(password: str) -> str:
    """As in Mosquitto's password file."""
    salt = os.urandom(12)
    key = PBKDF2HMAC(SHA512(), 64, salt, _ITERATIONS).derive(password.encode())
    return f"$7${_ITERATIONS}${b64encode(salt).decode()}${b64encode(key).decode()}"
