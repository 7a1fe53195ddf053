"""The device's readings. Records are stored by column, in blocks of up to a few thousand."""

MIGRATIONS = [
    """
    PRAGMA page_size = 1024;  -- a commit writes whole pages to the card, and changes little of each

    CREATE TABLE streams (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        origin TEXT NOT NULL,
        series TEXT NOT NULL,
        room TEXT NOT NULL,
        timing TEXT NOT NULL,
        names TEXT NOT NULL DEFAULT '[]'
    );

    CREATE TABLE blocks (
        id INTEGER PRIMARY KEY,
        stream INTEGER NOT NULL REFERENCES streams,
        recording INTEGER NOT NULL,
        start INTEGER NOT NULL,
        stop INTEGER NOT NULL,
        earliest INTEGER NOT NULL,
        latest INTEGER NOT NULL,
        taken REAL NOT NULL
    );
    CREATE INDEX blocks_by_position ON blocks (stream, stop);
    CREATE INDEX blocks_by_time ON blocks (stream, latest);

    CREATE TABLE cells (
        block INTEGER NOT NULL REFERENCES blocks,
        name TEXT NOT NULL,
        numbers BLOB NOT NULL,
        words TEXT,
        PRIMARY KEY (block, name)
    );

    CREATE TABLE bookmarks (
        source TEXT NOT NULL,
        place TEXT NOT NULL,
        bookmark BLOB NOT NULL,
        PRIMARY KEY (place, source)
    );

    CREATE TABLE running_time (seconds REAL NOT NULL);
    INSERT INTO running_time VALUES (0)
    """,
    "CREATE INDEX blocks_of_all_by_time ON blocks (latest)",
]
