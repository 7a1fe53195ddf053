"""The sum of the checksums of a database's rows. SQLite itself notices no damage inside a row.

Triggers keep the sum in the same commit as each change. They call a function that only fedmq has,
so another program can read the database, and cannot change it.
"""

import zlib
from sqlite3 import Connection

import msgpack


def keep_seal(database: Connection) -> None:
    """Lets this connection write to a sealed database."""
    database.create_function("checksum", -1, _checksum, deterministic=True)
    # Only with recursive triggers does REPLACE report the row that it deletes.
    database.executescript("PRAGMA trusted_schema = ON; PRAGMA recursive_triggers = ON")


def seal(database: Connection) -> None:
    database.execute("CREATE TABLE seal (total INTEGER NOT NULL)")
    for table in _tables(database):
        new, old = (_checksum_of(database, table, row) for row in ("new", "old"))
        changes = {"insert": f"+ {new}", "update": f"+ {new} - {old}", "delete": f"- {old}"}
        for event, change in changes.items():
            database.execute(
                f"CREATE TRIGGER seal_{table}_{event} AFTER {event} ON {table} "
                f"BEGIN UPDATE seal SET total = total {change}; END"
            )
    database.execute("INSERT INTO seal VALUES (?)", (_total(database),))


def unseal(database: Connection) -> None:
    for name, kind in _parts(database):
        database.execute(f"DROP {kind} {name}")


def is_seal_broken(database: Connection) -> bool:
    """Call it in a transaction. It reads every row."""
    if not _parts(database):  # a copy of a temporary database
        return False
    return [total for (total,) in database.execute("SELECT total FROM seal")] != [_total(database)]


def _total(database: Connection) -> int:
    queries = [
        "SELECT checksum(user_version) FROM pragma_user_version",
        "SELECT checksum(type, name, tbl_name, sql) FROM sqlite_master",
        *(f"SELECT {_checksum_of(database, it, it)} FROM {it}" for it in _tables(database)),
    ]
    return sum(checksum for query in queries for (checksum,) in database.execute(query))


def _parts(database: Connection) -> list[tuple[str, str]]:
    query = "SELECT name, type FROM sqlite_master WHERE name = 'seal' OR name GLOB 'seal_*'"
    return database.execute(query).fetchall()


def _tables(database: Connection) -> list[str]:
    query = """
        SELECT name FROM sqlite_master
        WHERE type = 'table' AND name != 'seal' AND name NOT GLOB 'sqlite_*'
    """
    return [name for (name,) in database.execute(query)]


def _checksum_of(database: Connection, table: str, row: str) -> str:
    columns = database.execute("SELECT name, type FROM pragma_table_info(?)", (table,))
    # A trigger may see -0.0, which is stored as 0. Adding to text or bytes would make them 0.
    real = "iif(typeof({0}) IN ('real', 'integer'), {0} + 0.0, {0})"
    cells = ((real if kind == "REAL" else "{0}").format(f"{row}.{name}") for name, kind in columns)
    return f"checksum({', '.join(cells)})"


def _checksum(*cells: object) -> int:
    return zlib.crc32(msgpack.packb(cells))
