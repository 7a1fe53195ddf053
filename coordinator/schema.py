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
    CREATE INDEX invitations_by_expiry ON invitations (expires_at);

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
        outlook TEXT,
        promotion TEXT,
        note TEXT,
        is_archived INTEGER NOT NULL DEFAULT FALSE,
        created_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    );
    CREATE INDEX jobs_by_state ON jobs (state);
    CREATE INDEX jobs_not_archived ON jobs (id) WHERE NOT is_archived;

    -- These are large, and so apart from their job's row. They go when it is archived.
    CREATE TABLE forecasts (job INTEGER PRIMARY KEY REFERENCES jobs, document TEXT NOT NULL);
    CREATE TABLE progress (
        job INTEGER NOT NULL REFERENCES jobs,
        part TEXT NOT NULL,
        packed BLOB,
        PRIMARY KEY (job, part)
    );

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

    -- Old rounds are dropped, and live on in these two.
    CREATE TABLE job_totals (
        job INTEGER PRIMARY KEY REFERENCES jobs,
        rounds INTEGER NOT NULL DEFAULT 1,
        trained INTEGER NOT NULL DEFAULT 0,
        spent REAL NOT NULL DEFAULT 0,
        spent_held_out REAL NOT NULL DEFAULT 0,
        shared_noise INTEGER NOT NULL DEFAULT FALSE
    );
    CREATE TABLE outcome_totals (
        outcome TEXT PRIMARY KEY,
        rounds INTEGER NOT NULL,
        timed INTEGER NOT NULL,
        seconds REAL NOT NULL
    ) WITHOUT ROWID;

    -- Only each job's newest. AUTOINCREMENT never gives the number of a dropped one out again.
    CREATE TABLE models (
        version INTEGER PRIMARY KEY AUTOINCREMENT,
        job INTEGER NOT NULL UNIQUE REFERENCES jobs,
        round INTEGER NOT NULL,
        document TEXT NOT NULL
    );
    CREATE TABLE curves (
        job INTEGER NOT NULL REFERENCES jobs,
        round INTEGER NOT NULL,  -- counts the job's training rounds
        change REAL NOT NULL,
        PRIMARY KEY (job, round)
    ) WITHOUT ROWID;

    CREATE TABLE promotions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        task TEXT NOT NULL,
        job INTEGER NOT NULL REFERENCES jobs,
        promoted_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    );
    CREATE INDEX promotions_by_task ON promotions (task);
    CREATE TABLE holds (task TEXT PRIMARY KEY)
    """,
    """
    ALTER TABLE job_totals ADD COLUMN protects TEXT;  -- the shortest period, on any device
    UPDATE job_totals SET protects = (
        SELECT CASE
            WHEN json_extract(task, '$.privacy.unit') = 'device' THEN 'device'
            WHEN coalesce(json_extract(task, '$.rows'), json_extract(task, '$.labelling')) NOT NULL
                THEN 'row'
            ELSE 'reading'
        END FROM jobs WHERE id = job
    ) WHERE spent;

    -- By name, and apart from a device's row, which joining again replaces.
    CREATE TABLE device_budgets (name TEXT PRIMARY KEY, spent REAL, lifetime_epsilon REAL)
    """,
]
