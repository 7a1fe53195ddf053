"""The one answer that a device remembers, so that asking again never gets anything new."""

from fedmq_core.database import Database
from fedmq_core.privacy.secure_sum.records import Deposit, Masking
from fedmq_core.protocol.messages import Update
from fedmq_core.records import Record

_SALTS_KEPT = 64  # a set-up that is sent again is dealt afresh, and any of the deals may count


class Answer(Record):
    query_digest: bytes
    update: Update
    masking: Masking | None = None


class NewestAnswer:
    """Rounds are numbered by a coordinator, so there is one of these for each."""

    def __init__(self, database: Database, coordinator: bytes) -> None:
        self._database = database
        self._coordinator = coordinator
        self._unpacked: dict[bytes, Answer] = {}  # the last that was set, which may be rolled back

    def get(self) -> Answer | None:
        query = "SELECT answer FROM newest_answers WHERE coordinator = ?"
        row = self._database.execute(query, (self._coordinator,)).fetchone()
        return (self._unpacked.get(row[0]) or Answer.unpack(row[0])) if row else None

    def set(self, answer: Answer) -> None:
        self._unpacked = {(packed := answer.pack()): answer}
        self._database.execute(
            "REPLACE INTO newest_answers VALUES (?, ?, NULL)", (self._coordinator, packed)
        )

    def commit_to(self, unmask_digest: bytes) -> bool:
        """False if shares for this answer's round have been given out on other terms."""
        changed = self._database.execute(
            """
            UPDATE newest_answers SET unmask_digest = ?1
            WHERE coordinator = ?2 AND coalesce(unmask_digest, ?1) = ?1
            """,
            (unmask_digest, self._coordinator),
        )
        return bool(changed.rowcount)

    def remember(self, deposit: Deposit) -> Deposit:
        with self._database.transaction():
            newest = self._database.insert("INSERT INTO salts VALUES (?)", deposit.salt)
            self._database.execute("DELETE FROM salts WHERE rowid <= ?", (newest - _SALTS_KEPT,))
        return deposit

    def has_dealt(self, masking: Masking) -> bool:
        """A clone's deal would give the same masks, and two answers under them show through."""
        return bool(self._database.value("SELECT count(*) FROM salts WHERE salt = ?", masking.salt))
