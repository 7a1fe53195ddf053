BEGIN TRANSACTION;
CREATE TABLE balances (
        account INTEGER NOT NULL,  -- 0 is kept by time, and 1 by stream and position
        start INTEGER NOT NULL,
        stop INTEGER NOT NULL,
        rho REAL NOT NULL,
        pure REAL NOT NULL
    );
CREATE TABLE closed_jobs (digest BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE device_spending (rho REAL NOT NULL, pure REAL NOT NULL);
INSERT INTO "device_spending" VALUES(0.0,0.0);
CREATE TABLE jobs (
        digest BLOB PRIMARY KEY,
        account BLOB NOT NULL,
        started_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    );
INSERT INTO "jobs" VALUES(X'B728E5C7179CED738FA3E8A84D68DC1288FC70967C0C0694B6B0E4D23F8D7049',X'89A5666C656574A673616D706C65A36A6F6201A56C6162656CA57374617465A6726F756E64730BA56E6F697365A56C6F63616CA57370656E74CB0000000000000000AB7370656E745F6170617274CB0000000000000000A47061696482A372686FCB0000000000000000A470757265CB0000000000000000A663726564697482A372686FCB0000000000000000A470757265CB0000000000000000','2027-01-05 22:32:29');
INSERT INTO "jobs" VALUES(X'CF34CBE90C49F373AC2069547C83E76556699FAC4307642B41F6A9F6D0FF7530',X'8CA5666C656574A673616D706C65A36A6F6202A56C6162656CA57374617465A967756172616E74656584A7657073696C6F6ECB4059000000000000A564656C7461CB3EB0C6F7A0B5ED8DA96D656368616E69736DA8676175737369616EA4756E6974A3726F77A870726F7465637473A772656164696E67A6726F756E64730BA56E6F697365A6736861726564A57370656E74CB40440E0A3C4B0E50AB7370656E745F6170617274CB0000000000000000AB726F77735F646967657374C420B6F1CAA8ACC20E3E167AC864257872371F9A628285404E69F915CC1862F50892A47061696482A372686FCB40440E0A3C4B0E50A470757265CB7FF0000000000000A663726564697482A372686FCB40440E0A3C4B0E50A470757265CB7FF0000000000000','2027-01-05 22:32:29');
CREATE TABLE newest_answers (
        coordinator BLOB PRIMARY KEY,
        answer BLOB NOT NULL,
        unmask_digest BLOB
    );
INSERT INTO "newest_answers" VALUES(X'8F50197F564E9DFC1F2F2EB861F1F87F874109281F1B15355606BB388B9AA73B',X'83AC71756572795F646967657374C4208C0AD0FD54D4ACF5CA456995E8C7C52151329124CBC31AB104EFC57249B079C0A675706461746587A36A6F6202A5726F756E6416A36B6579C450CB89B11BC3042600393AC7E81B43C4FF938A694EDBA3577FA024B57AC5DE906E946010A5026890CF68C93BB58AA1A792B3FB26560EE431663464CFEFD996EE04DCEC30AFCDDC88ED1095A4E0003B434DA67365616C6564C454B143B9CE62602566ACAA4B46D03123BAAA841E6DB374D59D41EDE276870934BE0CCA787EA9AF1AEAA6FA4713EAC25A0742E607C0FA0A06E5CA6F613B3F909F118DEF02C9B58B2C1BC1F3F42A9719545DCC152628A474797065A6757064617465AB77686F6C655F6E6F697365C2A57370656E74CB40440E0A3C4B0E50A76D61736B696E6787A46B65797393C420C2E2E4FE555251D325E3DD490DE604948971198577C4F64F0F32EC6EEB3FFE25C42075EE11A6CB8E421BAE781A8A1EC2B57EE3E5A97D2787BB4BE4CAD0F68451187FC42080D20BFFD1A2569C3690001F216E3ED6F8EEAEFA61DEDA1F5C3A2BF4687A0566A97468726573686F6C6402A6636F686F727403A671756F72756D02A473616C74C410D123B16B9B947F5F766BB381954833F8A96D61736B5F6B65797393C420E40AC2AA17FF9AF6CF254C3A666DAFC63D785F0572DBF2634C99D03948AE912DC42066B885E9BB64097950B5A717C7C1B92EB97C8836D7D131B529C880F35AF9403AC4201E34336F4BA112078D239ABEECA12BF86EE91A4EFF78F96F0FE6675AB1E11C7FA5626F78657393C43C387E87804192905DF8047271D405964AC6081202B0ED3A2CF6F027C01B799BC28C72AAC9C5B487C35122C23F4F4DCCDB2E6DD0A7A919B72EB945DD60C43CC1943645CF1DCD2CCA67AF747451D35B0821C5C2B27F30EC189E60BB2C65DD5DF1C033ADC1CA8E68A7A76664A1DF69F351388CCC69F9ED926C46B80FC43CC0E79CCC4D2FF8517BE41EA2D0FEA07A173A919297C87CE384288A53AA560C8911A377062E83541BB406F5DABD1B2C796EF7FFC9AD9242447201BC40',NULL);
CREATE TABLE pinned_spending (digest BLOB NOT NULL, rho REAL NOT NULL, pure REAL NOT NULL);
INSERT INTO "pinned_spending" VALUES(X'CF34CBE90C49F373AC2069547C83E76556699FAC4307642B41F6A9F6D0FF7530',4.01096873632892538799e+01,9e999);
CREATE TABLE pins (digest BLOB NOT NULL, pin BLOB NOT NULL);
INSERT INTO "pins" VALUES(X'CF34CBE90C49F373AC2069547C83E76556699FAC4307642B41F6A9F6D0FF7530',X'92820090019192CF0000000100000000CF000000010000003C82009192D3C000000000000000CF0006645A90D55C00019192CF0000000100000000CF000000010000003C');
CREATE TABLE rollbacks (noticed_at REAL NOT NULL, rho REAL NOT NULL);
CREATE TABLE salts (salt BLOB NOT NULL);
INSERT INTO "salts" VALUES(X'1E68F9079C4D0EB881DCE92096977844');
INSERT INTO "salts" VALUES(X'362C8D52E7E6697F232B0EAC9C22792D');
INSERT INTO "salts" VALUES(X'EE247D31D2CCE99A047C488287B7474F');
INSERT INTO "salts" VALUES(X'000B2E44427CB3270280FA3DFAC07336');
INSERT INTO "salts" VALUES(X'D3A86FEF0EB2284B91E6F4490C4C6184');
INSERT INTO "salts" VALUES(X'C0A0261B142AC4CDE37031FF59C36A74');
INSERT INTO "salts" VALUES(X'E72A502CF06BD5F38DE2C9D768E9D94B');
INSERT INTO "salts" VALUES(X'EF5E19A58944E9177747AC98AEB775E6');
INSERT INTO "salts" VALUES(X'96B1D4C7C2D81EE696D8FF58FF6ED6DA');
INSERT INTO "salts" VALUES(X'E4811289FF5D4E5A3C3EDFF82EAA6D7D');
INSERT INTO "salts" VALUES(X'D123B16B9B947F5F766BB381954833F8');
CREATE TABLE seal (total INTEGER NOT NULL);
INSERT INTO "seal" VALUES(140648665697);
CREATE TABLE total_spending (rho REAL NOT NULL, pure REAL NOT NULL);
INSERT INTO "total_spending" VALUES(4.01096873632892538799e+01,9e999);
CREATE TABLE undated_files (
        stream INTEGER PRIMARY KEY,
        identity TEXT NOT NULL,
        records INTEGER NOT NULL,
        recording INTEGER NOT NULL,
        digest BLOB NOT NULL,  -- of all its records but the last, which may be half written
        salt BLOB NOT NULL  -- new each time that it is rewritten
    );
INSERT INTO "undated_files" VALUES(1,'["/var/log/sensors/c.csv", ["", ""], "none"]',60,0,X'E0C005AB64197D95E1B5995922ED9784D9210C3D03EC975F94F38140EEBBAA28',X'3EB9BB36184A6240');
CREATE TRIGGER seal_jobs_insert AFTER insert ON jobs BEGIN UPDATE seal SET total = total + checksum(new.digest, new.account, new.started_at); END;
CREATE TRIGGER seal_jobs_update AFTER update ON jobs BEGIN UPDATE seal SET total = total + checksum(new.digest, new.account, new.started_at) - checksum(old.digest, old.account, old.started_at); END;
CREATE TRIGGER seal_jobs_delete AFTER delete ON jobs BEGIN UPDATE seal SET total = total - checksum(old.digest, old.account, old.started_at); END;
CREATE TRIGGER seal_closed_jobs_insert AFTER insert ON closed_jobs BEGIN UPDATE seal SET total = total + checksum(new.digest); END;
CREATE TRIGGER seal_closed_jobs_update AFTER update ON closed_jobs BEGIN UPDATE seal SET total = total + checksum(new.digest) - checksum(old.digest); END;
CREATE TRIGGER seal_closed_jobs_delete AFTER delete ON closed_jobs BEGIN UPDATE seal SET total = total - checksum(old.digest); END;
CREATE TRIGGER seal_device_spending_insert AFTER insert ON device_spending BEGIN UPDATE seal SET total = total + checksum(iif(typeof(new.rho) IN ('real', 'integer'), new.rho + 0.0, new.rho), iif(typeof(new.pure) IN ('real', 'integer'), new.pure + 0.0, new.pure)); END;
CREATE TRIGGER seal_device_spending_update AFTER update ON device_spending BEGIN UPDATE seal SET total = total + checksum(iif(typeof(new.rho) IN ('real', 'integer'), new.rho + 0.0, new.rho), iif(typeof(new.pure) IN ('real', 'integer'), new.pure + 0.0, new.pure)) - checksum(iif(typeof(old.rho) IN ('real', 'integer'), old.rho + 0.0, old.rho), iif(typeof(old.pure) IN ('real', 'integer'), old.pure + 0.0, old.pure)); END;
CREATE TRIGGER seal_device_spending_delete AFTER delete ON device_spending BEGIN UPDATE seal SET total = total - checksum(iif(typeof(old.rho) IN ('real', 'integer'), old.rho + 0.0, old.rho), iif(typeof(old.pure) IN ('real', 'integer'), old.pure + 0.0, old.pure)); END;
CREATE TRIGGER seal_salts_insert AFTER insert ON salts BEGIN UPDATE seal SET total = total + checksum(new.salt); END;
CREATE TRIGGER seal_salts_update AFTER update ON salts BEGIN UPDATE seal SET total = total + checksum(new.salt) - checksum(old.salt); END;
CREATE TRIGGER seal_salts_delete AFTER delete ON salts BEGIN UPDATE seal SET total = total - checksum(old.salt); END;
CREATE TRIGGER seal_newest_answers_insert AFTER insert ON newest_answers BEGIN UPDATE seal SET total = total + checksum(new.coordinator, new.answer, new.unmask_digest); END;
CREATE TRIGGER seal_newest_answers_update AFTER update ON newest_answers BEGIN UPDATE seal SET total = total + checksum(new.coordinator, new.answer, new.unmask_digest) - checksum(old.coordinator, old.answer, old.unmask_digest); END;
CREATE TRIGGER seal_newest_answers_delete AFTER delete ON newest_answers BEGIN UPDATE seal SET total = total - checksum(old.coordinator, old.answer, old.unmask_digest); END;
CREATE TRIGGER seal_balances_insert AFTER insert ON balances BEGIN UPDATE seal SET total = total + checksum(new.account, new.start, new.stop, iif(typeof(new.rho) IN ('real', 'integer'), new.rho + 0.0, new.rho), iif(typeof(new.pure) IN ('real', 'integer'), new.pure + 0.0, new.pure)); END;
CREATE TRIGGER seal_balances_update AFTER update ON balances BEGIN UPDATE seal SET total = total + checksum(new.account, new.start, new.stop, iif(typeof(new.rho) IN ('real', 'integer'), new.rho + 0.0, new.rho), iif(typeof(new.pure) IN ('real', 'integer'), new.pure + 0.0, new.pure)) - checksum(old.account, old.start, old.stop, iif(typeof(old.rho) IN ('real', 'integer'), old.rho + 0.0, old.rho), iif(typeof(old.pure) IN ('real', 'integer'), old.pure + 0.0, old.pure)); END;
CREATE TRIGGER seal_balances_delete AFTER delete ON balances BEGIN UPDATE seal SET total = total - checksum(old.account, old.start, old.stop, iif(typeof(old.rho) IN ('real', 'integer'), old.rho + 0.0, old.rho), iif(typeof(old.pure) IN ('real', 'integer'), old.pure + 0.0, old.pure)); END;
CREATE TRIGGER seal_total_spending_insert AFTER insert ON total_spending BEGIN UPDATE seal SET total = total + checksum(iif(typeof(new.rho) IN ('real', 'integer'), new.rho + 0.0, new.rho), iif(typeof(new.pure) IN ('real', 'integer'), new.pure + 0.0, new.pure)); END;
CREATE TRIGGER seal_total_spending_update AFTER update ON total_spending BEGIN UPDATE seal SET total = total + checksum(iif(typeof(new.rho) IN ('real', 'integer'), new.rho + 0.0, new.rho), iif(typeof(new.pure) IN ('real', 'integer'), new.pure + 0.0, new.pure)) - checksum(iif(typeof(old.rho) IN ('real', 'integer'), old.rho + 0.0, old.rho), iif(typeof(old.pure) IN ('real', 'integer'), old.pure + 0.0, old.pure)); END;
CREATE TRIGGER seal_total_spending_delete AFTER delete ON total_spending BEGIN UPDATE seal SET total = total - checksum(iif(typeof(old.rho) IN ('real', 'integer'), old.rho + 0.0, old.rho), iif(typeof(old.pure) IN ('real', 'integer'), old.pure + 0.0, old.pure)); END;
CREATE TRIGGER seal_undated_files_insert AFTER insert ON undated_files BEGIN UPDATE seal SET total = total + checksum(new.stream, new.identity, new.records, new.recording, new.digest, new.salt); END;
CREATE TRIGGER seal_undated_files_update AFTER update ON undated_files BEGIN UPDATE seal SET total = total + checksum(new.stream, new.identity, new.records, new.recording, new.digest, new.salt) - checksum(old.stream, old.identity, old.records, old.recording, old.digest, old.salt); END;
CREATE TRIGGER seal_undated_files_delete AFTER delete ON undated_files BEGIN UPDATE seal SET total = total - checksum(old.stream, old.identity, old.records, old.recording, old.digest, old.salt); END;
CREATE TRIGGER seal_pins_insert AFTER insert ON pins BEGIN UPDATE seal SET total = total + checksum(new.digest, new.pin); END;
CREATE TRIGGER seal_pins_update AFTER update ON pins BEGIN UPDATE seal SET total = total + checksum(new.digest, new.pin) - checksum(old.digest, old.pin); END;
CREATE TRIGGER seal_pins_delete AFTER delete ON pins BEGIN UPDATE seal SET total = total - checksum(old.digest, old.pin); END;
CREATE TRIGGER seal_pinned_spending_insert AFTER insert ON pinned_spending BEGIN UPDATE seal SET total = total + checksum(new.digest, iif(typeof(new.rho) IN ('real', 'integer'), new.rho + 0.0, new.rho), iif(typeof(new.pure) IN ('real', 'integer'), new.pure + 0.0, new.pure)); END;
CREATE TRIGGER seal_pinned_spending_update AFTER update ON pinned_spending BEGIN UPDATE seal SET total = total + checksum(new.digest, iif(typeof(new.rho) IN ('real', 'integer'), new.rho + 0.0, new.rho), iif(typeof(new.pure) IN ('real', 'integer'), new.pure + 0.0, new.pure)) - checksum(old.digest, iif(typeof(old.rho) IN ('real', 'integer'), old.rho + 0.0, old.rho), iif(typeof(old.pure) IN ('real', 'integer'), old.pure + 0.0, old.pure)); END;
CREATE TRIGGER seal_pinned_spending_delete AFTER delete ON pinned_spending BEGIN UPDATE seal SET total = total - checksum(old.digest, iif(typeof(old.rho) IN ('real', 'integer'), old.rho + 0.0, old.rho), iif(typeof(old.pure) IN ('real', 'integer'), old.pure + 0.0, old.pure)); END;
CREATE TRIGGER seal_rollbacks_insert AFTER insert ON rollbacks BEGIN UPDATE seal SET total = total + checksum(iif(typeof(new.noticed_at) IN ('real', 'integer'), new.noticed_at + 0.0, new.noticed_at), iif(typeof(new.rho) IN ('real', 'integer'), new.rho + 0.0, new.rho)); END;
CREATE TRIGGER seal_rollbacks_update AFTER update ON rollbacks BEGIN UPDATE seal SET total = total + checksum(iif(typeof(new.noticed_at) IN ('real', 'integer'), new.noticed_at + 0.0, new.noticed_at), iif(typeof(new.rho) IN ('real', 'integer'), new.rho + 0.0, new.rho)) - checksum(iif(typeof(old.noticed_at) IN ('real', 'integer'), old.noticed_at + 0.0, old.noticed_at), iif(typeof(old.rho) IN ('real', 'integer'), old.rho + 0.0, old.rho)); END;
CREATE TRIGGER seal_rollbacks_delete AFTER delete ON rollbacks BEGIN UPDATE seal SET total = total - checksum(iif(typeof(old.noticed_at) IN ('real', 'integer'), old.noticed_at + 0.0, old.noticed_at), iif(typeof(old.rho) IN ('real', 'integer'), old.rho + 0.0, old.rho)); END;
CREATE TABLE dropped (id INTEGER PRIMARY KEY AUTOINCREMENT); DROP TABLE dropped;
DELETE FROM "sqlite_sequence";
COMMIT;
PRAGMA user_version = 2;
