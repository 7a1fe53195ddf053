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
INSERT INTO "jobs" VALUES(X'CF34CBE90C49F373AC2069547C83E76556699FAC4307642B41F6A9F6D0FF7530',X'8CA5666C656574A673616D706C65A36A6F6202A56C6162656CA57374617465A967756172616E74656584A7657073696C6F6ECB4059000000000000A564656C7461CB3EB0C6F7A0B5ED8DA96D656368616E69736DA8676175737369616EA4756E6974A3726F77A870726F7465637473A772656164696E67A6726F756E64730BA56E6F697365A6736861726564A57370656E74CB40440E0A3C4B0E50AB7370656E745F6170617274CB0000000000000000AB726F77735F646967657374C42020B473B5C3E9D2671D5E755B045576260C94C6FD3D78E86DC16583F38678E10BA47061696482A372686FCB40440E0A3C4B0E50A470757265CB7FF0000000000000A663726564697482A372686FCB40440E0A3C4B0E50A470757265CB7FF0000000000000','2027-01-05 22:32:29');
CREATE TABLE newest_answers (
        coordinator BLOB PRIMARY KEY,
        answer BLOB NOT NULL,
        unmask_digest BLOB
    );
INSERT INTO "newest_answers" VALUES(X'8F50197F564E9DFC1F2F2EB861F1F87F874109281F1B15355606BB388B9AA73B',X'83AC71756572795F646967657374C420A5B025829A994DC454EC3F6E2E0176C134A4984D088481FF116F71C637297457A675706461746587A36A6F6202A5726F756E6416A36B6579C450DC67C1631B854C63C0A62898647505FBA9B5C2E5777FC7AE1DB16FEC98E7F0124EA670E21B266E7D99EF9E332560B6F6D2C24D2E0729B723425B24486BD7E88E6630B3900605A4A943676CAB26A9878CA67365616C6564C4545F7408D563DEBD844CEB4BBB8DF5CF80846434DFEA774BBE67A3AA04DBE77B000940DC0A2F769B0F10D4B16423E9CB3C18245F5D872585C11F87C6678BEE73761751578B40B40F93F692E798AB61762706071916A474797065A6757064617465AB77686F6C655F6E6F697365C2A57370656E74CB40440E0A3C4B0E50A76D61736B696E6787A46B65797393C42075EE11A6CB8E421BAE781A8A1EC2B57EE3E5A97D2787BB4BE4CAD0F68451187FC42080D20BFFD1A2569C3690001F216E3ED6F8EEAEFA61DEDA1F5C3A2BF4687A0566C420C2E2E4FE555251D325E3DD490DE604948971198577C4F64F0F32EC6EEB3FFE25A97468726573686F6C6402A6636F686F727403A671756F72756D02A473616C74C4109CCEEA2AE754452C5CB0F358315B2903A96D61736B5F6B65797393C42066B885E9BB64097950B5A717C7C1B92EB97C8836D7D131B529C880F35AF9403AC4201E34336F4BA112078D239ABEECA12BF86EE91A4EFF78F96F0FE6675AB1E11C7FC420E40AC2AA17FF9AF6CF254C3A666DAFC63D785F0572DBF2634C99D03948AE912DA5626F78657393C43C746C37274515FE74336C4D0F1FD1E110ECA467A1A366BC199DF30E52C2489D078BC1BFACA16F5E6648AA61DDF88A3450A6502B946C975B82F13B6A94C43CC712AF4FF15926A21E5683CF4AA2A2209038BBD3A2797BE189CCE9E94114A9A9E9936B42CC9A676DB3B988592CFA09F6F9A41703D4EB02E60D93A5D9C43CC86AB426A3514D84C394643C37DA3E7BA7DC404F8E0A4BCEDE5C39F503B16B2B8DEE6C2249BD42D19C1EC4B016BED0158877D1A54217F0DB18A01C5D',NULL);
CREATE TABLE pinned_spending (digest BLOB NOT NULL, rho REAL NOT NULL, pure REAL NOT NULL);
INSERT INTO "pinned_spending" VALUES(X'CF34CBE90C49F373AC2069547C83E76556699FAC4307642B41F6A9F6D0FF7530',4.01096873632892538799e+01,9e999);
CREATE TABLE pins (digest BLOB NOT NULL, pin BLOB NOT NULL);
INSERT INTO "pins" VALUES(X'CF34CBE90C49F373AC2069547C83E76556699FAC4307642B41F6A9F6D0FF7530',X'92820090019192CF0000000100000000CF000000010000003C82009192D3C000000000000000CF0006645A90D55C00019192CF0000000100000000CF000000010000003C');
CREATE TABLE rollbacks (noticed_at REAL NOT NULL, rho REAL NOT NULL);
CREATE TABLE salts (salt BLOB NOT NULL);
INSERT INTO "salts" VALUES(X'281815E8D520BA7BB23778D11E4BABD7');
INSERT INTO "salts" VALUES(X'8E90A120FD11BFA90D2FD84CF962A51F');
INSERT INTO "salts" VALUES(X'968BAC6212C7215EB28C9D5DCF42D992');
INSERT INTO "salts" VALUES(X'8D2366B11CC25F3BEF439CBA5B64D1EF');
INSERT INTO "salts" VALUES(X'BABA49FCF30E082AF3DC4462D8DD5535');
INSERT INTO "salts" VALUES(X'7EA8296E3F10F14603FA1D73AD2C1CF4');
INSERT INTO "salts" VALUES(X'46A595F4FE581C5A7154645A4E4C5077');
INSERT INTO "salts" VALUES(X'7C07403B22475E40D3B29046AA214267');
INSERT INTO "salts" VALUES(X'4E57FB5951230176726F244B1E1725B7');
INSERT INTO "salts" VALUES(X'B2B5536D221AE21346305E4A4E66033F');
INSERT INTO "salts" VALUES(X'9CCEEA2AE754452C5CB0F358315B2903');
CREATE TABLE seal (total INTEGER NOT NULL);
INSERT INTO "seal" VALUES(148841036977);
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
INSERT INTO "undated_files" VALUES(1,'["/var/log/sensors/a.csv", ["", ""], "none"]',60,0,X'F21674027934759672E35C4739DB48EDC33AA416DC73FEB5903501D5C3211635',X'E3261DFDF13C0597');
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
