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
INSERT INTO "jobs" VALUES(X'E8B6584EE4F059A20330CCFF7BACCE0B1F07FA4A3FD87FDF31817202B9AD6BCE',X'89A5666C656574A673616D706C65A36A6F6201A56C6162656CA57374617465A6726F756E64730BA56E6F697365A56C6F63616CA57370656E74CB0000000000000000AB7370656E745F6170617274CB0000000000000000A47061696482A372686FCB0000000000000000A470757265CB0000000000000000A663726564697482A372686FCB0000000000000000A470757265CB0000000000000000','2027-01-08 12:51:55');
INSERT INTO "jobs" VALUES(X'A047D40EFF3FC0EC67492D2E809744C4596EFF1A534EE034C5468E606CBAC6A0',X'8CA5666C656574A673616D706C65A36A6F6202A56C6162656CA57374617465A967756172616E74656584A7657073696C6F6ECB4059000000000000A564656C7461CB3EB0C6F7A0B5ED8DA96D656368616E69736DA8676175737369616EA4756E6974A3726F77A870726F7465637473A772656164696E67A6726F756E64730BA56E6F697365A6736861726564A57370656E74CB40440B94CF18AB8FAB7370656E745F6170617274CB0000000000000000AB726F77735F646967657374C4200B1507E5D02A37E48721129338374104F421B26A08FE5D9703C115163165C00CA47061696482A372686FCB40440B94CF18AB8FA470757265CB7FF0000000000000A663726564697482A372686FCB40440B94CF18AB8FA470757265CB7FF0000000000000','2027-01-08 12:51:55');
CREATE TABLE newest_answers (
        coordinator BLOB PRIMARY KEY,
        answer BLOB NOT NULL,
        unmask_digest BLOB
    );
INSERT INTO "newest_answers" VALUES(X'D6B91EC9BE68E9C6B08003A249835ADC3C6DC80C707336845C3178B1957ADBC8',X'83AC71756572795F646967657374C42032D27B967039DA1E3F23BA9DB0A58BB1CEE82A1B27F520CA519D9885396C43A2A675706461746587A36A6F6202A5726F756E6416A36B6579C45086CDEFF06873BB987F961BA1CF5A52F4028B3F43DD8529D98530634D2546FB04C4D0792FE3B5F2299DF3A739A3D2B194D79D10B0EE39C8544C7B6D70EE95BC817622961CC98A6E4D820CD3D6F8541A64A67365616C6564C454FA5B83E99268BBD126B8C918226C7EB0E42E64BE7653DAAB27680F8CA8FCFBD7C8603AA91A6ED0DC8E117F5D1C9388A1D6A70EE8436D97B5022C6A810186C71838FDE0B9E2837088C0F9AC95773A2D2111D0E642A474797065A6757064617465AB77686F6C655F6E6F697365C2A57370656E74CB40440B94CF18AB8FA76D61736B696E6787A46B65797393C420873179F8BADABA73E065EB2611B882C327F241971939B0C272FA2D02E41EB927C42030EE94F124591055209A73ACAD4F9E746F8FF8ED915BDBCEB2A8C3CE1C832308C42086AB9703770A45113ADAB5722A064C588F3D4B22516E2F2C9B2A0108833ED14FA97468726573686F6C6402A6636F686F727403A671756F72756D02A473616C74C41057CA26EFAF835759A9A09FD9DBA6E398A96D61736B5F6B65797393C420AD5ACAE24FC85330F77AC7A81F39CAD7A5FF92335FC03AC9A9DA1400BB506310C420F9D2D84079B725620463EE3F4DAD93B71FB468D8D439DF8D15DC40959D82C44FC4200F8E1D056C79EB04A906BB475845891D525D09545E418392E51D98158A551102A5626F78657393C43CB8A6BB8850526CFB83E337AB63AE8383ED06DA207512B9545DB20915A3ADBAEECDFA94A978BE9A46B3E830FDD24B8E46EAE092DEF88A1D11C1D6191EC43C86843F5DB8386817C9C737C4FDDB1D63C212A812283AF51801310D320180471F98CFEBB9D80FE3CA9226060402B52E4D5A2558FC36D76AA3D11A7131C43CF3102D7BEDFA7DB757CCBDA92F23427E9FF6A98013B827C068F1966E6C9A505A5D66D5950B30A62727C83A68C964D318B42078EC7B6AC076BE017533',NULL);
CREATE TABLE pinned_spending (digest BLOB NOT NULL, rho REAL NOT NULL, pure REAL NOT NULL);
INSERT INTO "pinned_spending" VALUES(X'A047D40EFF3FC0EC67492D2E809744C4596EFF1A534EE034C5468E606CBAC6A0',4.00904787893733711729e+01,9e999);
CREATE TABLE pins (digest BLOB NOT NULL, pin BLOB NOT NULL);
INSERT INTO "pins" VALUES(X'A047D40EFF3FC0EC67492D2E809744C4596EFF1A534EE034C5468E606CBAC6A0',X'92820090019192CF0000000100000000CF000000010000003C82009192D3C000000000000000CF0006648E88971400019192CF0000000100000000CF000000010000003C');
CREATE TABLE rollbacks (noticed_at REAL NOT NULL, rho REAL NOT NULL);
CREATE TABLE salts (salt BLOB NOT NULL);
INSERT INTO "salts" VALUES(X'826BE2DF65EEFE7B1E01AB6C366971E1');
INSERT INTO "salts" VALUES(X'CFF31662C58822B4A98D6696D6309116');
INSERT INTO "salts" VALUES(X'ED44E870DBC912DABD9F00B9AD129301');
INSERT INTO "salts" VALUES(X'202DB032149416AA4FB9DE3E5B752F0E');
INSERT INTO "salts" VALUES(X'4F62B61CE26A585E682D87A71ED4A926');
INSERT INTO "salts" VALUES(X'69D7840471953F60109E46D736F4BD0B');
INSERT INTO "salts" VALUES(X'E8B8BE812BFD32BE0293D829DB5DEA6A');
INSERT INTO "salts" VALUES(X'56661B8AD1D946232EA4508682BBBD6D');
INSERT INTO "salts" VALUES(X'563FC52E7FAA2BF5A185185B5EAEB26B');
INSERT INTO "salts" VALUES(X'B85D870D293F0893706A1B2D5054BAAA');
INSERT INTO "salts" VALUES(X'57CA26EFAF835759A9A09FD9DBA6E398');
CREATE TABLE seal (total INTEGER NOT NULL);
INSERT INTO "seal" VALUES(153323179395);
CREATE TABLE total_spending (rho REAL NOT NULL, pure REAL NOT NULL);
INSERT INTO "total_spending" VALUES(4.00904787893733711729e+01,9e999);
CREATE TABLE undated_files (
        stream INTEGER PRIMARY KEY,
        identity TEXT NOT NULL,
        records INTEGER NOT NULL,
        recording INTEGER NOT NULL,
        digest BLOB NOT NULL,  -- of all its records but the last, which may be half written
        salt BLOB NOT NULL  -- new each time that it is rewritten
    );
INSERT INTO "undated_files" VALUES(1,'["/var/log/sensors/a.csv", ["", ""], "none"]',60,0,X'F21674027934759672E35C4739DB48EDC33AA416DC73FEB5903501D5C3211635',X'36E8D07BF182DD7C');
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
