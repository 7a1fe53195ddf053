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
INSERT INTO "curves" VALUES(2,2,0.3808);
CREATE TABLE daemon (
        boot INTEGER NOT NULL,
        connected INTEGER NOT NULL,
        dropped TEXT NOT NULL,
        generation BLOB NOT NULL,
        founded_at REAL NOT NULL,
        round_floor INTEGER NOT NULL
    );
INSERT INTO "daemon" VALUES(1799085195,1,'{}',X'2E07E741B5DD7353',1799085195.0,0);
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
INSERT INTO "devices" VALUES('a',X'912C861E6E0B8AF8EA0E81AEC92ACB3323A2E8731E5A79EF8C69AD800C3AD69E',X'5C17E0CABDDB358395E82FC72214EF9227A6188E06557899D0BE4A740699A641','$7$101$9h9znEhGdzFZ4v60$dYitsP7PXm/+7gO9gbniIQjGboLF/622V1YfCGK38lApW6Bb4NOwdKDIpuO4TcAwKukmKMq5mgAod3F+QRGKYQ==',X'912C861E6E0B8AF8EA0E81AEC92ACB3323A2E8731E5A79EF8C69AD800C3AD69E','2027-01-04 17:53:15','2027-01-04 17:53:15',0,NULL,1,'0.1.0',NULL,'generic',0,0,'2027-01-04 17:53:15');
INSERT INTO "devices" VALUES('b',X'C5401DD7B411C09125CC5EA8E750E86430FA98F29002B0CB5CA59F756F992DC5',X'9CD6E3CAE75AD6400AC8AB92C63031A5640D12380F7F3AE2FCE70FDF06DF1B30','$7$101$MaaN+ng11BPNWOfT$UDRgPlP7P3rQZ+aZH2IZII5LRh1O5+Sv6G+MrTFMtNo1vYQOREKz7Q4UJEbt0+NHY2zm5RdwIoBgGX3PWfm7KQ==',X'C5401DD7B411C09125CC5EA8E750E86430FA98F29002B0CB5CA59F756F992DC5','2027-01-04 17:53:15','2027-01-04 17:53:15',0,NULL,1,'0.1.0',NULL,'generic',0,0,'2027-01-04 17:53:15');
INSERT INTO "devices" VALUES('c',X'55074D4E3E8389380624F7A45680F88FC3434FFAEA6567E70AEA4C0660AF6EDF',X'7BAA00D8A8519C3BC20BC147ABAD13B14AA77540ACAA0ADC8545AC05F20BCC3D','$7$101$drvKmZW4VQqUVDT1$kTqDTPFDYkU1Tytn44oNxRQXTiXr6Rb5WHffHk6i5ZyseWl7Sns2LsztzmpOySXdPkyoRHn7c9TWfQVJe4ELPg==',X'55074D4E3E8389380624F7A45680F88FC3434FFAEA6567E70AEA4C0660AF6EDF','2027-01-04 17:53:15','2027-01-04 17:53:15',0,NULL,1,'0.1.0',NULL,'generic',0,0,'2027-01-04 17:53:15');
CREATE TABLE forecasts (job INTEGER PRIMARY KEY REFERENCES jobs, document TEXT NOT NULL);
INSERT INTO "forecasts" VALUES(1,'{"needed":2,"ready":["a","b","c"],"sitting_out":{},"absent":[],"noise":null,"after":null}');
INSERT INTO "forecasts" VALUES(2,'{"needed":2,"ready":["a","b","c"],"sitting_out":{},"absent":[],"noise":"shared","after":{"epsilon":100.0,"lifetime_epsilon":110.0,"jobs_left":0}}');
CREATE TABLE holds (task TEXT PRIMARY KEY);
CREATE TABLE invitations (
        secret_digest BLOB PRIMARY KEY,
        device TEXT NOT NULL,
        expires_at REAL NOT NULL,
        login TEXT NOT NULL,
        used_by BLOB
    );
INSERT INTO "invitations" VALUES(X'B65B74E830F8D96976509C8F28A4DF1DC4D69D1939744F079388A84A4EACF4F5','a',0.0,'$7$101$nvntJCJNULTS2N33$HuRJv7FpIywYm0Opw2Mndrg7rtmaKlt2T9UWH+HUac5qXQRRzhAFZu8jOApXI9muuSQMg73ERM9tcJmyFfalpQ==',X'912C861E6E0B8AF8EA0E81AEC92ACB3323A2E8731E5A79EF8C69AD800C3AD69E');
INSERT INTO "invitations" VALUES(X'6C171D9B01BBC98B189FD65C6A3150D19A16090C65ECF7B2A8493208AB39862F','b',0.0,'$7$101$TRMHkwZNKrBuVDeN$+6OGXz0d3oAaTDSrO13Tn2QngR49oC0YjEbe0etVAgjhZ53pBxjKXE5OfomzzC3epa8Mq+KBPQX9AJdIB0wUqQ==',X'C5401DD7B411C09125CC5EA8E750E86430FA98F29002B0CB5CA59F756F992DC5');
INSERT INTO "invitations" VALUES(X'0148BB0B0188244BA34DF91B555536C1BEB9520331A0CB85B57440748C5D0067','c',0.0,'$7$101$K2uylN1Ag4GuNlD9$RnueIfieWfVneLqnEzZtzqSbb5uifyMlDLzuKVUE4gCOXDZVxa6MT5R5C8x9Q70yKSmR14yLKY90Wi3AOj7Nvg==',X'55074D4E3E8389380624F7A45680F88FC3434FFAEA6567E70AEA4C0660AF6EDF');
CREATE TABLE job_totals (
        job INTEGER PRIMARY KEY REFERENCES jobs,
        rounds INTEGER NOT NULL DEFAULT 1,
        trained INTEGER NOT NULL DEFAULT 0,
        spent REAL NOT NULL DEFAULT 0,
        spent_held_out REAL NOT NULL DEFAULT 0,
        shared_noise INTEGER NOT NULL DEFAULT FALSE
    );
INSERT INTO "job_totals" VALUES(1,11,5,0.0,0.0,0);
INSERT INTO "job_totals" VALUES(2,11,2,4.00232304702305725658e+01,0.0,1);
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
INSERT INTO "jobs" VALUES(1,X'733C849C8B6F9D39','{"format":1,"name":null,"label":"state","model":"logistic","classes":["fault","idle","running"],"features":["pressure","vibration","temperature"],"missing":[],"rows":null,"labelling":null,"ranges":{},"privacy":{"enabled":false,"epsilon":3.0,"delta":1e-6,"mechanism":"gaussian","unit":"row","noise":"shared"},"training":{"strategy":"auto","rounds":5,"balance":true,"max_rows":1000000},"evaluation":{"holdout":0.1},"schedule":null,"round":{"fraction":null,"count":null,"min_devices":null,"quorum":0.6666666666666666,"timeout":60.0,"pause":0.0},"fedavg":{"epochs":3,"batch_size":32,"learning_rate":null,"weighting":"rows","server_rate":[],"proximal":0.1,"clip":0.1}}','done',0,NULL,NULL,NULL,'live: it beat guessing on the held-out rows','too few rows were held out to judge the model closely. More labelled rows would help',0,'2027-01-04 17:53:15');
INSERT INTO "jobs" VALUES(2,X'747E8A16B7746FBE','{"format":1,"name":null,"label":"state","model":"logistic","classes":["fault","idle","running"],"features":["pressure","vibration","temperature"],"missing":[],"rows":null,"labelling":null,"ranges":{},"privacy":{"enabled":true,"epsilon":100.0,"delta":1e-6,"mechanism":"gaussian","unit":"row","noise":"shared"},"training":{"strategy":"auto","rounds":4,"balance":true,"max_rows":1000000},"evaluation":{"holdout":0.1},"schedule":null,"round":{"fraction":null,"count":null,"min_devices":null,"quorum":0.6666666666666666,"timeout":60.0,"pause":0.0},"fedavg":{"epochs":3,"batch_size":32,"learning_rate":null,"weighting":"rows","server_rate":[],"proximal":0.1,"clip":0.1}}','running',0,NULL,NULL,'{"epsilon":100.0,"lifetime_epsilon":110.0,"jobs_left":0}',NULL,NULL,0,'2027-01-04 17:53:15');
CREATE TABLE models (
        version INTEGER PRIMARY KEY AUTOINCREMENT,
        job INTEGER NOT NULL UNIQUE REFERENCES jobs,
        round INTEGER NOT NULL,
        document TEXT NOT NULL
    );
INSERT INTO "models" VALUES(6,1,11,'{"label":"state","classes":["fault","idle","running"],"features":["pressure","vibration","temperature"],"missing":[],"recipe":null,"epsilon":null,"delta":null,"unit":null,"mechanism":null,"noise":null,"reading_epsilon":null,"format":1,"centre":[1016.229117866814,0.0022968952679078775,23.192808557665046],"spread":[6.369170789141503,0.0005200418683740316,3.595523482428421],"weights":[[2.072651310665627,-1.061700587224646,-1.1497091655096328],[-1.5244442875324862,2.7756750207609224,-1.248382913776169],[-1.3771277131396928,-1.2567659011731982,2.3558095738533287],[-0.39787930538071975,-1.0283367867237618,-0.27221232796270356]],"priorities":[1.0,1.0,1.0],"label_centre":null,"label_spread":null,"evaluation":{"rows":{"value":22.99999998288573,"margin":0.0},"metrics":{"accuracy":{"value":0.9565217398024839,"margin":0.13105951634013369},"balanced_accuracy":{"value":0.9629629633809225,"margin":0.18719421146536522}},"confusion":[[{"value":10.0,"margin":6.324555320336759},{"value":0.0,"margin":2.0},{"value":0.0,"margin":2.0}],[{"value":0.0,"margin":2.0},{"value":4.0,"margin":4.0},{"value":0.0,"margin":2.0}],[{"value":0.9999999828857289,"margin":2.0},{"value":0.0,"margin":2.0},{"value":8.0,"margin":5.656854249492381}]],"rival":null,"gain":{"value":0.6100073588020973,"margin":0.1844898489850128}}}');
INSERT INTO "models" VALUES(8,2,21,'{"label":"state","classes":["fault","idle","running"],"features":["pressure","vibration","temperature"],"missing":[],"recipe":null,"epsilon":69.874,"delta":1e-6,"unit":"row","mechanism":"gaussian","noise":"shared","reading_epsilon":null,"format":1,"centre":[1016.162433040274,0.0020701883004323393,23.22736438804538],"spread":[7.3349422221099205,0.0012426509013984215,3.6175357899123814],"weights":[[1.5484864608441202,-0.7859325574336311,-0.7596682908704425],[-1.8353786597360084,3.654044558883728,-1.675069620111554],[-0.843587672538341,-0.5618481724908236,1.4335795599101648],[0.31978917763055803,-0.7924298824789311,0.4529753635390534]],"priorities":[1.0,1.0,1.0],"label_centre":null,"label_spread":null,"evaluation":null}');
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
INSERT INTO "progress" VALUES(1,'headcount',X'86A862795F636C617373C418000000000000494000000000000048400000000000804A40A76465766963657303A56E6F697365CB0000000000000000AA6C6173745F6E6F697365CB0000000000000000A97265636F756E746564C2AA7072696F72697469657393CB3FF0000000000000CB3FF0000000000000CB3FF0000000000000');
INSERT INTO "progress" VALUES(1,'unscreened',NULL);
INSERT INTO "progress" VALUES(1,'survey',X'8AA77363616C696E6782A663656E747265C4182A87BF3BD5C18F40F225DB41F0D0623F708FD1E65B313740A6737072656164C4184C0148E8077A1940C3929A686D0A413FA43DC8D0A1C30C40A677696E646F7782A663656E747265C418C3F62F3295CC8F4078F1F4833F4E633FAC96E79591843740A6737072656164C418901ECDF564D12A401D181B71368C503F0B96515263A11C40A57265616368C418FB957DA0A78798409643E0746B19713F442F91F6ADB24F40A7756E73697A656490A7626C757272656490A6756E7365656E90A67370696B656490A56E6F697379C2AA7A6F6F6D735F6C65667401A764726F776E6564C2');
INSERT INTO "progress" VALUES(1,'vetting',X'86A8737573706563747390A5726F75676890A5666F756E6490A9646973746F7274656490A673637265656E90A670617373657301');
INSERT INTO "progress" VALUES(1,'fit',X'86A6726F756E647305A777656967687473C4307788F73F12987DBFC74E89BFCA0FB6BF39BF2540971795BFC977A4BFE41796BFD2AC0C407312BEBEF79F75BF120A82BEA56D6F64656CC4307788F73F12987DBFC74E89BFCA0FB6BF39BF2540971795BFC977A4BFE41796BFD2AC0C407312BEBEF79F75BF120A82BEA876656C6F63697479C43048081EBD15B0A13CBFAA503D6AE9733D43E3233D4F41FC3C84F1AF3D6DF6A23CF932A0BA555A503D50570EBD0941C23CA66D656D6F7279C4309F430E3EE21570BDD9F624BEA6BFA3BDD9F8263D3AFEC9BC29B91CBE64E8E4BD4093A93DD0CF98BDF082003E246C50BDA764616D70696E67CB3FF0000000000000');
INSERT INTO "progress" VALUES(1,'evaluation',X'84A4726F777382A576616C7565CB4036FFFFFFB67EA9A66D617267696ECB0000000000000000A76D65747269637382A8616363757261637982A576616C7565CB3FEE9BD37ACBAB8AA66D617267696ECB3FC0C68EE841567CB162616C616E6365645F616363757261637982A576616C7565CB3FEED097B45F5EAEA66D617267696ECB3FC7F5FADC1F43A5A9636F6E667573696F6E939382A576616C7565CB4024000000000000A66D617267696ECB40194C583ADA5B5382A576616C7565CB0000000000000000A66D617267696ECB400000000000000082A576616C7565CB0000000000000000A66D617267696ECB40000000000000009382A576616C7565CB0000000000000000A66D617267696ECB400000000000000082A576616C7565CB4010000000000000A66D617267696ECB401000000000000082A576616C7565CB0000000000000000A66D617267696ECB40000000000000009382A576616C7565CB3FEFFFFFF6CFD51EA66D617267696ECB400000000000000082A576616C7565CB0000000000000000A66D617267696ECB400000000000000082A576616C7565CB4020000000000000A66D617267696ECB4016A09E667F3BCDA46761696E82A576616C7565CB3FE3852E270BFAA4A66D617267696ECB3FC79D5D05EAD476');
INSERT INTO "progress" VALUES(1,'calibration',X'82AA7368617270656E696E67CB3FF125FBEE250664A76F66667365747393CB8000000000000000CB8000000000000000CB8000000000000000');
INSERT INTO "progress" VALUES(2,'headcount',X'87A862795F636C617373C41849041E6BF06D49409DB74ADEE30B4940CC669C555F7A4B40A76465766963657303A56E6F697365CB3FF9DFA2305E0EE0AA6C6173745F6E6F697365CB3FF9DFA2305E0EE0AA6C6173745F7370656E64CB3FE30688F761C8A8A97265636F756E746564C2AA7072696F72697469657393CB3FF0000000000000CB3FF0000000000000CB3FF0000000000000');
INSERT INTO "progress" VALUES(2,'unscreened',NULL);
INSERT INTO "progress" VALUES(2,'evaluation',NULL);
INSERT INTO "progress" VALUES(2,'calibration',NULL);
INSERT INTO "progress" VALUES(2,'survey',X'8AA77363616C696E6782A663656E747265C418229EB1A94CC18F40B05B80E17FF5603F12EE728D343A3740A6737072656164C418F50B0818FB561D402BA6D63E0E5C543F0144AE9AB6F00C40A677696E646F7782A663656E747265C4180E899EBF90CF8F4010EEEF95FE57443F7C2B5F4456833840A6737072656164C418FB07308350042C4090E96B3BFE6D693F211B3F220E661A40A57265616368C418CBE71CA0365CAB402CEF90AC7E12833FBD6613C07BAD6140A7756E73697A656490A7626C757272656490A6756E7365656E90A67370696B656490A56E6F697379C3AA7A6F6F6D735F6C65667402A764726F776E6564C2');
INSERT INTO "progress" VALUES(2,'vetting',X'86A8737573706563747390A5726F75676890A5666F756E6490A9646973746F7274656490A673637265656E90A670617373657301');
INSERT INTO "progress" VALUES(2,'whitening',X'83A670617373657302A56C6F776572C428AB4814C090CE25C088BB72C0966DADBF894338BF680FC43FA9F0CA3E2D191A3F936CEA3DF1E2A53FA964696D656E73696F6ECB4010000000000000');
INSERT INTO "progress" VALUES(2,'fit',X'86A6726F756E647302A777656967687473C430CE344640E032C9BF9F79C2BFB0ED6AC0DEDBE940AE6856C05DF5D7BF48D58FBF897F374068BB233FAFDCCABF63EC673FA56D6F64656CC430CE344640E032C9BF9F79C2BFB0ED6AC0DEDBE940AE6856C05DF5D7BF48D58FBF897F374068BB233FAFDCCABF63EC673FA876656C6F63697479C43066578A3FE06607BF56F50BBFE95BA5BF161F2840399698BF8E0915BF5C9AC9BEA6417A3F5C2D6B3E029810BF7A659D3EA66D656D6F7279C430FA4DC83FF34053BE2872A1BF1B9C19C099EB7240FC9117BF84839F3F0A172240EBBB22C06186CBBE491E0B3EAEF8083FA764616D70696E67CB3FF0000000000000');
CREATE TABLE promotions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        task TEXT NOT NULL,
        job INTEGER NOT NULL REFERENCES jobs,
        promoted_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    );
INSERT INTO "promotions" VALUES(1,'state',1,'2027-01-04 17:53:15');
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
INSERT INTO "rounds" VALUES(1,1,'census',NULL,0,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(2,1,'scaling',NULL,0,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(3,1,'scaling',NULL,0,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(4,1,'scaling',NULL,0,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(5,1,'vetting',NULL,0,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(6,1,'training',NULL,0,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(7,1,'training',NULL,0,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(8,1,'training',NULL,0,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(9,1,'training',NULL,0,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(10,1,'training',NULL,0,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(11,1,'evaluation',NULL,0,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(12,2,'census',5.94547732513338367255e-01,1,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(13,2,'scaling',9.40244783676893680635e-01,1,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(14,2,'scaling',9.40244783676893680635e-01,1,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(15,2,'scaling',6.26829855784596157164e-01,1,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(16,2,'scaling',0.313414927892298,1,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(17,2,'vetting',1.84521449170270024353e+00,1,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(18,2,'curvature',2.65710886805188817305e+00,1,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(19,2,'curvature',3.53838330928909794437e+00,1,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(20,2,'training',9.52241390588095448777e+00,1,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(21,2,'training',9.52241390588095448777e+00,1,3,3,'counted',0.0,'2027-01-04 17:53:15');
INSERT INTO "rounds" VALUES(22,2,'training',9.52241390588095626412e+00,1,3,NULL,'open',NULL,'2027-01-04 17:53:15');
CREATE TABLE seal (total INTEGER NOT NULL);
INSERT INTO "seal" VALUES(273622861584);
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
CREATE TRIGGER seal_job_totals_insert AFTER insert ON job_totals BEGIN UPDATE seal SET total = total + checksum(new.job, new.rounds, new.trained, iif(typeof(new.spent) IN ('real', 'integer'), new.spent + 0.0, new.spent), iif(typeof(new.spent_held_out) IN ('real', 'integer'), new.spent_held_out + 0.0, new.spent_held_out), new.shared_noise); END;
CREATE TRIGGER seal_job_totals_update AFTER update ON job_totals BEGIN UPDATE seal SET total = total + checksum(new.job, new.rounds, new.trained, iif(typeof(new.spent) IN ('real', 'integer'), new.spent + 0.0, new.spent), iif(typeof(new.spent_held_out) IN ('real', 'integer'), new.spent_held_out + 0.0, new.spent_held_out), new.shared_noise) - checksum(old.job, old.rounds, old.trained, iif(typeof(old.spent) IN ('real', 'integer'), old.spent + 0.0, old.spent), iif(typeof(old.spent_held_out) IN ('real', 'integer'), old.spent_held_out + 0.0, old.spent_held_out), old.shared_noise); END;
CREATE TRIGGER seal_job_totals_delete AFTER delete ON job_totals BEGIN UPDATE seal SET total = total - checksum(old.job, old.rounds, old.trained, iif(typeof(old.spent) IN ('real', 'integer'), old.spent + 0.0, old.spent), iif(typeof(old.spent_held_out) IN ('real', 'integer'), old.spent_held_out + 0.0, old.spent_held_out), old.shared_noise); END;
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
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('jobs',2);
INSERT INTO "sqlite_sequence" VALUES('models',8);
INSERT INTO "sqlite_sequence" VALUES('promotions',1);
COMMIT;
PRAGMA user_version = 1;
