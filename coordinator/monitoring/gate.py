"""Who may look."""

import hmac
from base64 import b64decode
from dataclasses import dataclass, field
from hashlib import sha256
from http import HTTPStatus
from ipaddress import ip_address
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from coordinator.monitoring.exchange import Refused, Request
from coordinator.monitoring.settings import DashboardSettings
from fedmq_core.errors import UserError

MIN_TOKEN_LENGTH, MAX_TOKEN_LENGTH = 16, 1024
_MAKE_ONE = "Make one with: openssl rand -hex 32"


@dataclass(frozen=True)
class Gate:
    on_loopback: bool
    token: bytes | None = field(repr=False)

    @classmethod
    def of(cls, settings: DashboardSettings, fleet_path: Path) -> Self:
        if settings.token_file:
            return cls(settings.is_loopback, _read_token(fleet_path / settings.token_file))
        if not settings.is_loopback:
            raise UserError(
                f"other machines can reach {settings.host}, so it needs a token. Under [dashboard] "
                f"in coordinator.toml, set token_file to a file that holds one. {_MAKE_ONE}"
            )
        return cls(on_loopback=True, token=None)

    def admit(self, request: Request) -> None:
        # Any web site can point its own name at 127.0.0.1, but the browser then sends that name.
        if self.on_loopback and not _names_loopback(request.headers.get("Host", "")):
            raise Refused(
                HTTPStatus.FORBIDDEN,
                "This dashboard answers only to localhost. Open it by that name, "
                "or have your proxy send Host: localhost.",
            )
        offered = _offered_token(request.headers.get("Authorization", ""))
        if self.token and not _is_same(offered, self.token):
            raise Refused(
                HTTPStatus.UNAUTHORIZED,
                "Give the dashboard's token: as the password, with any user name, "
                "or as Authorization: Bearer TOKEN.",
                {"WWW-Authenticate": 'Basic realm="fedmq", charset="UTF-8"'},
            )


def _read_token(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            token = file.read(2 * MAX_TOKEN_LENGTH).strip()
    except OSError as error:
        raise UserError(
            f"cannot read the token in {path}: {error.strerror}. "
            "Check token_file under [dashboard] in coordinator.toml."
        ) from None
    is_one_word = token.isascii() and len(token.split()) == 1
    if not (is_one_word and MIN_TOKEN_LENGTH <= len(token) <= MAX_TOKEN_LENGTH):
        raise UserError(
            f"{path} should hold one token of {MIN_TOKEN_LENGTH} to {MAX_TOKEN_LENGTH} "
            f"ASCII characters, without spaces. {_MAKE_ONE}"
        )
    return token


def _names_loopback(host: str) -> bool:
    """At any port, as an SSH tunnel may end on another."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False


def _offered_token(authorization: str) -> bytes:
    """Scrapers send Bearer. Browsers ask for Basic, which keeps the token out of addresses."""
    scheme, _, credentials = authorization.partition(" ")
    try:
        match scheme.lower():
            case "bearer":
                return credentials.strip().encode("ascii")
            case "basic":
                return b64decode(credentials).partition(b":")[2]
    except ValueError:
        pass
    return b""


def _is_same(offered: bytes, token: bytes) -> bool:
    """Comparing digests hides the token's length too."""
    return hmac.compare_digest(sha256(offered).digest(), sha256(token).digest())
