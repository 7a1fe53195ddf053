BEGIN TRANSACTION;
CREATE TABLE marks (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        label TEXT NOT NULL,
        value TEXT NOT NULL,
        room TEXT,
        start INTEGER NOT NULL,
        stop INTEGER NOT NULL
    );
INSERT INTO "marks" VALUES(1,'state','idle',NULL,0,1000000);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('marks',1);
COMMIT;
PRAGMA user_version = 1;
