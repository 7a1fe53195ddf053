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
CREATE TABLE seal (total INTEGER NOT NULL);
INSERT INTO "seal" VALUES(13698482080);
CREATE TRIGGER seal_marks_insert AFTER insert ON marks BEGIN UPDATE seal SET total = total + checksum(new.id, new.label, new.value, new.room, new.start, new.stop); END;
CREATE TRIGGER seal_marks_update AFTER update ON marks BEGIN UPDATE seal SET total = total + checksum(new.id, new.label, new.value, new.room, new.start, new.stop) - checksum(old.id, old.label, old.value, old.room, old.start, old.stop); END;
CREATE TRIGGER seal_marks_delete AFTER delete ON marks BEGIN UPDATE seal SET total = total - checksum(old.id, old.label, old.value, old.room, old.start, old.stop); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('marks',1);
COMMIT;
PRAGMA user_version = 1;
