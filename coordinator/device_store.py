"""Invitations, enrolled devices and the daemon's own health, as stored."""

import json
import math
import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from fedmq_core.database import Database
from fedmq_core.errors import Dropped, DropReason, UserError
from fedmq_core.hashing import digest
from fedmq_core.privacy.accounting import DEFAULT_LIFETIME_EPSILON
from fedmq_core.protocol.invitation import invitation_password
from fedmq_core.protocol.keys import PublicKeys
from fedmq_core.protocol.logins import hashed
from fedmq_core.protocol.status import Reason
from fedmq_core.settings import suggest

SPENT_INVITATIONS_KEPT = 8  # for each name, to tell their holders why they no longer work


class Sighting(NamedTuple):
    name: str
    online: bool
    version: str | None
    profile: str | None
    sits_out: Reason | None
    cloned: bool
    faulty: bool
    spent: float | None
    lifetime_epsilon: float | None


class DeviceStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def invite(self, names: Iterable[str], lifetime_seconds: float) -> dict[str, bytes]:
        """A secret for each name. Only digests are stored, so the database holds no token."""
        issued = {name: secrets.token_bytes(32) for name in names}
        expiry = time.time() + lifetime_seconds
        rows = [
            (digest(secret), name, expiry, hashed(invitation_password(secret)))
            for name, secret in issued.items()
        ]
        with self._database.transaction():
            self._database.executemany("INSERT INTO invitations VALUES (?, ?, ?, ?, NULL)", rows)
            self._database.executemany(
                """
                DELETE FROM invitations WHERE rowid IN (
                    SELECT rowid FROM invitations WHERE device = ?1 AND expires_at < ?2
                        AND NOT EXISTS (
                            SELECT 1 FROM devices WHERE name = ?1 AND joined_with = used_by
                        )
                    ORDER BY rowid DESC LIMIT -1 OFFSET ?3
                )
                """,
                [(name, time.time(), SPENT_INVITATIONS_KEPT) for name in issued],
            )
        return issued

    def is_invited(self, name: str, at: float = -math.inf) -> bool:
        """Or, without a time, ever was."""
        query = "SELECT count(*) FROM invitations WHERE device = ? AND expires_at > ?"
        return bool(self._database.value(query, name, at))

    def redeem(
        self, name: str, secret: bytes, keys: PublicKeys, login: str
    ) -> Literal["enrolled", "repeated", "expired", "used"]:
        with self._database.transaction():
            invitation = self._database.execute(
                "SELECT * FROM invitations WHERE secret_digest = ? AND device = ?",
                (digest(secret), name),
            ).fetchone()
            if invitation is None:
                raise Dropped("forged")
            if invitation["used_by"] is not None:
                # A device whose welcome was lost asks again. One that was replaced stays out.
                holds = "SELECT count(*) FROM members WHERE name = ? AND signing_key = ?"
                is_holder = self._database.value(holds, name, keys.signing)
                return "repeated" if is_holder else "used"
            if invitation["expires_at"] < time.time():
                return "expired"
            self._database.execute(
                "UPDATE invitations SET used_by = ? WHERE secret_digest = ?",
                (keys.signing, digest(secret)),
            )
            self._void_invitations(name)  # any other could take the name over later
            self._database.execute(
                """
                REPLACE INTO devices (name, signing_key, sealing_key, login, joined_with)
                VALUES (?1, ?2, ?3, ?4, ?2)
                """,
                (name, keys.signing, keys.sealing, login),
            )
            return "enrolled"

    def revoke(self, names: Sequence[str]) -> None:
        with self._database.transaction():
            ever_invited = self._database.execute("SELECT DISTINCT device FROM invitations")
            self._check_known(names, [name for (name,) in ever_invited])
            for name in names:
                self._void_invitations(name)
                self._database.execute(
                    """
                    UPDATE devices SET online = FALSE, revoked_at = CURRENT_TIMESTAMP
                    WHERE name = ? AND revoked_at IS NULL
                    """,
                    (name,),
                )

    def void_all_invitations(self) -> list[str]:
        with self._database.transaction():
            names = list(self.invited())
            self._database.execute("UPDATE invitations SET expires_at = 0")
        return names

    def ask_to_rekey(self, names: Sequence[str]) -> None:
        with self._database.transaction():
            self._check_known(names, list(self.keys()))
            statement = "UPDATE devices SET rekey_due = TRUE WHERE name = ?"
            self._database.executemany(statement, [(name,) for name in names])

    def rekey(self, name: str, keys: PublicKeys, login: str) -> None:
        self._database.execute(
            """
            UPDATE devices SET signing_key = ?, sealing_key = ?, login = ?, rekey_due = FALSE,
                keys_since = CURRENT_TIMESTAMP
            WHERE name = ?
            """,
            (keys.signing, keys.sealing, login, name),
        )

    def keys(self) -> dict[str, PublicKeys]:
        return {
            row["name"]: PublicKeys(signing=row["signing_key"], sealing=row["sealing_key"])
            for row in self._database.execute("SELECT * FROM members")
        }

    def holders(self, names: Iterable[str]) -> dict[str, bytes | None]:
        """Of those that were ever enrolled, each one's signing key, or None if it is revoked."""
        query = "SELECT name, iif(revoked_at ISNULL, signing_key, NULL) FROM devices WHERE name = ?"
        return dict(tuple(row) for name in names for row in self._database.execute(query, (name,)))

    def revoked(self) -> list[str]:
        return self._names("revoked_at NOT NULL")

    def faulty(self) -> list[str]:
        return self._names("faulty AND revoked_at IS NULL")

    def spent(self) -> dict[str, float | None]:
        """The most that a device of each name has said that it has spent."""
        return dict(map(tuple, self._database.execute("SELECT name, spent FROM device_budgets")))

    def lifetime_epsilons(self) -> list[float]:
        """Of each member. One that has not said is taken to allow the default."""
        query = "SELECT lifetime_epsilon FROM members LEFT JOIN device_budgets USING (name)"
        return [cap or DEFAULT_LIFETIME_EPSILON for (cap,) in self._database.execute(query)]

    def due_to_rekey(self) -> list[str]:
        return self._names("rekey_due")

    def invited(self) -> dict[str, str]:
        """The names that have a token open, and until when."""
        query = """
            SELECT device, datetime(max(expires_at), 'unixepoch') FROM invitations
            WHERE expires_at > ? GROUP BY device
        """
        return dict(map(tuple, self._database.execute(query, (time.time(),))))

    def boot(self) -> int:
        """A number above any that an earlier start got, after a restore from a backup too."""
        with self._database.transaction():
            self._database.execute("UPDATE devices SET online = FALSE, sits_out = NULL")
            self._database.execute(
                "UPDATE daemon SET boot = max(boot + 1, ?), connected = FALSE, dropped = '{}'",
                (int(time.time()),),
            )
            return int(self._database.value("SELECT boot FROM daemon"))

    def generation(self) -> bytes:
        """Changes when a command replaces the keys or the data under a running daemon."""
        return bytes(self._database.value("SELECT generation FROM daemon"))

    def start_generation(self) -> None:
        self._database.execute("UPDATE daemon SET generation = randomblob(8)")

    def record(
        self, sightings: Iterable[Sighting], connected: bool, dropped: Mapping[DropReason, int]
    ) -> None:
        rows = list(map(Sighting._asdict, sightings))
        with self._database.transaction():
            self._database.executemany(
                """
                INSERT INTO device_budgets VALUES (:name, :spent, :lifetime_epsilon)
                ON CONFLICT (name) DO UPDATE SET spent = :spent,
                    lifetime_epsilon = coalesce(:lifetime_epsilon, lifetime_epsilon)
                WHERE spent IS NOT :spent
                    OR lifetime_epsilon IS NOT coalesce(:lifetime_epsilon, lifetime_epsilon)
                """,
                rows,
            )
            self._database.executemany(
                """
                UPDATE devices SET online = :online, version = coalesce(:version, version),
                    profile = coalesce(:profile, profile), sits_out = :sits_out, cloned = :cloned,
                    faulty = :faulty,
                    last_seen = iif(:online OR online, CURRENT_TIMESTAMP, last_seen)
                WHERE name = :name AND revoked_at IS NULL
                """,
                rows,
            )
            self._database.execute(
                "UPDATE daemon SET connected = ?, dropped = ?", (connected, json.dumps(dropped))
            )

    def report(self, daemon_running: bool) -> dict[str, Any]:
        """What a stopped daemon last wrote about who is online no longer holds."""
        daemon = self._database.execute("SELECT * FROM daemon").fetchone()
        devices = self._database.execute(
            """
            SELECT name, online, version, profile, sits_out, cloned, last_seen, keys_since,
                rekey_due
            FROM members ORDER BY name
            """
        )
        return {
            "coordinator": {
                "running": daemon_running,
                "connected": daemon_running and bool(daemon["connected"]),
                "dropped": json.loads(daemon["dropped"]),
            },
            "devices": [
                {
                    **row,
                    "online": daemon_running and bool(row["online"]),
                    "cloned": bool(row["cloned"]),
                    "rekey_due": bool(row["rekey_due"]),
                }
                for row in map(dict, devices)
            ],
        }

    def _names(self, condition: str) -> list[str]:
        query = f"SELECT name FROM devices WHERE {condition} ORDER BY name"
        return [name for (name,) in self._database.execute(query)]

    def _void_invitations(self, name: str) -> None:
        self._database.execute("UPDATE invitations SET expires_at = 0 WHERE device = ?", (name,))

    def _check_known(self, names: Sequence[str], known: list[str]) -> None:
        for name in sorted(set(names) - set(known)):
            remedy = suggest(name, known) if known else "None has joined yet."
            raise UserError(f"there is no device {name!r}, so nothing was changed. {remedy}")
