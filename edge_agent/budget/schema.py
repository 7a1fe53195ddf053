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
    """
]
