"""The logins that the fleet's broker should have."""

import secrets
import time

from fedmq_core.database import Database
from fedmq_core.errors import UserError
from fedmq_core.protocol.logins import Account, hashed, invited, reader


class LoginStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def accounts(self) -> list[Account]:
        """All but the coordinator's own."""
        select, now = self._database.execute, time.time()
        is_open = "SELECT device, secret_digest, login FROM invitations WHERE expires_at > ?"
        return [
            *(
                Account(name, login, "device")
                for name, login in select("SELECT name, login FROM members")
            ),
            *(Account(invited(*it), login, "invited") for *it, login in select(is_open, (now,))),
            *(
                Account(reader(name), login, "reader")
                for name, login in select("SELECT * FROM readers")
            ),
        ]

    def readers(self) -> list[str]:
        return [
            name for (name,) in self._database.execute("SELECT name FROM readers ORDER BY name")
        ]

    def add_reader(self, name: str) -> str:
        """Gives its password, which replaces any earlier one."""
        password = secrets.token_hex(16)
        self._database.execute("REPLACE INTO readers VALUES (?, ?)", (name, hashed(password)))
        return password

    def remove_reader(self, name: str) -> None:
        if not self._database.execute("DELETE FROM readers WHERE name = ?", (name,)).rowcount:
            raise UserError(f"there is no login for {name!r}. `fedmq login` lists them.")
