"""The device's ledger. A charge and the answer that it pays for are one commit."""

MIGRATIONS = [
    """
    PRAGMA page_size = 1024;  -- a commit writes whole pages to the card, and changes little of each

    CREATE TABLE jobs (
        digest BLOB PRIMARY KEY,
        account BLOB NOT NULL,
        started_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    );
    CREATE TABLE closed_jobs (digest BLOB PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE pins (digest BLOB NOT NULL, pin BLOB NOT NULL);  -- of the newest private job

    -- What all jobs, the closed ones too, have spent of the device's own budget.
    CREATE TABLE device_spending (rho REAL NOT NULL, pure REAL NOT NULL);
    INSERT INTO device_spending VALUES (0, 0);

    CREATE TABLE files (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        fingerprint BLOB NOT NULL,
        origin TEXT NOT NULL,
        split TEXT NOT NULL,
        earliest INTEGER,
        stop INTEGER
    );
    CREATE TABLE spans (
        file INTEGER NOT NULL,  -- or 0, for the account that is kept by time
        start INTEGER NOT NULL,
        stop INTEGER NOT NULL,
        rho REAL NOT NULL,
        pure REAL NOT NULL,
        PRIMARY KEY (file, start)
    ) WITHOUT ROWID;

    -- What an earlier device of this name may have spent of its own budget. It is pending until the
    -- readings without dates have been charged too.
    CREATE TABLE write_offs (device_rho REAL NOT NULL, is_pending INTEGER NOT NULL);

    CREATE TABLE salts (salt BLOB NOT NULL);

    CREATE TABLE newest_answers (
        coordinator BLOB PRIMARY KEY,
        answer BLOB NOT NULL,
        unmask_digest BLOB
    )
    """,
    """
    -- Where two spans overlap, the greater counts.
    CREATE TABLE balances (
        account INTEGER NOT NULL,  -- 0 is kept by time, and 1 by stream and position
        start INTEGER NOT NULL,
        stop INTEGER NOT NULL,
        rho REAL NOT NULL,
        pure REAL NOT NULL
    );
    INSERT INTO balances SELECT min(file, 1), start, stop, rho, pure FROM spans WHERE rho;
    INSERT INTO balances  -- in case those readings are given dates
        SELECT 0, -4611686018427387904, strftime('%s') * 1000000, max(rho), max(pure) FROM spans
        WHERE file AND rho GROUP BY file > 0;

    -- The sum of all charges, whichever readings they were on.
    CREATE TABLE total_spending (rho REAL NOT NULL, pure REAL NOT NULL);
    INSERT INTO total_spending SELECT coalesce(max(rho), 0), coalesce(max(pure), 0) FROM spans;

    CREATE TABLE undated_files (
        stream INTEGER PRIMARY KEY,
        identity TEXT NOT NULL,
        records INTEGER NOT NULL,
        recording INTEGER NOT NULL,
        digest BLOB NOT NULL,  -- of all its records but the last, which may be half written
        salt BLOB NOT NULL  -- new each time that it is rewritten
    );

    -- The newest private job's readings, and what they have paid that is not in balances yet.
    DROP TABLE pins;
    CREATE TABLE pins (digest BLOB NOT NULL, pin BLOB NOT NULL);
    CREATE TABLE pinned_spending (digest BLOB NOT NULL, rho REAL NOT NULL, pure REAL NOT NULL);

    -- Each time that the coordinator knew of more spending than this ledger.
    CREATE TABLE rollbacks (noticed_at REAL NOT NULL, rho REAL NOT NULL);

    UPDATE device_spending SET rho = rho + (SELECT total(device_rho) FROM write_offs),
        pure = iif((SELECT count(*) FROM write_offs), 9e999, pure);
    DROP TABLE write_offs;
    DROP TABLE spans;
    DROP TABLE files
    """,
]
