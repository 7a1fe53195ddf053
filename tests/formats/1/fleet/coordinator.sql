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
INSERT INTO "curves" VALUES(2,2,0.4016);
CREATE TABLE daemon (
        boot INTEGER NOT NULL,
        connected INTEGER NOT NULL,
        dropped TEXT NOT NULL,
        generation BLOB NOT NULL,
        founded_at REAL NOT NULL,
        round_floor INTEGER NOT NULL
    );
INSERT INTO "daemon" VALUES(1799083264,1,'{}',X'95146E3F90E6FB39',1799083264.0,0);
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
INSERT INTO "devices" VALUES('a',X'210C41C2D32AD2C384F73AF45EC18EBD90234D39B2B885CE2E916BCB9774DB8B',X'EC086AD99610CEB13E56F1D97C42EFB4DB87EE915BE1550731ABFB84A8FF904E','$7$101$d8nsEZZ4WcJ1BmsE$XuPcdbMtYS7hx0wEqK1JfIXX++4Drk+qEJVkbJp0xxvnuoU9ZHOk8IRJwMxO1THv3pCQ4VbEwrSBTV+OHgMPGA==',X'210C41C2D32AD2C384F73AF45EC18EBD90234D39B2B885CE2E916BCB9774DB8B','2027-01-04 17:21:04','2027-01-04 17:21:04',0,NULL,1,'0.1.0',NULL,'generic',0,0,'2027-01-04 17:21:04');
INSERT INTO "devices" VALUES('b',X'344CC41BF91054A1CF9340357FB04DBD5D075397095F2D739046FD21D92E1BF7',X'39CEDC9B18AE922635237127876F0B0D7C67DCB571989F2393D9B4F28BA29356','$7$101$lyrQaQMhUCG1PXtX$q1Ic5MxonmqgASwSD3rSgvgvFOx62e3yupKMnmMcIAUOqM5Ze0NuDuAPQcixVAHn0eukXTmpWGB9u9TfIeqDxg==',X'344CC41BF91054A1CF9340357FB04DBD5D075397095F2D739046FD21D92E1BF7','2027-01-04 17:21:04','2027-01-04 17:21:04',0,NULL,1,'0.1.0',NULL,'generic',0,0,'2027-01-04 17:21:04');
INSERT INTO "devices" VALUES('c',X'0074F2C9EA105CB72DDC06E939ECA73D3AEDBF43F47581C337035EDD6C9C1271',X'78CE59D188A3FA6B8863637016BAB26968E68C53A23ABB513325A6ABEEA3CE18','$7$101$49YznwhPTW0gSxfP$+pL87I8V5Nw6GOMaU28qiV9qG4+JCPEzneq/S2jZSBvL8LvSBcaoNwpLeMsUxBsHmQbFtNPgOGNcbccZGHpARA==',X'0074F2C9EA105CB72DDC06E939ECA73D3AEDBF43F47581C337035EDD6C9C1271','2027-01-04 17:21:04','2027-01-04 17:21:04',0,NULL,1,'0.1.0',NULL,'generic',0,0,'2027-01-04 17:21:04');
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
INSERT INTO "invitations" VALUES(X'1310E10510C7473608B641628B6782C4AC9FD5B8A55D33CC390E8D40C05CD032','a',0.0,'$7$101$6nbDB//OoTERNJX/$ecx0HSxwZdHsYHghQC3g4slz93bMSXFozWZLc7df5/+SzC0xiDdxX7prljOJo34f3BrxM6cVWBKIMzDGH2hmgw==',X'210C41C2D32AD2C384F73AF45EC18EBD90234D39B2B885CE2E916BCB9774DB8B');
INSERT INTO "invitations" VALUES(X'A15A07B1455FB4331C49C6F93EB16298F96E74334C9DE1B61AA97D2A2C3BA370','b',0.0,'$7$101$HGmJbkZrK68Pyz4l$BT/gm8l94DihbJksFyQQ2Qcrd5gqPO+3g/TKe+JRFot8rxxnVHBO0tS99YYl4WYKWWu6+U5PTPLCu8H/vxOSIg==',X'344CC41BF91054A1CF9340357FB04DBD5D075397095F2D739046FD21D92E1BF7');
INSERT INTO "invitations" VALUES(X'8E3783CF0EB9A8771D71A4653851A7A29142B7028129FB0C484D0F8CDB48A43D','c',0.0,'$7$101$QM9nDVgYN6dDQvsM$8Dxu0fZ6Ql32WclZvHBQLHk7TGcv4NGkK7iYLNR+8/89tW0gTXzRq9JNnQbA7B4PW7dzBdD2H1BHBll1chyFXw==',X'0074F2C9EA105CB72DDC06E939ECA73D3AEDBF43F47581C337035EDD6C9C1271');
CREATE TABLE job_totals (
        job INTEGER PRIMARY KEY REFERENCES jobs,
        rounds INTEGER NOT NULL DEFAULT 1,
        trained INTEGER NOT NULL DEFAULT 0,
        spent REAL NOT NULL DEFAULT 0,
        spent_held_out REAL NOT NULL DEFAULT 0,
        shared_noise INTEGER NOT NULL DEFAULT FALSE
    );
INSERT INTO "job_totals" VALUES(1,11,5,0.0,0.0,0);
INSERT INTO "job_totals" VALUES(2,11,2,4.00357873910611203891e+01,0.0,1);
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
INSERT INTO "jobs" VALUES(1,X'68844A1E79C8C974','{"format":1,"name":null,"label":"state","model":"logistic","classes":["fault","idle","running"],"features":["pressure","vibration","temperature"],"missing":[],"rows":null,"labelling":null,"ranges":{},"privacy":{"enabled":false,"epsilon":3.0,"delta":1e-6,"mechanism":"gaussian","unit":"row","noise":"shared"},"training":{"strategy":"auto","rounds":5,"balance":true,"max_rows":1000000},"evaluation":{"holdout":0.1},"schedule":null,"round":{"fraction":null,"count":null,"min_devices":null,"quorum":0.6666666666666666,"timeout":60.0,"pause":0.0},"fedavg":{"epochs":3,"batch_size":32,"learning_rate":null,"weighting":"rows","server_rate":[],"proximal":0.1,"clip":0.1}}','done',0,NULL,NULL,NULL,'live: it beat guessing on the held-out rows','too few rows were held out to judge the model closely. More labelled rows would help',0,'2027-01-04 17:21:04');
INSERT INTO "jobs" VALUES(2,X'59E232235A655888','{"format":1,"name":null,"label":"state","model":"logistic","classes":["fault","idle","running"],"features":["pressure","vibration","temperature"],"missing":[],"rows":null,"labelling":null,"ranges":{},"privacy":{"enabled":true,"epsilon":100.0,"delta":1e-6,"mechanism":"gaussian","unit":"row","noise":"shared"},"training":{"strategy":"auto","rounds":4,"balance":true,"max_rows":1000000},"evaluation":{"holdout":0.1},"schedule":null,"round":{"fraction":null,"count":null,"min_devices":null,"quorum":0.6666666666666666,"timeout":60.0,"pause":0.0},"fedavg":{"epochs":3,"batch_size":32,"learning_rate":null,"weighting":"rows","server_rate":[],"proximal":0.1,"clip":0.1}}','running',0,NULL,NULL,'{"epsilon":100.0,"lifetime_epsilon":110.0,"jobs_left":0}',NULL,NULL,0,'2027-01-04 17:21:04');
CREATE TABLE models (
        version INTEGER PRIMARY KEY AUTOINCREMENT,
        job INTEGER NOT NULL UNIQUE REFERENCES jobs,
        round INTEGER NOT NULL,
        document TEXT NOT NULL
    );
INSERT INTO "models" VALUES(6,1,11,'{"label":"state","classes":["fault","idle","running"],"features":["pressure","vibration","temperature"],"missing":[],"recipe":null,"epsilon":null,"delta":null,"unit":null,"mechanism":null,"noise":null,"reading_epsilon":null,"format":1,"centre":[1016.229117866814,0.0022968952679078775,23.192808557665046],"spread":[6.369170789141503,0.0005200418683740316,3.595523482428421],"weights":[[2.072651310665627,-1.061700587224646,-1.1497091655096328],[-1.5244442875324862,2.7756750207609224,-1.248382913776169],[-1.3771277131396928,-1.2567659011731982,2.3558095738533287],[-0.39787930538071975,-1.0283367867237618,-0.27221232796270356]],"priorities":[1.0,1.0,1.0],"label_centre":null,"label_spread":null,"evaluation":{"rows":{"value":22.99999998288573,"margin":0.0},"metrics":{"accuracy":{"value":0.9565217398024839,"margin":0.13105951634013369},"balanced_accuracy":{"value":0.9629629633809225,"margin":0.18719421146536522}},"confusion":[[{"value":10.0,"margin":6.324555320336759},{"value":0.0,"margin":2.0},{"value":0.0,"margin":2.0}],[{"value":0.0,"margin":2.0},{"value":4.0,"margin":4.0},{"value":0.0,"margin":2.0}],[{"value":0.9999999828857289,"margin":2.0},{"value":0.0,"margin":2.0},{"value":8.0,"margin":5.656854249492381}]],"rival":null,"gain":{"value":0.6100073588020973,"margin":0.1844898489850128}}}');
INSERT INTO "models" VALUES(8,2,21,'{"label":"state","classes":["fault","idle","running"],"features":["pressure","vibration","temperature"],"missing":[],"recipe":null,"epsilon":69.9156,"delta":1e-6,"unit":"row","mechanism":"gaussian","noise":"shared","reading_epsilon":null,"format":1,"centre":[1017.4616948147024,0.0025814623851547133,22.888781342260497],"spread":[6.58776267871904,0.0014087607746526639,3.6914516617312607],"weights":[[1.3423939034126025,-0.7448043208435988,-0.6810664547331546],[-2.151776391925754,3.9066346372853595,-1.7945444275480553],[-0.9255797668424599,-0.6292087067664658,1.4677376187777549],[-0.11763620993281412,0.5494914369689846,-0.44547821969469914]],"priorities":[1.0,1.0,1.0],"label_centre":null,"label_spread":null,"evaluation":null}');
CREATE TABLE outcome_totals (
        outcome TEXT PRIMARY KEY,
        rounds INTEGER NOT NULL,
        timed INTEGER NOT NULL,
        seconds REAL NOT NULL
    ) WITHOUT ROWID;
INSERT INTO "outcome_totals" VALUES('counted',21,21,0.0);
CREATE TABLE progress (job INTEGER PRIMARY KEY REFERENCES jobs, packed BLOB NOT NULL);
INSERT INTO "progress" VALUES(1,X'87A67375727665798AA77363616C696E6782A663656E747265C4182A87BF3BD5C18F40F225DB41F0D0623F708FD1E65B313740A6737072656164C4184C0148E8077A1940C3929A686D0A413FA43DC8D0A1C30C40A677696E646F7782A663656E747265C418C3F62F3295CC8F4078F1F4833F4E633FAC96E79591843740A6737072656164C418901ECDF564D12A401D181B71368C503F0B96515263A11C40A57265616368C418FB957DA0A78798409643E0746B19713F442F91F6ADB24F40A7756E73697A656490A7626C757272656490A6756E7365656E90A67370696B656490A56E6F697379C2AA7A6F6F6D735F6C65667401A764726F776E6564C2A977686974656E696E6782A670617373657300A964696D656E73696F6ECB4010000000000000A366697486A6726F756E647305A777656967687473C4307788F73F12987DBFC74E89BFCA0FB6BF39BF2540971795BFC977A4BFE41796BFD2AC0C407312BEBEF79F75BF120A82BEA56D6F64656CC4307788F73F12987DBFC74E89BFCA0FB6BF39BF2540971795BFC977A4BFE41796BFD2AC0C407312BEBEF79F75BF120A82BEA876656C6F63697479C43048081EBD15B0A13CBFAA503D6AE9733D43E3233D4F41FC3C84F1AF3D6DF6A23CF932A0BA555A503D50570EBD0941C23CA66D656D6F7279C4309F430E3EE21570BDD9F624BEA6BFA3BDD9F8263D3AFEC9BC29B91CBE64E8E4BD4093A93DD0CF98BDF082003E246C50BDA764616D70696E67CB3FF0000000000000A968656164636F756E7486A862795F636C617373C418000000000000494000000000000048400000000000804A40A76465766963657303A56E6F697365CB0000000000000000AA6C6173745F6E6F697365CB0000000000000000A97265636F756E746564C2AA7072696F72697469657393CB3FF0000000000000CB3FF0000000000000CB3FF0000000000000A776657474696E6786A8737573706563747390A5726F75676890A5666F756E6490A9646973746F7274656490A673637265656E90A670617373657301AA6576616C756174696F6E84A4726F777382A576616C7565CB4036FFFFFFB67EA9A66D617267696ECB0000000000000000A76D65747269637382A8616363757261637982A576616C7565CB3FEE9BD37ACBAB8AA66D617267696ECB3FC0C68EE841567CB162616C616E6365645F616363757261637982A576616C7565CB3FEED097B45F5EAEA66D617267696ECB3FC7F5FADC1F43A5A9636F6E667573696F6E939382A576616C7565CB4024000000000000A66D617267696ECB40194C583ADA5B5382A576616C7565CB0000000000000000A66D617267696ECB400000000000000082A576616C7565CB0000000000000000A66D617267696ECB40000000000000009382A576616C7565CB0000000000000000A66D617267696ECB400000000000000082A576616C7565CB4010000000000000A66D617267696ECB401000000000000082A576616C7565CB0000000000000000A66D617267696ECB40000000000000009382A576616C7565CB3FEFFFFFF6CFD51EA66D617267696ECB400000000000000082A576616C7565CB0000000000000000A66D617267696ECB400000000000000082A576616C7565CB4020000000000000A66D617267696ECB4016A09E667F3BCDA46761696E82A576616C7565CB3FE3852E270BFAA4A66D617267696ECB3FC79D5D05EAD476AB63616C6962726174696F6E82AA7368617270656E696E67CB3FF125FBEE250664A76F66667365747393CB8000000000000000CB8000000000000000CB8000000000000000');
INSERT INTO "progress" VALUES(2,X'85A67375727665798AA77363616C696E6782A663656E747265C418090F0D8DB1CB8F40709BA410B825653FC74D8E2C87E33640A6737072656164C4186AA1AB75DE591A40A20F1F5DC514573F78340FCF17880D40A677696E646F7782A663656E747265C418BCF39F7104DC8F402CEF90AC7E12733F922FE74CA80A3840A6737072656164C4186D5CD50264E7284052E7290EFEF86B3FC80A1F00C6481C40A57265616368C418CBE71CA0365CAB402CEF90AC7E12833FBD6613C07BAD6140A7756E73697A656490A7626C757272656490A6756E7365656E90A67370696B656490A56E6F697379C3AA7A6F6F6D735F6C65667402A764726F776E6564C2A977686974656E696E6783A670617373657302A56C6F776572C428342E0540A13F4040647186C0D5BEAB3F3D1041BF78D1CB3FFD477F3F15B552BF6CC2793D0614A73FA964696D656E73696F6ECB4010000000000000A366697486A6726F756E647302A777656967687473C43090D32B407FABBEBF5F5AAEBFB4B689C04D06FA40A2B365C0CCF2ECBFD213A1BFD4DE3B4041EB70BE79AB8C3FB91564BFA56D6F64656CC43090D32B407FABBEBF5F5AAEBFB4B689C04D06FA40A2B365C0CCF2ECBFD213A1BFD4DE3B4041EB70BE79AB8C3FB91564BFA876656C6F63697479C4301A3D6F3FBA6203BFEAA7F9BE81F4C7BF28FC3640E652A3BFFA5C1EBF21AEDEBE7E2B803FF3F1C5BDFE3ADD3E66B3A9BEA66D656D6F7279C430FEFCB7BFA2DE1E3F1024973FBFF54EC06D939A40F8D50CBF1C4B1CBE51962040F3771AC018B6623D41B390BFE35D433FA764616D70696E67CB3FF0000000000000A968656164636F756E7487A862795F636C617373C418C9871927A787484029F4AA0579CB49406EED474AA0C94A40A76465766963657303A56E6F697365CB3FF9DFA2305E0EE0AA6C6173745F6E6F697365CB3FF9DFA2305E0EE0AA6C6173745F7370656E64CB3FE30688F761C8A8A97265636F756E746564C2AA7072696F72697469657393CB3FF0000000000000CB3FF0000000000000CB3FF0000000000000A776657474696E6786A8737573706563747390A5726F75676890A5666F756E6490A9646973746F7274656490A673637265656E90A670617373657301');
CREATE TABLE promotions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        task TEXT NOT NULL,
        job INTEGER NOT NULL REFERENCES jobs,
        promoted_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    );
INSERT INTO "promotions" VALUES(1,'state',1,'2027-01-04 17:21:04');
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
INSERT INTO "rounds" VALUES(1,1,'census',NULL,0,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(2,1,'scaling',NULL,0,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(3,1,'scaling',NULL,0,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(4,1,'scaling',NULL,0,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(5,1,'vetting',NULL,0,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(6,1,'training',NULL,0,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(7,1,'training',NULL,0,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(8,1,'training',NULL,0,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(9,1,'training',NULL,0,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(10,1,'training',NULL,0,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(11,1,'evaluation',NULL,0,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(12,2,'census',5.94547732513338367255e-01,1,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(13,2,'scaling',0.960880373505383,1,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(14,2,'scaling',0.959804325401856,1,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(15,2,'scaling',6.40586915670255718779e-01,1,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(16,2,'scaling',3.20293457835127748367e-01,1,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(17,2,'vetting',1.84278126284742249652e+00,1,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(18,2,'curvature',2.65360501850028818182e+00,1,3,3,'counted',0.0,'2027-01-04 17:21:04');
INSERT INTO "rounds" VALUES(19,2,'curvature',3.53371734963621797476e+00,1,3,3,'counted',0.0,'2027-01-04 17:21:05');
INSERT INTO "rounds" VALUES(20,2,'training',9.50985698505040843997e+00,1,3,3,'counted',0.0,'2027-01-04 17:21:05');
INSERT INTO "rounds" VALUES(21,2,'training',9.50985698505041,1,3,3,'counted',0.0,'2027-01-04 17:21:05');
INSERT INTO "rounds" VALUES(22,2,'training',9.50985698505040843997e+00,1,3,NULL,'open',NULL,'2027-01-04 17:21:05');
CREATE TABLE seal (total INTEGER NOT NULL);
INSERT INTO "seal" VALUES(238947735538);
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
CREATE TRIGGER seal_progress_insert AFTER insert ON progress BEGIN UPDATE seal SET total = total + checksum(new.job, new.packed); END;
CREATE TRIGGER seal_progress_update AFTER update ON progress BEGIN UPDATE seal SET total = total + checksum(new.job, new.packed) - checksum(old.job, old.packed); END;
CREATE TRIGGER seal_progress_delete AFTER delete ON progress BEGIN UPDATE seal SET total = total - checksum(old.job, old.packed); END;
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
