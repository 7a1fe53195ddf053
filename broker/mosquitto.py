"""A fleet's listener on Mosquitto, and the files behind it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from broker.access import acl, passwords
from broker.authority import Authority
from fedmq_core.files import write_file
from fedmq_core.protocol.logins import Account

# Without the first, each exchange waits 44 ms. Past the second, a burst is dropped in silence.
TUNING = ["set_tcp_nodelay true", "max_queued_messages 100000"]

_CERTIFICATE, _PASSWORDS, _ACL = "broker.pem", "passwords", "acl"


@dataclass(frozen=True)
class Listener:
    fleet: str
    hosts: Sequence[str]  # for the certificate
    port: int
    address: str | None  # None for all of the machine's
    folder: Path
    certificate_lifetime: timedelta

    def lines(self, folder: Path) -> list[str]:
        """`folder` is ours as Mosquitto finds it."""
        return [
            f"listener {self.port} {self.address or ''}".strip(),
            f"certfile {folder / _CERTIFICATE}",
            f"keyfile {folder / _CERTIFICATE}",
            "allow_anonymous false",
            f"password_file {folder / _PASSWORDS}",
            f"acl_file {folder / _ACL}",
        ]

    def update(self, authority: Authority, accounts: Sequence[Account]) -> bool:
        """Says whether Mosquitto must read its files again."""
        changed = authority.keep_current(
            self.folder / _CERTIFICATE, self.hosts, self.certificate_lifetime
        )
        for name, text in {
            _ACL: acl(self.fleet, accounts),
            _PASSWORDS: passwords(accounts),
        }.items():
            path = self.folder / name
            if not path.exists() or path.read_text() != text:
                write_file(path, text)
                changed = True
        return changed
