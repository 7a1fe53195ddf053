"""The one-time token that tells a device where its fleet is and whom to trust there."""

import base64
from typing import Self

from fedmq_core.broker_access import BrokerAccess
from fedmq_core.errors import UserError
from fedmq_core.hashing import digest
from fedmq_core.protocol.keys import Key, PublicKeys, can_agree, derive_key
from fedmq_core.protocol.logins import invited
from fedmq_core.protocol.topics import Name
from fedmq_core.records import Record

PREFIX = "fedmq1_"  # the digit is the token format's version
MAX_TOKEN_CHARACTERS = 65_536
_CHECKSUM_BYTES = 4


def invitation_password(secret: bytes) -> str:
    return derive_key(secret, b"fedmq invitation login").hex()


class Invitation(Record):
    fleet: Name
    device: Name
    secret: Key
    coordinator: PublicKeys
    broker: str | list[str]
    ca: str | None = None
    has_login: bool = False  # the broker gives each invitation and device one of its own
    replaces_at: float | None = None  # until then, an earlier device may have used the readings
    holder: Key | None = None  # the signing key of that device, unless it is revoked

    @property
    def id(self) -> str:
        return digest(self.secret).hex()[:16]

    @property
    def login(self) -> list[str] | None:
        username = invited(self.device, digest(self.secret))
        return [username, invitation_password(self.secret)] if self.has_login else None

    def token(self) -> str:
        packed = self.pack()
        checked = packed + digest(packed)[:_CHECKSUM_BYTES]
        return PREFIX + base64.urlsafe_b64encode(checked).decode().rstrip("=")

    @classmethod
    def from_token(cls, token: str) -> Self:
        token = "".join(token.split())  # mail and terminals wrap long lines
        if not token.startswith(PREFIX) or len(token) > MAX_TOKEN_CHARACTERS:
            raise UserError(
                f"that is not a token: one starts with {PREFIX} and is printed by `fedmq invite`."
            )
        try:
            checked = base64.urlsafe_b64decode(token.removeprefix(PREFIX) + "==")
            packed, checksum = checked[:-_CHECKSUM_BYTES], checked[-_CHECKSUM_BYTES:]
            if digest(packed)[:_CHECKSUM_BYTES] != checksum:
                raise ValueError("wrong checksum")
            invitation = cls.unpack(packed)
            BrokerAccess(url=invitation.broker, ca=invitation.ca)
            if not can_agree(invitation.coordinator.sealing):
                raise ValueError("nothing can be sealed to this coordinator")
            return invitation
        except ValueError:
            raise UserError(
                "the token is cut short or altered. Copy one whole line from `fedmq invite`."
            ) from None
