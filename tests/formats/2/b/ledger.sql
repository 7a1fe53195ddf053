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
INSERT INTO "jobs" VALUES(X'CF34CBE90C49F373AC2069547C83E76556699FAC4307642B41F6A9F6D0FF7530',X'8CA5666C656574A673616D706C65A36A6F6202A56C6162656CA57374617465A967756172616E74656584A7657073696C6F6ECB4059000000000000A564656C7461CB3EB0C6F7A0B5ED8DA96D656368616E69736DA8676175737369616EA4756E6974A3726F77A870726F7465637473A772656164696E67A6726F756E64730BA56E6F697365A6736861726564A57370656E74CB40440E0A3C4B0E50AB7370656E745F6170617274CB0000000000000000AB726F77735F646967657374C4204AA40483C137644C4CA42C682D2186CB4FCED9F3E98E962C367865CCB41F11D6A47061696482A372686FCB40440E0A3C4B0E50A470757265CB7FF0000000000000A663726564697482A372686FCB40440E0A3C4B0E50A470757265CB7FF0000000000000','2027-01-05 22:32:29');
CREATE TABLE newest_answers (
        coordinator BLOB PRIMARY KEY,
        answer BLOB NOT NULL,
        unmask_digest BLOB
    );
INSERT INTO "newest_answers" VALUES(X'8F50197F564E9DFC1F2F2EB861F1F87F874109281F1B15355606BB388B9AA73B',X'83AC71756572795F646967657374C4206D2B7D26AD45AEF70E995151CCE9960190038BA5E524C2BDE91E05AD3E1A51E7A675706461746587A36A6F6202A5726F756E6416A36B6579C450DFC5AE57D268E4D502B869CEC94EB0ECDFFFAF488849593CDE37BC814EB36D3A111EB6410C9DBD448A04EE99458470515EE02DC176DB16A567C3E8157E6C78E4C2C824A6A044F87399DC787FFA30BFFDA67365616C6564C4545B134C5CCFFB5A0947E750102495770A42EEB269D576F1D8343A7D1303AC1279D33F75AFF6843E140BF5163E354413D07CE217C4D660769207F3FEA23BA11B86FA75089156E732997D03085EB7BCED903F464A1FA474797065A6757064617465AB77686F6C655F6E6F697365C2A57370656E74CB40440E0A3C4B0E50A76D61736B696E6787A46B65797393C42080D20BFFD1A2569C3690001F216E3ED6F8EEAEFA61DEDA1F5C3A2BF4687A0566C420C2E2E4FE555251D325E3DD490DE604948971198577C4F64F0F32EC6EEB3FFE25C42075EE11A6CB8E421BAE781A8A1EC2B57EE3E5A97D2787BB4BE4CAD0F68451187FA97468726573686F6C6402A6636F686F727403A671756F72756D02A473616C74C410E7AEFD39D5F7C215F99A06F9336B9215A96D61736B5F6B65797393C4201E34336F4BA112078D239ABEECA12BF86EE91A4EFF78F96F0FE6675AB1E11C7FC420E40AC2AA17FF9AF6CF254C3A666DAFC63D785F0572DBF2634C99D03948AE912DC42066B885E9BB64097950B5A717C7C1B92EB97C8836D7D131B529C880F35AF9403AA5626F78657393C43C041F39EC70C7F98B56EA2CFA9BAFD64201DDC809BA69D8D845B5647518A1B26AC1B17BC15F4B9F1D387E57938CED2F59E2E0F0E6170DC0C1645AE0D6C43C5C5B56A84225A3EC937435F92B97FC479748A4EA8BB107759BE78729C1D7E5F0889710E015582DD54C79BAC5151A7CFAFC618AE873A82DD357CD1416C43CF9AB2E24E7D202EB23C53A5F7EED533DD4FD589BBE19D1BDC527009382011D2C278173608B6318CA1ABFF12A0014204A60CC90F5BFEA08B557492228',NULL);
CREATE TABLE pinned_spending (digest BLOB NOT NULL, rho REAL NOT NULL, pure REAL NOT NULL);
INSERT INTO "pinned_spending" VALUES(X'CF34CBE90C49F373AC2069547C83E76556699FAC4307642B41F6A9F6D0FF7530',4.01096873632892538799e+01,9e999);
CREATE TABLE pins (digest BLOB NOT NULL, pin BLOB NOT NULL);
INSERT INTO "pins" VALUES(X'CF34CBE90C49F373AC2069547C83E76556699FAC4307642B41F6A9F6D0FF7530',X'92820090019192CF0000000100000000CF000000010000003C82009192D3C000000000000000CF0006645A90D55C00019192CF0000000100000000CF000000010000003C');
CREATE TABLE rollbacks (noticed_at REAL NOT NULL, rho REAL NOT NULL);
CREATE TABLE salts (salt BLOB NOT NULL);
INSERT INTO "salts" VALUES(X'662FAC2346EB6CC305DF0447119A2207');
INSERT INTO "salts" VALUES(X'5528C5733E2388C1443931DD7DE26E6E');
INSERT INTO "salts" VALUES(X'1A748FE1D4C76D1831E7E5E671FE4ECA');
INSERT INTO "salts" VALUES(X'E517B6B9DAB986378562706F70A823BB');
INSERT INTO "salts" VALUES(X'ABFDB483FD9C539A0A913B60A481A93B');
INSERT INTO "salts" VALUES(X'E12C9A51E073D02DA9F2D797719C0883');
INSERT INTO "salts" VALUES(X'A712F7F1509C103DCFB3B42317C17DF5');
INSERT INTO "salts" VALUES(X'68408CC82EEFCB89956E68B833CB4599');
INSERT INTO "salts" VALUES(X'86EAABD43D6C49A7368DD91B1698DABE');
INSERT INTO "salts" VALUES(X'CE197C2C6DCD892D9749E7205CF77490');
INSERT INTO "salts" VALUES(X'E7AEFD39D5F7C215F99A06F9336B9215');
CREATE TABLE seal (total INTEGER NOT NULL);
INSERT INTO "seal" VALUES(154093440017);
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
INSERT INTO "undated_files" VALUES(1,'["/var/log/sensors/b.csv", ["", ""], "none"]',60,0,X'BB4901E1BB631C883F3D29FB8E4402BCA958C6A1F4EC6F75B22219C0043675F2',X'0044225B5AFD64FC');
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
