"""The coordinator's database. Commands and the daemon meet here, so neither needs the other up."""

MIGRATIONS = [
    """
    CREATE TABLE daemon (
        boot INTEGER NOT NULL,
        connected INTEGER NOT NULL,
        dropped TEXT NOT NULL,
        generation BLOB NOT NULL,
        founded_at REAL NOT NULL,
        round_floor INTEGER NOT NULL
    );
    INSERT INTO daemon VALUES (0, FALSE, '{}', randomblob(8), strftime('%s'), 0);

    CREATE TABLE readers (name TEXT PRIMARY KEY, login TEXT NOT NULL);

    CREATE TABLE invitations (
        secret_digest BLOB PRIMARY KEY,
        device TEXT NOT NULL,
        expires_at REAL NOT NULL,
        login TEXT NOT NULL,
        used_by BLOB
    );
    CREATE INDEX invitations_by_device ON invitations (device);

    CREATE TABLE devices (
        name TEXT PRIMARY KEY,
        signing_key BLOB NOT NULL,
        sealing_key BLOB NOT NULL,
        login TEXT NOT NULL,
        joined_with BLOB NOT NULL,
        enrolled_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
        keys_since TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
        rekey_due INTEGER NOT NULL DEFAULT FALSE,
        revoked_at TEXT,
        online INTEGER NOT NULL DEFAULT FALSE,
        version TEXT,
        sits_out TEXT,
        profile TEXT,
        cloned INTEGER NOT NULL DEFAULT FALSE,
        faulty INTEGER NOT NULL DEFAULT FALSE,
        last_seen TEXT
    );
    CREATE VIEW members AS SELECT * FROM devices WHERE revoked_at IS NULL;

    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        uid BLOB NOT NULL DEFAULT (randomblob(8)),
        task TEXT NOT NULL,
        state TEXT NOT NULL DEFAULT 'queued',
        dry_run INTEGER NOT NULL,
        start TEXT,
        due_at REAL,
        forecast TEXT,
        promotion TEXT,
        note TEXT,
        progress BLOB,
        created_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    );
    CREATE INDEX jobs_by_state ON jobs (state);

    CREATE TABLE rounds (
        number INTEGER PRIMARY KEY,
        job INTEGER NOT NULL REFERENCES jobs,
        stage TEXT NOT NULL,
        spend REAL,
        shared_noise INTEGER NOT NULL DEFAULT FALSE,
        cohort INTEGER NOT NULL,
        answers INTEGER,
        outcome TEXT NOT NULL DEFAULT 'open',
        seconds REAL,
        opened_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    );
    CREATE INDEX rounds_by_job ON rounds (job);

    CREATE TABLE models (
        version INTEGER PRIMARY KEY AUTOINCREMENT,
        job INTEGER NOT NULL REFERENCES jobs,
        round INTEGER NOT NULL REFERENCES rounds,
        document TEXT NOT NULL
    );
    CREATE INDEX models_by_job ON models (job);

    CREATE TABLE promotions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        task TEXT NOT NULL,
        job INTEGER NOT NULL REFERENCES jobs,
        promoted_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    );
    CREATE TABLE holds (task TEXT PRIMARY KEY)
    """
]
