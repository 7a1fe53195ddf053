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
INSERT INTO "jobs" VALUES(X'A047D40EFF3FC0EC67492D2E809744C4596EFF1A534EE034C5468E606CBAC6A0',X'8CA5666C656574A673616D706C65A36A6F6202A56C6162656CA57374617465A967756172616E74656584A7657073696C6F6ECB4059000000000000A564656C7461CB3EB0C6F7A0B5ED8DA96D656368616E69736DA8676175737369616EA4756E6974A3726F77A870726F7465637473A772656164696E67A6726F756E64730BA56E6F697365A6736861726564A57370656E74CB40440B94CF18AB8FAB7370656E745F6170617274CB0000000000000000AB726F77735F646967657374C420FF3B190AE46CCCAA817DA214DCEB3C84739BD937BD17EFE4766DB0DB74593BCFA47061696482A372686FCB40440B94CF18AB8FA470757265CB7FF0000000000000A663726564697482A372686FCB40440B94CF18AB8FA470757265CB7FF0000000000000','2027-01-08 12:51:55');
CREATE TABLE newest_answers (
        coordinator BLOB PRIMARY KEY,
        answer BLOB NOT NULL,
        unmask_digest BLOB
    );
INSERT INTO "newest_answers" VALUES(X'D6B91EC9BE68E9C6B08003A249835ADC3C6DC80C707336845C3178B1957ADBC8',X'83AC71756572795F646967657374C4209D3821532F1AA79077111A61D55844DCC93AE3760BA0C2046BE6D3A0DA8AF72CA675706461746587A36A6F6202A5726F756E6416A36B6579C450376357670C5FA8919D5205373E6A0A0B7F135E537C06B63704898790F65C6C5B4A852908C6562C8AE1F22B83385F7C25F75FE0004127B7BB6D41C7A3CFAB244D887EAB74D5DCFAC2060F3D53EA5EB5CDA67365616C6564C454B1C94F6CBCA450F01451041FD984285CF9BED93C01BB911DDF85404E93B0EA1632E091A67DCDA76EFEB72238FF0D83F96BFE47739271DC268144E3D1B737B4C8D488B7BB4BFF18DD95718CC644BDC3E13E8D3099A474797065A6757064617465AB77686F6C655F6E6F697365C2A57370656E74CB40440B94CF18AB8FA76D61736B696E6787A46B65797393C42086AB9703770A45113ADAB5722A064C588F3D4B22516E2F2C9B2A0108833ED14FC420873179F8BADABA73E065EB2611B882C327F241971939B0C272FA2D02E41EB927C42030EE94F124591055209A73ACAD4F9E746F8FF8ED915BDBCEB2A8C3CE1C832308A97468726573686F6C6402A6636F686F727403A671756F72756D02A473616C74C410E8841C2D43E28CEB1C7FFFAA351B1CA6A96D61736B5F6B65797393C4200F8E1D056C79EB04A906BB475845891D525D09545E418392E51D98158A551102C420AD5ACAE24FC85330F77AC7A81F39CAD7A5FF92335FC03AC9A9DA1400BB506310C420F9D2D84079B725620463EE3F4DAD93B71FB468D8D439DF8D15DC40959D82C44FA5626F78657393C43C520678B03B93D8BC68BD5856C47B0398E940ADA9F6E46D50DB6CA3DA720BC6B6F8345F2A343999835FE9632015BCE9FA78FC0E8D0A4F4B54FD1B8885C43CC067867A136B3320AB0F04687DFA4055D440CBA6EDA264B19A67CA00C8DBE8348F4A9F460808ABA2C262CADB6927B5461F00C672BF37A9C7FD80D40EC43CD63C6E31BCF3BA2019A2B07BA42E598C0AC5FE1C9D709A2DA655E1193E3B077940263C5C4A3C2A339A122360031CD3E0959BFEBCCDAC3EF3E689D790',NULL);
CREATE TABLE pinned_spending (digest BLOB NOT NULL, rho REAL NOT NULL, pure REAL NOT NULL);
INSERT INTO "pinned_spending" VALUES(X'A047D40EFF3FC0EC67492D2E809744C4596EFF1A534EE034C5468E606CBAC6A0',4.00904787893733711729e+01,9e999);
CREATE TABLE pins (digest BLOB NOT NULL, pin BLOB NOT NULL);
INSERT INTO "pins" VALUES(X'A047D40EFF3FC0EC67492D2E809744C4596EFF1A534EE034C5468E606CBAC6A0',X'92820090019192CF0000000100000000CF000000010000003C82009192D3C000000000000000CF0006648E88971400019192CF0000000100000000CF000000010000003C');
CREATE TABLE rollbacks (noticed_at REAL NOT NULL, rho REAL NOT NULL);
CREATE TABLE salts (salt BLOB NOT NULL);
INSERT INTO "salts" VALUES(X'0F947B76C7E3C2D59F274A4252C9826A');
INSERT INTO "salts" VALUES(X'A52312DFA06CA98C8A92F93742CC1D8F');
INSERT INTO "salts" VALUES(X'4A7B28FCAAE53790EFB3B5C381CAEC2E');
INSERT INTO "salts" VALUES(X'DDC3C50E8510AB47F25A3CF62D507B31');
INSERT INTO "salts" VALUES(X'60FA581C23E9F9EB42202ABB1460EE08');
INSERT INTO "salts" VALUES(X'7753226FED459EABFE6559C404D25DF8');
INSERT INTO "salts" VALUES(X'C15D5CFAA220815E1F9F8D216F775BAE');
INSERT INTO "salts" VALUES(X'652E7FF535AB9309E1F6CC192F913789');
INSERT INTO "salts" VALUES(X'FC68B1768C7D3C56D230CC19D13B1763');
INSERT INTO "salts" VALUES(X'C3444BE79B7C8436343EC6140F893E4B');
INSERT INTO "salts" VALUES(X'E8841C2D43E28CEB1C7FFFAA351B1CA6');
CREATE TABLE seal (total INTEGER NOT NULL);
INSERT INTO "seal" VALUES(149779524417);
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
INSERT INTO "undated_files" VALUES(1,'["/var/log/sensors/c.csv", ["", ""], "none"]',60,0,X'E0C005AB64197D95E1B5995922ED9784D9210C3D03EC975F94F38140EEBBAA28',X'EE781E62AD372E97');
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
