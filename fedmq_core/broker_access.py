"""Where a broker is and how to log in to it."""

import ssl
from argparse import Namespace
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import SplitResult, unquote, urlsplit

from pydantic import AfterValidator, model_validator

from fedmq_core.errors import UserError
from fedmq_core.protocol.logins import Login
from fedmq_core.settings import Settings

_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}


def _check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in _DEFAULT_PORTS and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise ValueError(
        "should look like mqtt://host:1883, mqtts://host:8883 or wss://host:443/mqtt "
        "(in a user:password@ before the host, write / as %2F, # as %23 and ? as %3F)"
    )


class BrokerAccess(Settings):
    """`url` and `ca` are the whole fleet's and go into invitations. The rest is this machine's."""

    url: Annotated[str, AfterValidator(_check_url)]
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
    def from_options(cls, options: Namespace, url: str, ca: str | None = None) -> Self:
        """The access that a command's broker options describe, over the defaults given."""
        paths: dict[str, Path | None] = {
            name: getattr(options, name) for name in ("password_file", "cert_file", "key_file")
        }
        values = {name: str(path.absolute()) if path else None for name, path in paths.items()}
        if options.ca_file:
            ca = _certificates_in(options.ca_file)
        values |= {"url": options.broker or url, "ca": ca, "username": options.username}
        access = cls.check(values, source="the broker options")
        access.login()  # a file that cannot be used should fail now, not in a daemon
        access.tls_context()
        return access

    @property
    def address(self) -> SplitResult:
        return urlsplit(self.url)

    @property
    def host(self) -> str:
        return str(self.address.hostname)

    @property
    def port(self) -> int:
        return self.address.port or _DEFAULT_PORTS[self.address.scheme]

    @property
    def uses_tls(self) -> bool:
        return self.address.scheme in ("mqtts", "wss")

    @property
    def uses_websockets(self) -> bool:
        return self.address.scheme in ("ws", "wss")

    @property
    def files(self) -> list[Path]:
        """Those that a service must be able to read."""
        return [Path(each) for each in (self.password_file, self.cert_file, self.key_file) if each]

    def login(self) -> Login:
        if self.password_file:
            stored = Path(self.password_file).read_text("utf-8", errors="replace")
            return Login(self.username, stored.rstrip("\r\n"))
        if self.username:
            return Login(self.username, None)
        username, password = self.address.username, self.address.password
        return Login(username and unquote(username), password and unquote(password))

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
        """The URL without its login, fit for logs."""
        return f"{self.address.scheme}://{self.address.netloc.rpartition('@')[2]}"


def _certificates_in(path: Path) -> str:
    """Only the certificates: a private key kept in the same file must stay out of invitations."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    try:
        certificates = x509.load_pem_x509_certificates(path.read_bytes())
    except ValueError:
        raise UserError(f"{path} holds no PEM certificate. Give the CA's .crt file.") from None
    return "".join(each.public_bytes(Encoding.PEM).decode() for each in certificates)
