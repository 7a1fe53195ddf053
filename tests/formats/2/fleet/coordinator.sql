BEGIN TRANSACTION;
CREATE TABLE curves (
        job INTEGER NOT NULL REFERENCES jobs,
        round INTEGER NOT NULL,  -- counts the job's training rounds
        change REAL NOT NULL,
        PRIMARY KEY (job, round)
    ) WITHOUT ROWID;
INSERT INTO "curves" VALUES(1,2,0.44);
INSERT INTO "curves" VALUES(1,3,0.2557);
INSERT INTO "curves" VALUES(1,4,0.08364);
INSERT INTO "curves" VALUES(1,5,0.02981);
INSERT INTO "curves" VALUES(2,2,0.3453);
CREATE TABLE daemon (
        boot INTEGER NOT NULL,
        connected INTEGER NOT NULL,
        dropped TEXT NOT NULL,
        generation BLOB NOT NULL,
        founded_at REAL NOT NULL,
        round_floor INTEGER NOT NULL
    );
INSERT INTO "daemon" VALUES(1799412714,1,'{}',X'3CB0D43CAA7D7648',1799412714.0,0);
CREATE TABLE device_budgets (name TEXT PRIMARY KEY, spent REAL, lifetime_epsilon REAL);
INSERT INTO "device_budgets" VALUES('a',NULL,110.0);
INSERT INTO "device_budgets" VALUES('c',NULL,110.0);
INSERT INTO "device_budgets" VALUES('b',NULL,110.0);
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
INSERT INTO "devices" VALUES('a',X'BD2558541B03F1CCCFE42E4651B3939A62787D9E2066395D3E20F5353FD3BB2A',X'30EE94F124591055209A73ACAD4F9E746F8FF8ED915BDBCEB2A8C3CE1C832308','$7$101$4ff5spDIAg/gpy7k$Wr5F6GyuSyriSOkg0YOm5xwgOTid2Wsoi6EhBVm1+1ckD27moQYFCUOlQpod3fdQ2byBbaHYNMFUZ6IBW49gtg==',X'BD2558541B03F1CCCFE42E4651B3939A62787D9E2066395D3E20F5353FD3BB2A','2027-01-08 12:51:54','2027-01-08 12:51:54',0,NULL,1,'0.1.0',NULL,'generic',0,0,'2027-01-08 12:51:55');
INSERT INTO "devices" VALUES('b',X'077FD7DA0436635A42D40C984A19D359B8C04CF043498ABEBE43FA200B345F47',X'86AB9703770A45113ADAB5722A064C588F3D4B22516E2F2C9B2A0108833ED14F','$7$101$QR1Qt2GltNT5oPku$fqv7TAOHOumpyWbwKOlXvReXTK3RRFwp95bt7BPP62kSCjEIzPovesKpAVy8tlaYNxqGNEuuOK/mBNxohxdnqw==',X'077FD7DA0436635A42D40C984A19D359B8C04CF043498ABEBE43FA200B345F47','2027-01-08 12:51:54','2027-01-08 12:51:54',0,NULL,1,'0.1.0',NULL,'generic',0,0,'2027-01-08 12:51:55');
INSERT INTO "devices" VALUES('c',X'8A93CB8AC05C46557FB5E5B6072E389A26344087EB09A727E800AFEC05E077FF',X'873179F8BADABA73E065EB2611B882C327F241971939B0C272FA2D02E41EB927','$7$101$ChSZc2vIQqKlk/Lm$1isavKmzqo32DbmEWD52O/lSkr4ewGTB4/zY+qWRATlZzkl8cm7SQtnoVzvdHqtggso47bnCy6uJZfwMP3gj/w==',X'8A93CB8AC05C46557FB5E5B6072E389A26344087EB09A727E800AFEC05E077FF','2027-01-08 12:51:55','2027-01-08 12:51:55',0,NULL,1,'0.1.0',NULL,'generic',0,0,'2027-01-08 12:51:55');
CREATE TABLE forecasts (job INTEGER PRIMARY KEY REFERENCES jobs, document TEXT NOT NULL);
INSERT INTO "forecasts" VALUES(1,'{"needed":2,"ready":["a","b","c"],"sitting_out":{},"absent":[],"noise":null,"after":null,"shortest":null}');
INSERT INTO "forecasts" VALUES(2,'{"needed":2,"ready":["a","b","c"],"sitting_out":{},"absent":[],"noise":"shared","after":{"epsilon":100.0,"lifetime_epsilon":110.0,"jobs_left":0,"is_spent":false},"shortest":"reading"}');
CREATE TABLE holds (task TEXT PRIMARY KEY);
CREATE TABLE invitations (
        secret_digest BLOB PRIMARY KEY,
        device TEXT NOT NULL,
        expires_at REAL NOT NULL,
        login TEXT NOT NULL,
        used_by BLOB
    );
INSERT INTO "invitations" VALUES(X'FF9FC58CA36F5CE831D0FD49C9A06422D8E8369FFF2FCABD94598AC85AD951D8','a',0.0,'$7$101$USDJAe8hr8ZBzpBl$XruoCH/ypE0Y9zxEniNHxb1tUZHtFx49cppD+9m+153zhgEUSlGxneOqoB5xjMQ/r+b7ibcSuC3MCXN0MJ8xQA==',X'BD2558541B03F1CCCFE42E4651B3939A62787D9E2066395D3E20F5353FD3BB2A');
INSERT INTO "invitations" VALUES(X'0903955D9D686F452B77424015E42C4695182D90F89D6DB235BDCF12028F2D17','b',0.0,'$7$101$R7mHRroLb9eRsH1A$jcnvZOY/HyswCSLZa4+8pI08Tessch6lkbPBSiw5/X49u2Kjk2m0uTxyJrNR+PxM2Ur9pebH6Zo8YRI09KiOcw==',X'077FD7DA0436635A42D40C984A19D359B8C04CF043498ABEBE43FA200B345F47');
INSERT INTO "invitations" VALUES(X'BB4DA9AEC868E5BDE95F9F6A60A85E84B4405633A55C064C7A7A2D094CAA0758','c',0.0,'$7$101$IkAv8TE9bRlcerYi$ikUGP/irUi05hADXyoFF3nncDNc+8eKWvS4unHrw2bSY9P2Yi1ADKoWzdRwFr1YeTACrFdGb05g2NdVnak81OA==',X'8A93CB8AC05C46557FB5E5B6072E389A26344087EB09A727E800AFEC05E077FF');
CREATE TABLE job_totals (
        job INTEGER PRIMARY KEY REFERENCES jobs,
        rounds INTEGER NOT NULL DEFAULT 1,
        trained INTEGER NOT NULL DEFAULT 0,
        spent REAL NOT NULL DEFAULT 0,
        spent_held_out REAL NOT NULL DEFAULT 0,
        shared_noise INTEGER NOT NULL DEFAULT FALSE
    , protects TEXT);
INSERT INTO "job_totals" VALUES(1,11,5,0.0,0.0,0,NULL);
INSERT INTO "job_totals" VALUES(2,11,2,4.00904787893733711729e+01,0.0,1,'reading');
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
INSERT INTO "jobs" VALUES(1,X'19DB2FEBFD7F7F40','{"format":1,"name":null,"label":"state","model":"logistic","classes":["fault","idle","running"],"features":["pressure","vibration","temperature"],"missing":[],"units":{},"rows":null,"labelling":null,"ranges":{},"privacy":{"enabled":false,"epsilon":3.0,"delta":1e-6,"mechanism":"gaussian","protect":null,"noise":"shared"},"training":{"strategy":"auto","rounds":5,"balance":true,"max_rows":1000000},"evaluation":{"holdout":0.1},"schedule":null,"round":{"fraction":null,"count":null,"min_devices":null,"quorum":0.6666666666666666,"timeout":60.0,"pause":0.0},"fedavg":{"epochs":3,"batch_size":32,"learning_rate":null,"weighting":"rows","server_rate":[],"proximal":0.1,"clip":0.1}}','done',0,NULL,NULL,NULL,'live: it beat guessing on the held-out rows','too few rows were held out to judge the model closely. More labelled rows would help',0,'2027-01-08 12:51:55');
INSERT INTO "jobs" VALUES(2,X'D9DD1432A4F710CC','{"format":1,"name":null,"label":"state","model":"logistic","classes":["fault","idle","running"],"features":["pressure","vibration","temperature"],"missing":[],"units":{},"rows":null,"labelling":null,"ranges":{},"privacy":{"enabled":true,"epsilon":100.0,"delta":1e-6,"mechanism":"gaussian","protect":null,"noise":"shared"},"training":{"strategy":"auto","rounds":4,"balance":true,"max_rows":1000000},"evaluation":{"holdout":0.1},"schedule":null,"round":{"fraction":null,"count":null,"min_devices":null,"quorum":0.6666666666666666,"timeout":60.0,"pause":0.0},"fedavg":{"epochs":3,"batch_size":32,"learning_rate":null,"weighting":"rows","server_rate":[],"proximal":0.1,"clip":0.1}}','running',0,NULL,NULL,'{"epsilon":100.0,"lifetime_epsilon":110.0,"jobs_left":0,"is_spent":false}',NULL,NULL,0,'2027-01-08 12:51:55');
CREATE TABLE models (
        version INTEGER PRIMARY KEY AUTOINCREMENT,
        job INTEGER NOT NULL UNIQUE REFERENCES jobs,
        round INTEGER NOT NULL,
        document TEXT NOT NULL
    );
INSERT INTO "models" VALUES(6,1,11,'{"label":"state","classes":["fault","idle","running"],"features":["pressure","vibration","temperature"],"missing":[],"units":[],"recipe":null,"protects":null,"epsilon":null,"delta":null,"mechanism":null,"noise":null,"format":2,"centre":[1016.229117866814,0.0022968952679078775,23.192808557665046],"spread":[6.369170789141503,0.0005200418683740316,3.595523482428421],"weights":[[2.072651460702943,-1.0617002076923938,-1.1497096617796527],[-1.5244444254482536,2.7756757780959287,-1.248383001259555],[-1.3771268988608216,-1.2567655909393738,2.3558088550169627],[-0.3978788242404557,-1.0283366109055665,-0.27221322791637326]],"priorities":[1.0,1.0,1.0],"label_centre":null,"label_spread":null,"evaluation":{"rows":{"value":22.99999998288573,"margin":0.0},"metrics":{"accuracy":{"value":0.9565217398024839,"margin":0.13105951634013369},"balanced_accuracy":{"value":0.9629629633809225,"margin":0.18719421146536522}},"confusion":[[{"value":10.0,"margin":6.324555320336759},{"value":0.0,"margin":2.0},{"value":0.0,"margin":2.0}],[{"value":0.0,"margin":2.0},{"value":4.0,"margin":4.0},{"value":0.0,"margin":2.0}],[{"value":0.9999999828857289,"margin":2.0},{"value":0.0,"margin":2.0},{"value":8.0,"margin":5.656854249492381}]],"rival":null,"gain":{"value":0.6100073588020973,"margin":0.1844898489850128},"held_out":true},"unit":null}');
INSERT INTO "models" VALUES(8,2,21,'{"label":"state","classes":["fault","idle","running"],"features":["pressure","vibration","temperature"],"missing":[],"units":[],"recipe":null,"protects":"reading","epsilon":70.097,"delta":1e-6,"mechanism":"gaussian","noise":"shared","format":2,"centre":[1015.1962087980359,0.0022789066764116843,23.178777212212367],"spread":[6.105496773086212,0.0006178996070713793,3.4112024967971117],"weights":[[1.5091981454684238,-0.7956391101695601,-0.7395419747482097],[-1.1685413346500637,2.0874020859652926,-0.9866379958555329],[-0.9817928565485918,-0.6035437192706476,1.535084388712868],[-0.18092236003864676,-0.08712480252226491,0.2755811402808356]],"priorities":[1.0,1.0,1.0],"label_centre":null,"label_spread":null,"evaluation":null,"unit":"row"}');
CREATE TABLE outcome_totals (
        outcome TEXT PRIMARY KEY,
        rounds INTEGER NOT NULL,
        timed INTEGER NOT NULL,
        seconds REAL NOT NULL
    ) WITHOUT ROWID;
INSERT INTO "outcome_totals" VALUES('counted',21,21,0.0);
CREATE TABLE progress (
        job INTEGER NOT NULL REFERENCES jobs,
        part TEXT NOT NULL,
        packed BLOB,
        PRIMARY KEY (job, part)
    );
INSERT INTO "progress" VALUES(1,'whitening',X'82A670617373657300A964696D656E73696F6ECB4010000000000000');
INSERT INTO "progress" VALUES(1,'search',X'84A56F66666572A772656164696E67A769735F6C617374C2A769735F6F766572C3AD747261696E735F6F6E5F616C6CC2');
INSERT INTO "progress" VALUES(1,'headcount',X'86A862795F636C617373C418000000000000494000000000000048400000000000804A40A76465766963657303A56E6F697365CB0000000000000000AA6C6173745F6E6F697365CB0000000000000000A97265636F756E746564C2AA7072696F72697469657393CB3FF0000000000000CB3FF0000000000000CB3FF0000000000000');
INSERT INTO "progress" VALUES(1,'unscreened',NULL);
INSERT INTO "progress" VALUES(1,'survey',X'8AA77363616C696E6782A663656E747265C4182A87BF3BD5C18F40F225DB41F0D0623F708FD1E65B313740A6737072656164C4184C0148E8077A1940C3929A686D0A413FA43DC8D0A1C30C40A677696E646F7782A663656E747265C418C3F62F3295CC8F4078F1F4833F4E633FAC96E79591843740A6737072656164C418901ECDF564D12A401D181B71368C503F0B96515263A11C40A57265616368C418FB957DA0A78798409643E0746B19713F442F91F6ADB24F40A7756E73697A656490A7626C757272656490A6756E7365656E90A67370696B656490A56E6F697379C2AA7A6F6F6D735F6C65667401A764726F776E6564C2');
INSERT INTO "progress" VALUES(1,'vetting',X'86A8737573706563747390A5726F75676890A5666F756E6490A9646973746F7274656490A673637265656E90A670617373657301');
INSERT INTO "progress" VALUES(1,'fit',X'86A6726F756E647305A777656967687473C4307888F73F0C987DBFCB4E89BFCB0FB6BF3CBF2540981795BFC377A4BFE11796BFCFAC0C406412BEBEF59F75BF2E0A82BEA56D6F64656CC4307888F73F0C987DBFCB4E89BFCB0FB6BF3CBF2540981795BFC377A4BFE11796BFCFAC0C406412BEBEF59F75BF2E0A82BEA876656C6F63697479C4305B081EBD33B0A13C91AA503D5AE9733D3DE3233DEA40FC3C74F1AF3D4CF6A23C7232A0BA3A5A503D43570EBDF140C23CA66D656D6F7279C430AB430E3E521670BDC5F624BEC5BFA3BD15F9263D81FDC9BC22B91CBE26E8E4BD1693A93DA0CF98BDE982003E746C50BDA764616D70696E67CB3FF0000000000000');
INSERT INTO "progress" VALUES(1,'evaluation',X'85A4726F777382A576616C7565CB4036FFFFFFB67EA9A66D617267696ECB0000000000000000A76D65747269637382A8616363757261637982A576616C7565CB3FEE9BD37ACBAB8AA66D617267696ECB3FC0C68EE841567CB162616C616E6365645F616363757261637982A576616C7565CB3FEED097B45F5EAEA66D617267696ECB3FC7F5FADC1F43A5A9636F6E667573696F6E939382A576616C7565CB4024000000000000A66D617267696ECB40194C583ADA5B5382A576616C7565CB0000000000000000A66D617267696ECB400000000000000082A576616C7565CB0000000000000000A66D617267696ECB40000000000000009382A576616C7565CB0000000000000000A66D617267696ECB400000000000000082A576616C7565CB4010000000000000A66D617267696ECB401000000000000082A576616C7565CB0000000000000000A66D617267696ECB40000000000000009382A576616C7565CB3FEFFFFFF6CFD51EA66D617267696ECB400000000000000082A576616C7565CB0000000000000000A66D617267696ECB400000000000000082A576616C7565CB4020000000000000A66D617267696ECB4016A09E667F3BCDA46761696E82A576616C7565CB3FE3852E270BFAA4A66D617267696ECB3FC79D5D05EAD476A868656C645F6F7574C3');
INSERT INTO "progress" VALUES(1,'calibration',X'82AA7368617270656E696E67CB3FF125FBEE250664A76F66667365747393CB8000000000000000CB8000000000000000CB8000000000000000');
INSERT INTO "progress" VALUES(2,'search',X'85A56F66666572A23177A46D616465A772656164696E67A769735F6C617374C3A769735F6F766572C3AD747261696E735F6F6E5F616C6CC2');
INSERT INTO "progress" VALUES(2,'headcount',X'87A862795F636C617373C418016E025BFC1249408FA7FCA7D1354940330D2BCBCA774B40A76465766963657303A56E6F697365CB3FF9DFA2305E0EE0AA6C6173745F6E6F697365CB3FF9DFA2305E0EE0AA6C6173745F7370656E64CB3FE30688F761C8A8A97265636F756E746564C2AA7072696F72697469657393CB3FF0000000000000CB3FF0000000000000CB3FF0000000000000');
INSERT INTO "progress" VALUES(2,'unscreened',NULL);
INSERT INTO "progress" VALUES(2,'evaluation',NULL);
INSERT INTO "progress" VALUES(2,'calibration',NULL);
INSERT INTO "progress" VALUES(2,'survey',X'8AA77363616C696E6782A663656E747265C4180316EBD591B98F409897AAB436AB623FE0B8E757C42D3740A6737072656164C4188CF49858076C184051F8624D513F443F9537DE88244A0B40A677696E646F7782A663656E747265C4180A791DFA39C68F40F2EEA3419853633FED30BF4F6EE23740A6737072656164C418C45B91A2B29126400BF147D2FEF3503FD33B7F669EA01640A57265616368C418CBE71CA0365CAB402CEF90AC7E12833FBD6613C07BAD6140A7756E73697A656490A7626C757272656490A6756E7365656E90A67370696B656490A56E6F697379C3AA7A6F6F6D735F6C65667402A764726F776E6564C2');
INSERT INTO "progress" VALUES(2,'vetting',X'86A8737573706563747390A5726F75676890A5666F756E6490A9646973746F7274656490A673637265656E90A670617373657301');
INSERT INTO "progress" VALUES(2,'whitening',X'83A670617373657302A56C6F776572C4284EB51240F192CB3FF21C13C0B288C33F3A1B58BFC56DD8BF8F3C88BE283EA5BC8F7975BD171CC03FA964696D656E73696F6ECB4010000000000000');
INSERT INTO "progress" VALUES(2,'fit',X'86A6726F756E647302A777656967687473C430682D414001AFCBBF9F52BDBFC39215C0FF9785404F94FCBFC756FBBFD7819ABFA57D4440B643B9BE7D6E32BEF9180D3FA56D6F64656CC430682D414001AFCBBF9F52BDBFC39215C0FF9785404F94FCBFC756FBBFD7819ABFA57D4440B643B9BE7D6E32BEF9180D3FA876656C6F63697479C4305226863FCA400CBFD29C06BF59544CBF5759B73F13C032BF7A5C27BF1E20DEBE65AE863F91E60FBE8FFD70BDC1F74A3EA66D656D6F7279C4306B42B0BF4DDA153F47C0853FC9BECEBFB2DBE43F188F11BF1C3E01BF7C32DBBF34EA23402007273FA2F8D43D51B0D6BEA764616D70696E67CB3FF0000000000000');
CREATE TABLE promotions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        task TEXT NOT NULL,
        job INTEGER NOT NULL REFERENCES jobs,
        promoted_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    );
INSERT INTO "promotions" VALUES(1,'state',1,'2027-01-08 12:51:55');
CREATE TABLE readers (name TEXT PRIMARY KEY, login TEXT NOT NULL);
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
INSERT INTO "rounds" VALUES(1,1,'census',NULL,0,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(2,1,'scaling',NULL,0,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(3,1,'scaling',NULL,0,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(4,1,'scaling',NULL,0,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(5,1,'vetting',NULL,0,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(6,1,'training',NULL,0,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(7,1,'training',NULL,0,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(8,1,'training',NULL,0,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(9,1,'training',NULL,0,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(10,1,'training',NULL,0,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(11,1,'evaluation',NULL,0,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(12,2,'census',5.94547732513338367255e-01,1,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(13,2,'scaling',9.4512646951881129631e-01,1,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(14,2,'scaling',9.4512646951881129631e-01,1,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(15,2,'scaling',9.41216874091211241903e-01,1,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(16,2,'scaling',3.15042156506270543125e-01,1,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(17,2,'vetting',1.83218338695852334119e+00,1,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(18,2,'curvature',2.63834407722027330933e+00,1,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(19,2,'curvature',3.51339486283166424485e+00,1,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(20,2,'training',9.45516558673815588065e+00,1,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(21,2,'training',9.45516558673815588065e+00,1,3,3,'counted',0.0,'2027-01-08 12:51:55');
INSERT INTO "rounds" VALUES(22,2,'training',9.45516558673815410429e+00,1,3,NULL,'open',NULL,'2027-01-08 12:51:55');
CREATE TABLE seal (total INTEGER NOT NULL);
INSERT INTO "seal" VALUES(287209452282);
CREATE INDEX invitations_by_device ON invitations (device);
CREATE INDEX invitations_by_expiry ON invitations (expires_at);
CREATE VIEW members AS SELECT * FROM devices WHERE revoked_at IS NULL;
CREATE INDEX jobs_by_state ON jobs (state);
CREATE INDEX jobs_not_archived ON jobs (id) WHERE NOT is_archived;
CREATE INDEX rounds_by_job ON rounds (job);
CREATE INDEX promotions_by_task ON promotions (task);
CREATE TRIGGER seal_daemon_insert AFTER insert ON daemon BEGIN UPDATE seal SET total = total + checksum(new.boot, new.connected, new.dropped, new.generation, iif(typeof(new.founded_at) IN ('real', 'integer'), new.founded_at + 0.0, new.founded_at), new.round_floor); END;
CREATE TRIGGER seal_daemon_update AFTER update ON daemon BEGIN UPDATE seal SET total = total + checksum(new.boot, new.connected, new.dropped, new.generation, iif(typeof(new.founded_at) IN ('real', 'integer'), new.founded_at + 0.0, new.founded_at), new.round_floor) - checksum(old.boot, old.connected, old.dropped, old.generation, iif(typeof(old.founded_at) IN ('real', 'integer'), old.founded_at + 0.0, old.founded_at), old.round_floor); END;
CREATE TRIGGER seal_daemon_delete AFTER delete ON daemon BEGIN UPDATE seal SET total = total - checksum(old.boot, old.connected, old.dropped, old.generation, iif(typeof(old.founded_at) IN ('real', 'integer'), old.founded_at + 0.0, old.founded_at), old.round_floor); END;
CREATE TRIGGER seal_readers_insert AFTER insert ON readers BEGIN UPDATE seal SET total = total + checksum(new.name, new.login); END;
CREATE TRIGGER seal_readers_update AFTER update ON readers BEGIN UPDATE seal SET total = total + checksum(new.name, new.login) - checksum(old.name, old.login); END;
CREATE TRIGGER seal_readers_delete AFTER delete ON readers BEGIN UPDATE seal SET total = total - checksum(old.name, old.login); END;
CREATE TRIGGER seal_invitations_insert AFTER insert ON invitations BEGIN UPDATE seal SET total = total + checksum(new.secret_digest, new.device, iif(typeof(new.expires_at) IN ('real', 'integer'), new.expires_at + 0.0, new.expires_at), new.login, new.used_by); END;
CREATE TRIGGER seal_invitations_update AFTER update ON invitations BEGIN UPDATE seal SET total = total + checksum(new.secret_digest, new.device, iif(typeof(new.expires_at) IN ('real', 'integer'), new.expires_at + 0.0, new.expires_at), new.login, new.used_by) - checksum(old.secret_digest, old.device, iif(typeof(old.expires_at) IN ('real', 'integer'), old.expires_at + 0.0, old.expires_at), old.login, old.used_by); END;
CREATE TRIGGER seal_invitations_delete AFTER delete ON invitations BEGIN UPDATE seal SET total = total - checksum(old.secret_digest, old.device, iif(typeof(old.expires_at) IN ('real', 'integer'), old.expires_at + 0.0, old.expires_at), old.login, old.used_by); END;
CREATE TRIGGER seal_devices_insert AFTER insert ON devices BEGIN UPDATE seal SET total = total + checksum(new.name, new.signing_key, new.sealing_key, new.login, new.joined_with, new.enrolled_at, new.keys_since, new.rekey_due, new.revoked_at, new.online, new.version, new.sits_out, new.profile, new.cloned, new.faulty, new.last_seen); END;
CREATE TRIGGER seal_devices_update AFTER update ON devices BEGIN UPDATE seal SET total = total + checksum(new.name, new.signing_key, new.sealing_key, new.login, new.joined_with, new.enrolled_at, new.keys_since, new.rekey_due, new.revoked_at, new.online, new.version, new.sits_out, new.profile, new.cloned, new.faulty, new.last_seen) - checksum(old.name, old.signing_key, old.sealing_key, old.login, old.joined_with, old.enrolled_at, old.keys_since, old.rekey_due, old.revoked_at, old.online, old.version, old.sits_out, old.profile, old.cloned, old.faulty, old.last_seen); END;
CREATE TRIGGER seal_devices_delete AFTER delete ON devices BEGIN UPDATE seal SET total = total - checksum(old.name, old.signing_key, old.sealing_key, old.login, old.joined_with, old.enrolled_at, old.keys_since, old.rekey_due, old.revoked_at, old.online, old.version, old.sits_out, old.profile, old.cloned, old.faulty, old.last_seen); END;
CREATE TRIGGER seal_jobs_insert AFTER insert ON jobs BEGIN UPDATE seal SET total = total + checksum(new.id, new.uid, new.task, new.state, new.dry_run, new.start, iif(typeof(new.due_at) IN ('real', 'integer'), new.due_at + 0.0, new.due_at), new.outlook, new.promotion, new.note, new.is_archived, new.created_at); END;
CREATE TRIGGER seal_jobs_update AFTER update ON jobs BEGIN UPDATE seal SET total = total + checksum(new.id, new.uid, new.task, new.state, new.dry_run, new.start, iif(typeof(new.due_at) IN ('real', 'integer'), new.due_at + 0.0, new.due_at), new.outlook, new.promotion, new.note, new.is_archived, new.created_at) - checksum(old.id, old.uid, old.task, old.state, old.dry_run, old.start, iif(typeof(old.due_at) IN ('real', 'integer'), old.due_at + 0.0, old.due_at), old.outlook, old.promotion, old.note, old.is_archived, old.created_at); END;
CREATE TRIGGER seal_jobs_delete AFTER delete ON jobs BEGIN UPDATE seal SET total = total - checksum(old.id, old.uid, old.task, old.state, old.dry_run, old.start, iif(typeof(old.due_at) IN ('real', 'integer'), old.due_at + 0.0, old.due_at), old.outlook, old.promotion, old.note, old.is_archived, old.created_at); END;
CREATE TRIGGER seal_forecasts_insert AFTER insert ON forecasts BEGIN UPDATE seal SET total = total + checksum(new.job, new.document); END;
CREATE TRIGGER seal_forecasts_update AFTER update ON forecasts BEGIN UPDATE seal SET total = total + checksum(new.job, new.document) - checksum(old.job, old.document); END;
CREATE TRIGGER seal_forecasts_delete AFTER delete ON forecasts BEGIN UPDATE seal SET total = total - checksum(old.job, old.document); END;
CREATE TRIGGER seal_progress_insert AFTER insert ON progress BEGIN UPDATE seal SET total = total + checksum(new.job, new.part, new.packed); END;
CREATE TRIGGER seal_progress_update AFTER update ON progress BEGIN UPDATE seal SET total = total + checksum(new.job, new.part, new.packed) - checksum(old.job, old.part, old.packed); END;
CREATE TRIGGER seal_progress_delete AFTER delete ON progress BEGIN UPDATE seal SET total = total - checksum(old.job, old.part, old.packed); END;
CREATE TRIGGER seal_rounds_insert AFTER insert ON rounds BEGIN UPDATE seal SET total = total + checksum(new.number, new.job, new.stage, iif(typeof(new.spend) IN ('real', 'integer'), new.spend + 0.0, new.spend), new.shared_noise, new.cohort, new.answers, new.outcome, iif(typeof(new.seconds) IN ('real', 'integer'), new.seconds + 0.0, new.seconds), new.opened_at); END;
CREATE TRIGGER seal_rounds_update AFTER update ON rounds BEGIN UPDATE seal SET total = total + checksum(new.number, new.job, new.stage, iif(typeof(new.spend) IN ('real', 'integer'), new.spend + 0.0, new.spend), new.shared_noise, new.cohort, new.answers, new.outcome, iif(typeof(new.seconds) IN ('real', 'integer'), new.seconds + 0.0, new.seconds), new.opened_at) - checksum(old.number, old.job, old.stage, iif(typeof(old.spend) IN ('real', 'integer'), old.spend + 0.0, old.spend), old.shared_noise, old.cohort, old.answers, old.outcome, iif(typeof(old.seconds) IN ('real', 'integer'), old.seconds + 0.0, old.seconds), old.opened_at); END;
CREATE TRIGGER seal_rounds_delete AFTER delete ON rounds BEGIN UPDATE seal SET total = total - checksum(old.number, old.job, old.stage, iif(typeof(old.spend) IN ('real', 'integer'), old.spend + 0.0, old.spend), old.shared_noise, old.cohort, old.answers, old.outcome, iif(typeof(old.seconds) IN ('real', 'integer'), old.seconds + 0.0, old.seconds), old.opened_at); END;
CREATE TRIGGER seal_job_totals_insert AFTER insert ON job_totals BEGIN UPDATE seal SET total = total + checksum(new.job, new.rounds, new.trained, iif(typeof(new.spent) IN ('real', 'integer'), new.spent + 0.0, new.spent), iif(typeof(new.spent_held_out) IN ('real', 'integer'), new.spent_held_out + 0.0, new.spent_held_out), new.shared_noise, new.protects); END;
CREATE TRIGGER seal_job_totals_update AFTER update ON job_totals BEGIN UPDATE seal SET total = total + checksum(new.job, new.rounds, new.trained, iif(typeof(new.spent) IN ('real', 'integer'), new.spent + 0.0, new.spent), iif(typeof(new.spent_held_out) IN ('real', 'integer'), new.spent_held_out + 0.0, new.spent_held_out), new.shared_noise, new.protects) - checksum(old.job, old.rounds, old.trained, iif(typeof(old.spent) IN ('real', 'integer'), old.spent + 0.0, old.spent), iif(typeof(old.spent_held_out) IN ('real', 'integer'), old.spent_held_out + 0.0, old.spent_held_out), old.shared_noise, old.protects); END;
CREATE TRIGGER seal_job_totals_delete AFTER delete ON job_totals BEGIN UPDATE seal SET total = total - checksum(old.job, old.rounds, old.trained, iif(typeof(old.spent) IN ('real', 'integer'), old.spent + 0.0, old.spent), iif(typeof(old.spent_held_out) IN ('real', 'integer'), old.spent_held_out + 0.0, old.spent_held_out), old.shared_noise, old.protects); END;
CREATE TRIGGER seal_outcome_totals_insert AFTER insert ON outcome_totals BEGIN UPDATE seal SET total = total + checksum(new.outcome, new.rounds, new.timed, iif(typeof(new.seconds) IN ('real', 'integer'), new.seconds + 0.0, new.seconds)); END;
CREATE TRIGGER seal_outcome_totals_update AFTER update ON outcome_totals BEGIN UPDATE seal SET total = total + checksum(new.outcome, new.rounds, new.timed, iif(typeof(new.seconds) IN ('real', 'integer'), new.seconds + 0.0, new.seconds)) - checksum(old.outcome, old.rounds, old.timed, iif(typeof(old.seconds) IN ('real', 'integer'), old.seconds + 0.0, old.seconds)); END;
CREATE TRIGGER seal_outcome_totals_delete AFTER delete ON outcome_totals BEGIN UPDATE seal SET total = total - checksum(old.outcome, old.rounds, old.timed, iif(typeof(old.seconds) IN ('real', 'integer'), old.seconds + 0.0, old.seconds)); END;
CREATE TRIGGER seal_models_insert AFTER insert ON models BEGIN UPDATE seal SET total = total + checksum(new.version, new.job, new.round, new.document); END;
CREATE TRIGGER seal_models_update AFTER update ON models BEGIN UPDATE seal SET total = total + checksum(new.version, new.job, new.round, new.document) - checksum(old.version, old.job, old.round, old.document); END;
CREATE TRIGGER seal_models_delete AFTER delete ON models BEGIN UPDATE seal SET total = total - checksum(old.version, old.job, old.round, old.document); END;
CREATE TRIGGER seal_curves_insert AFTER insert ON curves BEGIN UPDATE seal SET total = total + checksum(new.job, new.round, iif(typeof(new.change) IN ('real', 'integer'), new.change + 0.0, new.change)); END;
CREATE TRIGGER seal_curves_update AFTER update ON curves BEGIN UPDATE seal SET total = total + checksum(new.job, new.round, iif(typeof(new.change) IN ('real', 'integer'), new.change + 0.0, new.change)) - checksum(old.job, old.round, iif(typeof(old.change) IN ('real', 'integer'), old.change + 0.0, old.change)); END;
CREATE TRIGGER seal_curves_delete AFTER delete ON curves BEGIN UPDATE seal SET total = total - checksum(old.job, old.round, iif(typeof(old.change) IN ('real', 'integer'), old.change + 0.0, old.change)); END;
CREATE TRIGGER seal_promotions_insert AFTER insert ON promotions BEGIN UPDATE seal SET total = total + checksum(new.id, new.task, new.job, new.promoted_at); END;
CREATE TRIGGER seal_promotions_update AFTER update ON promotions BEGIN UPDATE seal SET total = total + checksum(new.id, new.task, new.job, new.promoted_at) - checksum(old.id, old.task, old.job, old.promoted_at); END;
CREATE TRIGGER seal_promotions_delete AFTER delete ON promotions BEGIN UPDATE seal SET total = total - checksum(old.id, old.task, old.job, old.promoted_at); END;
CREATE TRIGGER seal_holds_insert AFTER insert ON holds BEGIN UPDATE seal SET total = total + checksum(new.task); END;
CREATE TRIGGER seal_holds_update AFTER update ON holds BEGIN UPDATE seal SET total = total + checksum(new.task) - checksum(old.task); END;
CREATE TRIGGER seal_holds_delete AFTER delete ON holds BEGIN UPDATE seal SET total = total - checksum(old.task); END;
CREATE TRIGGER seal_device_budgets_insert AFTER insert ON device_budgets BEGIN UPDATE seal SET total = total + checksum(new.name, iif(typeof(new.spent) IN ('real', 'integer'), new.spent + 0.0, new.spent), iif(typeof(new.lifetime_epsilon) IN ('real', 'integer'), new.lifetime_epsilon + 0.0, new.lifetime_epsilon)); END;
CREATE TRIGGER seal_device_budgets_update AFTER update ON device_budgets BEGIN UPDATE seal SET total = total + checksum(new.name, iif(typeof(new.spent) IN ('real', 'integer'), new.spent + 0.0, new.spent), iif(typeof(new.lifetime_epsilon) IN ('real', 'integer'), new.lifetime_epsilon + 0.0, new.lifetime_epsilon)) - checksum(old.name, iif(typeof(old.spent) IN ('real', 'integer'), old.spent + 0.0, old.spent), iif(typeof(old.lifetime_epsilon) IN ('real', 'integer'), old.lifetime_epsilon + 0.0, old.lifetime_epsilon)); END;
CREATE TRIGGER seal_device_budgets_delete AFTER delete ON device_budgets BEGIN UPDATE seal SET total = total - checksum(old.name, iif(typeof(old.spent) IN ('real', 'integer'), old.spent + 0.0, old.spent), iif(typeof(old.lifetime_epsilon) IN ('real', 'integer'), old.lifetime_epsilon + 0.0, old.lifetime_epsilon)); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('jobs',2);
INSERT INTO "sqlite_sequence" VALUES('models',8);
INSERT INTO "sqlite_sequence" VALUES('promotions',1);
COMMIT;
PRAGMA user_version = 2;
