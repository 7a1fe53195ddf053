"""Where a broker is and how to log in to it."""

import re
import ssl
from argparse import Namespace
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import unquote, urlsplit

from pydantic import BeforeValidator, model_validator

from fedmq_core.errors import UserError
from fedmq_core.protocol.logins import Login
from fedmq_core.settings import Settings

MAX_ADDRESSES = 32
_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    path: str  # of a WebSocket, with its query
    login: Login = field(repr=False)
    shown: str  # without the login and the path, and so fit for logs

    @classmethod
    def parse(cls, url: str) -> Self:
        with suppress(ValueError):  # whose words may quote a password
            parts = urlsplit(url)
            if parts.scheme in _DEFAULT_PORTS and parts.hostname and parts.port != 0:
                username, password = parts.username, parts.password
                return cls(
                    scheme=parts.scheme,
                    host=parts.hostname,
                    port=parts.port or _DEFAULT_PORTS[parts.scheme],
                    path=(parts.path or "/mqtt") + (f"?{parts.query}" if parts.query else ""),
                    login=Login(username and unquote(username), password and unquote(password)),
                    shown=f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
                )
        raise ValueError(
            "should look like mqtt://host:1883, mqtts://host:8883 or wss://host:443/mqtt "
            "(in a user:password@ before the host, write / as %2F, # as %23 and ? as %3F)"
        )

    @property
    def uses_tls(self) -> bool:
        return self.scheme in ("mqtts", "wss")

    @property
    def uses_websockets(self) -> bool:
        return self.scheme in ("ws", "wss")

    def __str__(self) -> str:
        return self.shown


def _check_urls(given: object) -> str | list[str]:
    urls: list[Any] = given if isinstance(given, list) else [given]
    if not 0 < len(urls) <= MAX_ADDRESSES or not all(isinstance(url, str) for url in urls):
        raise ValueError(f"should be a URL in quotes, or a list of 1 to {MAX_ADDRESSES} of them")
    if any(re.search(r"[,\s]\s*(mqtt|ws)s?://", url) for url in urls):
        raise ValueError('give each address apart: --broker A --broker B, or url = ["A", "B"]')
    addresses = [Address.parse(url) for url in urls]
    if len({address.uses_tls for address in addresses}) > 1:
        raise ValueError("some addresses use TLS and some do not. Use mqtts:// or wss:// for all")
    if len({address.login for address in addresses if address.login.username}) > 1:
        raise ValueError("the addresses have different logins. Give one, which then serves all")
    distinct: list[str] = list(dict.fromkeys(urls))
    return distinct if len(distinct) > 1 else distinct[0]


class BrokerAccess(Settings):
    """`url` and `ca` are the whole fleet's and go into invitations. The rest is this machine's.

    Several URLs lead to one broker, as the nodes of a cluster do.
    """

    url: Annotated[str | list[str], BeforeValidator(_check_urls)]
    ca: str | None = None
    username: str | None = None
    password_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if (self.ca or self.cert_file) and not self.uses_tls:
            raise ValueError("certificates need TLS. Use a URL that starts with mqtts:// or wss://")
        if self.key_file and not self.cert_file:
            raise ValueError("a key file needs its certificate. Give cert_file (--cert-file) too")
        if self.password_file and not self.username:
            raise ValueError("a password needs its login. Give username (--username) too")
        return self

    @classmethod
    def from_options(cls, options: Namespace, url: str | list[str], ca: str | None = None) -> Self:
        """The access that a command's broker options describe, over the defaults given."""
        paths: dict[str, Path | None] = {
            name: getattr(options, name) for name in ("password_file", "cert_file", "key_file")
        }
        files = {name: str(path.absolute()) if path else None for name, path in paths.items()}
        if options.ca_file:
            ca = _certificates_in(options.ca_file)
        values = {**files, "url": options.broker or url, "ca": ca, "username": options.username}
        access = cls.check(values, source="the broker options")
        access.login()  # a file that cannot be used should fail now, not in a daemon
        access.tls_context()
        return access

    @property
    def urls(self) -> list[str]:
        return [self.url] if isinstance(self.url, str) else self.url

    @property
    def addresses(self) -> list[Address]:
        return [Address.parse(url) for url in self.urls]

    @property
    def uses_tls(self) -> bool:
        return self.addresses[0].uses_tls

    @property
    def shared_login(self) -> Login:
        """The one in a URL, which is the whole fleet's."""
        logins = [address.login for address in self.addresses]
        return next((login for login in logins if login.username), logins[0])

    @property
    def files(self) -> list[Path]:
        """Those that a service must be able to read."""
        return [Path(each) for each in (self.password_file, self.cert_file, self.key_file) if each]

    def overlaps(self, other: Self) -> bool:
        places = {(address.host, address.port) for address in self.addresses}
        return any((address.host, address.port) in places for address in other.addresses)

    def login(self) -> Login:
        if self.password_file:
            stored = Path(self.password_file).read_text("utf-8", errors="replace")
            return Login(self.username, stored.rstrip("\r\n"))
        if self.username:
            return Login(self.username, None)
        return self.shared_login

    def tls_context(self) -> ssl.SSLContext | None:
        if not self.uses_tls:
            return None
        try:
            context = ssl.create_default_context(cadata=self.ca)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file, password="")
        except OSError as error:
            files = " and ".join(filter(None, (self.cert_file, self.key_file))) or "the CA"
            raise UserError(
                f"cannot load {files} for TLS: {error.strerror}. "
                "Certificates and keys must be readable PEM files without a passphrase."
            ) from None
        return context

    def __str__(self) -> str:
        return " or ".join(map(str, self.addresses))


def _certificates_in(path: Path) -> str:
    """Only the certificates: a private key kept in the same file must stay out of invitations."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    try:
        certificates = x509.load_pem_x509_certificates(path.read_bytes())
    except ValueError:
        raise UserError(f"{path} holds no PEM certificate. Give the CA's .crt file.") from None
    return "".join(each.public_bytes(Encoding.PEM).decode() for each in certificates)
