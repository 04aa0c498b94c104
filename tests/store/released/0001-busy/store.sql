BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE alerts (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	rule TEXT NOT NULL, 
	event TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	state TEXT NOT NULL, 
	repeat INTEGER NOT NULL, 
	raised_at INTEGER NOT NULL, 
	attempts INTEGER NOT NULL, 
	"deferred" BOOLEAN NOT NULL, 
	instance_id INTEGER, 
	run INTEGER, 
	due_at INTEGER, 
	sent_at INTEGER, 
	error TEXT
);
INSERT INTO "alerts" VALUES(1,'failures','failed','4/1/failed/1772528421497','hook','pending',0,1772528421497,3,0,4,1,1772528507457,NULL,'A Connection error occurred sending JSON notification to ***.');
CREATE TABLE audit (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	at INTEGER NOT NULL, 
	requested_by TEXT NOT NULL, 
	action TEXT NOT NULL, 
	command TEXT NOT NULL, 
	summary TEXT NOT NULL, 
	note TEXT, 
	refused BOOLEAN NOT NULL
);
INSERT INTO "audit" VALUES(1,1772528407362,'batch','deploy','batchdeck deploy --since 2026-03-01','(settings), approved, awaiting and 11 more',NULL,0);
INSERT INTO "audit" VALUES(2,1772528413218,'batch','freeze','batchdeck freeze frozen@2026-03-01','frozen@2026-03-01T02:00','not before the audit',0);
INSERT INTO "audit" VALUES(3,1772528417226,'batch','job pause','batchdeck job pause resting','resting',NULL,0);
INSERT INTO "audit" VALUES(4,1772528433397,'batch','deploy','batchdeck deploy','report','give it an owner',0);
INSERT INTO "audit" VALUES(5,1772528438483,'batch','rerun','batchdeck rerun load@2026-03-01 --from first','load@2026-03-01T02:00','the source was corrected',0);
INSERT INTO "audit" VALUES(6,1772528450997,'batch','user add','batchdeck user add night-shift --role operator','night-shift',NULL,0);
INSERT INTO "audit" VALUES(7,1772528454573,'batch','notify add','batchdeck notify add report --on failed --to hook','report',NULL,0);
INSERT INTO "audit" VALUES(8,1772528458503,'batch','backfill task add','batchdeck backfill task add last-week load --last 7','last-week',NULL,0);
INSERT INTO "audit" VALUES(9,1772528461553,'batch','backfill start','batchdeck backfill start load --biz 2026-02-01 --at ''2099-01-01 00:00''','load-20990101',NULL,0);
INSERT INTO "audit" VALUES(10,1772528469094,'batch','deploy','batchdeck deploy --since 2026-03-01','monthly, paused, slow',NULL,0);
INSERT INTO "audit" VALUES(11,1772528475053,'batch','backfill start','batchdeck backfill start monthly --biz 2026-02-01..2026-02-03 --name february','monthly@2026-02-02T02:00, monthly@2026-02-03T02:00, monthly@2026-02-04T02:00',NULL,0);
INSERT INTO "audit" VALUES(12,1772528497710,'batch','pause','batchdeck pause paused@2026-03-01','paused@2026-03-01T02:00',NULL,0);
INSERT INTO "audit" VALUES(13,1772528502702,'batch','run','batchdeck run lenient --biz 2026-02-10','lenient #21',NULL,0);
CREATE TABLE audit_targets (
	audit_id INTEGER NOT NULL, 
	job_id INTEGER NOT NULL, 
	instance_id INTEGER NOT NULL, 
	PRIMARY KEY (audit_id, job_id, instance_id)
)
 WITHOUT ROWID

;
INSERT INTO "audit_targets" VALUES(1,1,0);
INSERT INTO "audit_targets" VALUES(1,2,0);
INSERT INTO "audit_targets" VALUES(1,3,0);
INSERT INTO "audit_targets" VALUES(1,4,0);
INSERT INTO "audit_targets" VALUES(1,5,0);
INSERT INTO "audit_targets" VALUES(1,6,0);
INSERT INTO "audit_targets" VALUES(1,7,0);
INSERT INTO "audit_targets" VALUES(2,7,6);
INSERT INTO "audit_targets" VALUES(1,8,0);
INSERT INTO "audit_targets" VALUES(13,8,21);
INSERT INTO "audit_targets" VALUES(1,9,0);
INSERT INTO "audit_targets" VALUES(5,9,8);
INSERT INTO "audit_targets" VALUES(8,9,0);
INSERT INTO "audit_targets" VALUES(9,9,0);
INSERT INTO "audit_targets" VALUES(1,10,0);
INSERT INTO "audit_targets" VALUES(1,11,0);
INSERT INTO "audit_targets" VALUES(4,11,0);
INSERT INTO "audit_targets" VALUES(7,11,0);
INSERT INTO "audit_targets" VALUES(1,12,0);
INSERT INTO "audit_targets" VALUES(3,12,0);
INSERT INTO "audit_targets" VALUES(1,13,0);
INSERT INTO "audit_targets" VALUES(10,14,0);
INSERT INTO "audit_targets" VALUES(11,14,18);
INSERT INTO "audit_targets" VALUES(11,14,19);
INSERT INTO "audit_targets" VALUES(11,14,20);
INSERT INTO "audit_targets" VALUES(10,15,0);
INSERT INTO "audit_targets" VALUES(12,15,16);
INSERT INTO "audit_targets" VALUES(10,16,0);
CREATE TABLE batches (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT, 
	job_id INTEGER, 
	parallel INTEGER, 
	open_day INTEGER, 
	reverse BOOLEAN NOT NULL, 
	stopped BOOLEAN NOT NULL, 
	changed BOOLEAN NOT NULL, 
	requested_by TEXT NOT NULL, 
	command TEXT NOT NULL, 
	created_at INTEGER NOT NULL
);
INSERT INTO "batches" VALUES(1,'february',14,NULL,739649,0,0,0,'batch','batchdeck backfill start monthly --biz 2026-02-01..2026-02-03',1772528475053);
CREATE TABLE deploys (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	at INTEGER NOT NULL, 
	requested_by TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	settings JSON NOT NULL, 
	versions JSON NOT NULL, 
	previous_id INTEGER
);
INSERT INTO "deploys" VALUES(1,1772528407362,'batch','61963f0169c6d06ad6ba7106c170c8f39d287c44024a62cf6b795d4e05bf101d','{"timezone": "UTC", "pass_env": [], "resource_groups": {"default": {"slots": 16, "executor": "local"}}, "broker": null, "connections": {"shop": {"url": "sqlite:///shop.db", "secret": null}}, "retention": {"instances": 3153600000000, "full_logs": 3153600000000, "audit": 3153600000000}, "export_dir": "exports", "channels": {"hook": {"url": null, "secret": "HOOK_URL"}}, "alerts": [{"name": "failures", "on": ["failed"], "to": ["hook"], "where": "job:broken", "by": null, "after": null, "repeat_times": 0, "repeat_every": 0, "quiet": []}], "baselines": []}','{"approved": 1, "awaiting": 1, "blocked": 1, "broken": 1, "child": 1, "flaky": 1, "frozen": 1, "lenient": 1, "load": 1, "parent": 1, "report": 1, "resting": 1, "suspended": 1}',NULL);
INSERT INTO "deploys" VALUES(2,1772528433397,'batch','c414bd50a4df85e9fd354118ce1082b199c45056cb8717a8f38b78f99565afb6','{"timezone": "UTC", "pass_env": [], "resource_groups": {"default": {"slots": 16, "executor": "local"}}, "broker": null, "connections": {"shop": {"url": "sqlite:///shop.db", "secret": null}}, "retention": {"instances": 3153600000000, "full_logs": 3153600000000, "audit": 3153600000000}, "export_dir": "exports", "channels": {"hook": {"url": null, "secret": "HOOK_URL"}}, "alerts": [{"name": "failures", "on": ["failed"], "to": ["hook"], "where": "job:broken", "by": null, "after": null, "repeat_times": 0, "repeat_every": 0, "quiet": []}], "baselines": []}','{"approved": 1, "awaiting": 1, "blocked": 1, "broken": 1, "child": 1, "flaky": 1, "frozen": 1, "lenient": 1, "load": 1, "parent": 1, "report": 2, "resting": 1, "suspended": 1}',1);
INSERT INTO "deploys" VALUES(3,1772528469094,'batch','f0ae2cc340c9644b542e5be3387c0a3f8a127dfd8b5ac5911ab85dffebb2aef9','{"timezone": "UTC", "pass_env": [], "resource_groups": {"default": {"slots": 16, "executor": "local"}}, "broker": null, "connections": {"shop": {"url": "sqlite:///shop.db", "secret": null}}, "retention": {"instances": 3153600000000, "full_logs": 3153600000000, "audit": 3153600000000}, "export_dir": "exports", "channels": {"hook": {"url": null, "secret": "HOOK_URL"}}, "alerts": [{"name": "failures", "on": ["failed"], "to": ["hook"], "where": "job:broken", "by": null, "after": null, "repeat_times": 0, "repeat_every": 0, "quiet": []}], "baselines": []}','{"approved": 1, "awaiting": 1, "blocked": 1, "broken": 1, "child": 1, "flaky": 1, "frozen": 1, "lenient": 1, "load": 1, "monthly": 1, "parent": 1, "paused": 1, "report": 2, "resting": 1, "slow": 1, "suspended": 1}',2);
CREATE TABLE events (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	instance_id INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	at INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	waiting_for TEXT
);
INSERT INTO "events" VALUES(1,1,1,1772528407362,'waiting','confirm');
INSERT INTO "events" VALUES(2,2,1,1772528407362,'waiting','file');
INSERT INTO "events" VALUES(3,3,1,1772528407362,'waiting','upstream');
INSERT INTO "events" VALUES(4,11,1,1772528407362,'waiting','upstream');
INSERT INTO "events" VALUES(5,12,1,1772528407362,'waiting','upstream');
INSERT INTO "events" VALUES(6,6,1,1772528413218,'frozen',NULL);
INSERT INTO "events" VALUES(7,13,1,1772528417226,'waiting','job_paused');
INSERT INTO "events" VALUES(8,4,1,1772528421102,'waiting','resources');
INSERT INTO "events" VALUES(9,5,1,1772528421102,'waiting','resources');
INSERT INTO "events" VALUES(10,7,1,1772528421102,'waiting','resources');
INSERT INTO "events" VALUES(11,8,1,1772528421102,'waiting','resources');
INSERT INTO "events" VALUES(12,10,1,1772528421102,'waiting','resources');
INSERT INTO "events" VALUES(13,14,1,1772528421102,'waiting','resources');
INSERT INTO "events" VALUES(14,9,1,1772528421102,'waiting','overlap');
INSERT INTO "events" VALUES(15,4,1,1772528421102,'running',NULL);
INSERT INTO "events" VALUES(16,5,1,1772528421102,'running',NULL);
INSERT INTO "events" VALUES(17,7,1,1772528421102,'running',NULL);
INSERT INTO "events" VALUES(18,8,1,1772528421102,'running',NULL);
INSERT INTO "events" VALUES(19,10,1,1772528421102,'running',NULL);
INSERT INTO "events" VALUES(20,14,1,1772528421102,'running',NULL);
INSERT INTO "events" VALUES(21,4,1,1772528421497,'failed',NULL);
INSERT INTO "events" VALUES(22,7,1,1772528421497,'success',NULL);
INSERT INTO "events" VALUES(23,14,1,1772528421497,'abnormal',NULL);
INSERT INTO "events" VALUES(24,15,1,1772528421497,'waiting','resources');
INSERT INTO "events" VALUES(25,15,1,1772528421497,'running',NULL);
INSERT INTO "events" VALUES(26,5,1,1772528421706,'success',NULL);
INSERT INTO "events" VALUES(27,15,1,1772528421729,'abnormal',NULL);
INSERT INTO "events" VALUES(28,8,1,1772528423623,'success',NULL);
INSERT INTO "events" VALUES(29,11,1,1772528423623,'waiting','resources');
INSERT INTO "events" VALUES(30,9,1,1772528423623,'waiting','resources');
INSERT INTO "events" VALUES(31,11,1,1772528423623,'running',NULL);
INSERT INTO "events" VALUES(32,9,1,1772528423623,'running',NULL);
INSERT INTO "events" VALUES(33,11,1,1772528423996,'success',NULL);
INSERT INTO "events" VALUES(34,9,1,1772528425880,'success',NULL);
INSERT INTO "events" VALUES(35,12,1,1772528425880,'waiting','resources');
INSERT INTO "events" VALUES(36,12,1,1772528425880,'running',NULL);
INSERT INTO "events" VALUES(37,12,1,1772528425932,'success',NULL);
INSERT INTO "events" VALUES(38,8,2,1772528438483,'waiting',NULL);
INSERT INTO "events" VALUES(39,8,2,1772528442678,'waiting','resources');
INSERT INTO "events" VALUES(40,8,2,1772528442678,'running',NULL);
INSERT INTO "events" VALUES(41,8,2,1772528445612,'success',NULL);
INSERT INTO "events" VALUES(42,18,1,1772528475053,'waiting','turn');
INSERT INTO "events" VALUES(43,19,1,1772528475053,'waiting','turn');
INSERT INTO "events" VALUES(44,20,1,1772528475053,'waiting','turn');
INSERT INTO "events" VALUES(45,16,1,1772528481421,'waiting','resources');
INSERT INTO "events" VALUES(46,17,1,1772528481421,'waiting','resources');
INSERT INTO "events" VALUES(47,18,1,1772528481421,'waiting','resources');
INSERT INTO "events" VALUES(48,16,1,1772528481421,'running',NULL);
INSERT INTO "events" VALUES(49,17,1,1772528481421,'running',NULL);
INSERT INTO "events" VALUES(50,18,1,1772528481421,'running',NULL);
INSERT INTO "events" VALUES(51,16,1,1772528497710,'paused',NULL);
CREATE TABLE exports (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	at INTEGER NOT NULL, 
	row_count INTEGER NOT NULL, 
	requested_by TEXT NOT NULL, 
	path TEXT NOT NULL, 
	filter TEXT NOT NULL, 
	format TEXT NOT NULL
);
CREATE TABLE facets (
	facet TEXT NOT NULL, 
	value TEXT NOT NULL, 
	job_id INTEGER NOT NULL, 
	version INTEGER NOT NULL, 
	PRIMARY KEY (facet, value, job_id, version)
)
 WITHOUT ROWID

;
INSERT INTO "facets" VALUES('group','default',1,1);
INSERT INTO "facets" VALUES('group','default',2,1);
INSERT INTO "facets" VALUES('group','default',3,1);
INSERT INTO "facets" VALUES('group','default',4,1);
INSERT INTO "facets" VALUES('group','default',5,1);
INSERT INTO "facets" VALUES('group','default',6,1);
INSERT INTO "facets" VALUES('group','default',7,1);
INSERT INTO "facets" VALUES('group','default',8,1);
INSERT INTO "facets" VALUES('group','default',9,1);
INSERT INTO "facets" VALUES('group','default',10,1);
INSERT INTO "facets" VALUES('group','default',11,1);
INSERT INTO "facets" VALUES('group','default',11,2);
INSERT INTO "facets" VALUES('group','default',12,1);
INSERT INTO "facets" VALUES('group','default',13,1);
INSERT INTO "facets" VALUES('group','default',14,1);
INSERT INTO "facets" VALUES('group','default',15,1);
INSERT INTO "facets" VALUES('group','default',16,1);
INSERT INTO "facets" VALUES('node','call',10,1);
INSERT INTO "facets" VALUES('node','first',5,1);
INSERT INTO "facets" VALUES('node','first',13,1);
INSERT INTO "facets" VALUES('node','first',15,1);
INSERT INTO "facets" VALUES('node','get',9,1);
INSERT INTO "facets" VALUES('node','last',10,1);
INSERT INTO "facets" VALUES('node','main',1,1);
INSERT INTO "facets" VALUES('node','main',2,1);
INSERT INTO "facets" VALUES('node','main',3,1);
INSERT INTO "facets" VALUES('node','main',4,1);
INSERT INTO "facets" VALUES('node','main',6,1);
INSERT INTO "facets" VALUES('node','main',7,1);
INSERT INTO "facets" VALUES('node','main',8,1);
INSERT INTO "facets" VALUES('node','main',11,1);
INSERT INTO "facets" VALUES('node','main',11,2);
INSERT INTO "facets" VALUES('node','main',12,1);
INSERT INTO "facets" VALUES('node','main',14,1);
INSERT INTO "facets" VALUES('node','main',16,1);
INSERT INTO "facets" VALUES('node','query',9,1);
INSERT INTO "facets" VALUES('node','script',9,1);
INSERT INTO "facets" VALUES('node','second',5,1);
INSERT INTO "facets" VALUES('node','second',13,1);
INSERT INTO "facets" VALUES('node','second',15,1);
INSERT INTO "facets" VALUES('type','python',9,1);
INSERT INTO "facets" VALUES('type','shell',1,1);
INSERT INTO "facets" VALUES('type','shell',2,1);
INSERT INTO "facets" VALUES('type','shell',3,1);
INSERT INTO "facets" VALUES('type','shell',4,1);
INSERT INTO "facets" VALUES('type','shell',5,1);
INSERT INTO "facets" VALUES('type','shell',6,1);
INSERT INTO "facets" VALUES('type','shell',7,1);
INSERT INTO "facets" VALUES('type','shell',8,1);
INSERT INTO "facets" VALUES('type','shell',9,1);
INSERT INTO "facets" VALUES('type','shell',10,1);
INSERT INTO "facets" VALUES('type','shell',11,1);
INSERT INTO "facets" VALUES('type','shell',11,2);
INSERT INTO "facets" VALUES('type','shell',12,1);
INSERT INTO "facets" VALUES('type','shell',13,1);
INSERT INTO "facets" VALUES('type','shell',14,1);
INSERT INTO "facets" VALUES('type','shell',15,1);
INSERT INTO "facets" VALUES('type','shell',16,1);
INSERT INTO "facets" VALUES('type','sql',9,1);
INSERT INTO "facets" VALUES('type','subjob',10,1);
INSERT INTO "facets" VALUES('upstream','broken',3,1);
INSERT INTO "facets" VALUES('upstream','load',3,1);
INSERT INTO "facets" VALUES('upstream','load',11,1);
INSERT INTO "facets" VALUES('upstream','load',11,2);
CREATE TABLE instances (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	job_id INTEGER NOT NULL, 
	slot INTEGER NOT NULL, 
	day INTEGER NOT NULL, 
	version INTEGER NOT NULL, 
	priority INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	rank INTEGER NOT NULL, 
	created_at INTEGER NOT NULL, 
	flow_revision INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	status TEXT NOT NULL, 
	resource_group TEXT NOT NULL, 
	waiting_for TEXT, 
	reason TEXT, 
	ending TEXT, 
	name TEXT, 
	requested_by TEXT, 
	private_to TEXT, 
	file_error TEXT, 
	started_at INTEGER, 
	ended_at INTEGER, 
	usual INTEGER, 
	look_at INTEGER, 
	file_since INTEGER, 
	backfill_id INTEGER, 
	batch_id INTEGER, 
	parent_id INTEGER, 
	awaited_job INTEGER, 
	awaited_slot INTEGER, 
	off_day BOOLEAN NOT NULL, 
	dry_run BOOLEAN NOT NULL, 
	standing BOOLEAN NOT NULL, 
	stale BOOLEAN NOT NULL, 
	acked BOOLEAN NOT NULL, 
	queued BOOLEAN NOT NULL, 
	repair BOOLEAN NOT NULL, 
	seen_due BOOLEAN NOT NULL, 
	expedited BOOLEAN NOT NULL, 
	has_turn BOOLEAN NOT NULL, 
	own_priority BOOLEAN NOT NULL, 
	own_group BOOLEAN NOT NULL, 
	confirmed BOOLEAN NOT NULL, 
	file_seen BOOLEAN NOT NULL, 
	ignore_time BOOLEAN NOT NULL, 
	ignore_upstream BOOLEAN NOT NULL, 
	params JSON, 
	overrides JSON, 
	released JSON
);
INSERT INTO "instances" VALUES(1,1,1772330400000,739676,1,5,1,0,1772528407362,0,'scheduled','waiting','default','confirm',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(2,2,1772330400000,739676,1,5,1,0,1772528407362,0,'scheduled','waiting','default','file',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528499065,1772528421102,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(3,3,1772330400000,739676,1,5,1,0,1772528407362,0,'scheduled','waiting','default','upstream',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,4,1772330400000,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(4,4,1772330400000,739676,1,5,1,0,1772528407362,6,'scheduled','failed','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528421102,1772528421497,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,'{}',NULL,NULL);
INSERT INTO "instances" VALUES(5,6,1772330400000,739676,1,5,1,0,1772528407362,7,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528421102,1772528421706,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,'{}',NULL,NULL);
INSERT INTO "instances" VALUES(6,7,1772330400000,739676,1,5,1,0,1772528407362,0,'scheduled','frozen','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,0,0,1,0,0,0,0,0,0,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(7,8,1772330400000,739676,1,5,1,0,1772528407362,6,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528421102,1772528421497,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,'{}',NULL,NULL);
INSERT INTO "instances" VALUES(8,9,1772330400000,739676,1,5,2,0,1772528407362,26,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528442678,1772528445612,2257,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,1,1,0,1,0,0,0,1,0,0,'{"dt": "20260228"}','{"dt": "20260228"}',NULL);
INSERT INTO "instances" VALUES(9,9,1772416800000,739677,1,5,1,0,1772528407362,16,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528423623,1772528425880,2521,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,'{"dt": "20260301"}',NULL,NULL);
INSERT INTO "instances" VALUES(10,10,1772330400000,739676,1,5,1,0,1772528407362,5,'scheduled','running','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528421102,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,'{}',NULL,NULL);
INSERT INTO "instances" VALUES(11,11,1772330400000,739676,1,5,1,0,1772528407362,12,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528423623,1772528423996,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,1,0,0,0,1,0,1,0,0,0,0,0,0,'{}',NULL,NULL);
INSERT INTO "instances" VALUES(12,11,1772416800000,739677,1,5,1,0,1772528407362,17,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528425880,1772528425932,373,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,'{}',NULL,NULL);
INSERT INTO "instances" VALUES(13,12,1772330400000,739676,1,5,1,0,1772528407362,0,'scheduled','waiting','default','job_paused',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,0,0,1,0,0,0,0,0,0,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(14,13,1772330400000,739676,1,5,1,0,1772528407362,6,'scheduled','abnormal','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528421102,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,'{}',NULL,NULL);
INSERT INTO "instances" VALUES(15,5,1772330400000,739676,1,5,1,0,1772528421102,8,'subjob','abnormal','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528421497,NULL,NULL,NULL,NULL,NULL,NULL,10,NULL,NULL,0,0,0,0,0,0,0,1,0,1,0,0,0,0,1,0,'{}','{}',NULL);
INSERT INTO "instances" VALUES(16,15,1772330400000,739676,1,5,1,0,1772528469094,36,'scheduled','paused','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528481421,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,'{}',NULL,NULL);
INSERT INTO "instances" VALUES(17,16,1772330400000,739676,1,5,1,0,1772528469094,36,'scheduled','running','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528481421,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,'{}',NULL,NULL);
INSERT INTO "instances" VALUES(18,14,1769997600000,739649,1,5,1,739649,1772528475053,36,'backfill','running','default',NULL,NULL,NULL,'february','batch',NULL,NULL,1772528481421,NULL,NULL,NULL,NULL,1,1,NULL,NULL,NULL,0,0,1,0,0,0,1,1,0,1,0,0,0,0,0,0,'{}',NULL,NULL);
INSERT INTO "instances" VALUES(19,14,1770084000000,739650,1,5,1,739650,1772528475053,0,'backfill','waiting','default','turn',NULL,NULL,'february','batch',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1,1,NULL,NULL,NULL,0,0,0,0,0,0,1,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(20,14,1770170400000,739651,1,5,1,739651,1772528475053,0,'backfill','waiting','default','turn',NULL,NULL,'february','batch',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1,1,NULL,NULL,NULL,0,0,0,0,0,0,1,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(21,8,1770775200000,739658,1,5,1,0,1772528502702,0,'manual','waiting','default',NULL,NULL,NULL,NULL,'batch',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,0,0,0,0,0,0,1,0,0,0,0,1,0,NULL,NULL,NULL);
CREATE TABLE jobs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	state TEXT NOT NULL, 
	project TEXT NOT NULL, 
	workflow TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	creator TEXT NOT NULL, 
	zone TEXT NOT NULL, 
	folded_name TEXT NOT NULL, 
	state_before_removal TEXT, 
	cycle TEXT, 
	version INTEGER NOT NULL, 
	priority INTEGER NOT NULL, 
	first_slot INTEGER NOT NULL, 
	generated_to INTEGER NOT NULL, 
	generate_at INTEGER, 
	eras JSON NOT NULL, 
	stops JSON NOT NULL
);
INSERT INTO "jobs" VALUES(1,'approved','active','default','default','','batch','UTC','approved',NULL,'day',1,5,1772323200000,1772330400000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "day": 0, "moment": 0}]','[]');
INSERT INTO "jobs" VALUES(2,'awaiting','active','default','default','','batch','UTC','awaiting',NULL,'day',1,5,1772323200000,1772330400000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "day": 0, "moment": 0}]','[]');
INSERT INTO "jobs" VALUES(3,'blocked','active','default','default','','batch','UTC','blocked',NULL,'day',1,5,1772323200000,1772330400000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "day": 0, "moment": 0}]','[]');
INSERT INTO "jobs" VALUES(4,'broken','active','default','default','','batch','UTC','broken',NULL,'day',1,5,1772323200000,1772330400000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "day": 0, "moment": 0}]','[]');
INSERT INTO "jobs" VALUES(5,'child','active','default','default','','batch','UTC','child',NULL,NULL,1,5,1772323200000,1772323199999,NULL,'[]','[]');
INSERT INTO "jobs" VALUES(6,'flaky','active','default','default','','batch','UTC','flaky',NULL,'day',1,5,1772323200000,1772330400000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "day": 0, "moment": 0}]','[]');
INSERT INTO "jobs" VALUES(7,'frozen','active','default','default','','batch','UTC','frozen',NULL,'day',1,5,1772323200000,1772330400000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "day": 0, "moment": 0}]','[]');
INSERT INTO "jobs" VALUES(8,'lenient','active','default','default','','batch','UTC','lenient',NULL,'day',1,5,1772323200000,1772330400000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "day": 0, "moment": 0}]','[]');
INSERT INTO "jobs" VALUES(9,'load','active','default','default','','batch','UTC','load',NULL,'day',1,5,1772323200000,1772416800000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "day": 0, "moment": 0}]','[]');
INSERT INTO "jobs" VALUES(10,'parent','active','default','default','','batch','UTC','parent',NULL,'day',1,5,1772323200000,1772330400000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "day": 0, "moment": 0}]','[]');
INSERT INTO "jobs" VALUES(11,'report','active','default','default','finance','batch','UTC','report',NULL,'day',2,5,1772323200000,1772416800000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "day": 0, "moment": 0}]','[]');
INSERT INTO "jobs" VALUES(12,'resting','paused','default','default','','batch','UTC','resting',NULL,'day',1,5,1772323200000,1772330400000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "day": 0, "moment": 0}]','[]');
INSERT INTO "jobs" VALUES(13,'suspended','active','default','default','','batch','UTC','suspended',NULL,'day',1,5,1772323200000,1772330400000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "day": 0, "moment": 0}]','[]');
INSERT INTO "jobs" VALUES(14,'monthly','stopped','default','default','','batch','UTC','monthly',NULL,'day',1,5,1772323200000,1772323199999,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "day": 0, "moment": 0}]','[[0, null]]');
INSERT INTO "jobs" VALUES(15,'paused','active','default','default','','batch','UTC','paused',NULL,'day',1,5,1772323200000,1772330400000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "day": 0, "moment": 0}]','[]');
INSERT INTO "jobs" VALUES(16,'slow','active','default','default','','batch','UTC','slow',NULL,'day',1,5,1772323200000,1772330400000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "day": 0, "moment": 0}]','[]');
CREATE TABLE log_chunks (
	try_id INTEGER NOT NULL, 
	ends_at INTEGER NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (try_id, ends_at)
);
CREATE TABLE needs (
	instance_id INTEGER NOT NULL, 
	upstream_id INTEGER NOT NULL, 
	day INTEGER NOT NULL, 
	first INTEGER NOT NULL, 
	last INTEGER NOT NULL, 
	link TEXT NOT NULL, 
	on_failure TEXT NOT NULL, 
	PRIMARY KEY (instance_id, upstream_id, day, first, last, link, on_failure)
)
 WITHOUT ROWID

;
INSERT INTO "needs" VALUES(3,4,739676,1772330400000,1772330400000,'same_cycle','wait');
INSERT INTO "needs" VALUES(3,9,739676,1772330400000,1772330400000,'same_cycle','wait');
INSERT INTO "needs" VALUES(11,9,739676,1772330400000,1772330400000,'same_cycle','wait');
INSERT INTO "needs" VALUES(12,9,739677,1772416800000,1772416800000,'same_cycle','wait');
CREATE TABLE nodes (
	instance_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	status TEXT NOT NULL, 
	tries INTEGER NOT NULL, 
	failures INTEGER NOT NULL, 
	ignored BOOLEAN NOT NULL, 
	reason TEXT, 
	exit_code INTEGER, 
	started_at INTEGER, 
	ended_at INTEGER, 
	due_at INTEGER, 
	child_id INTEGER, 
	outputs JSON, 
	committed JSON, 
	PRIMARY KEY (instance_id, name)
)
 WITHOUT ROWID

;
INSERT INTO "nodes" VALUES(4,'main','failed',1,0,0,NULL,1,1772528421102,1772528421497,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(5,'main','success',2,1,0,NULL,0,1772528421102,1772528421706,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(7,'main','success',1,0,0,NULL,0,1772528421102,1772528421497,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(8,'get','success',1,0,0,NULL,0,1772528442678,1772528443408,NULL,NULL,'{"rows": "7"}',NULL);
INSERT INTO "nodes" VALUES(8,'query','success',1,0,0,NULL,0,1772528442678,1772528445612,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(8,'script','success',1,0,0,NULL,0,1772528442678,1772528444248,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(9,'get','success',1,0,0,NULL,0,1772528423623,1772528423996,NULL,NULL,'{"rows": "7"}',NULL);
INSERT INTO "nodes" VALUES(9,'query','success',1,0,0,NULL,0,1772528423623,1772528425880,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(9,'script','success',1,0,0,NULL,0,1772528423623,1772528424731,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(10,'call','running',1,0,0,NULL,NULL,1772528421102,NULL,NULL,15,NULL,NULL);
INSERT INTO "nodes" VALUES(11,'main','success',1,0,0,NULL,0,1772528423623,1772528423996,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(12,'main','success',1,0,0,NULL,0,1772528425880,1772528425932,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(14,'first','failed',1,0,0,NULL,1,1772528421102,1772528421497,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(15,'first','failed',1,0,0,NULL,1,1772528421497,1772528421729,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(16,'first','running',1,0,0,NULL,NULL,1772528481421,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(17,'main','running',1,0,0,NULL,NULL,1772528481421,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(18,'main','running',1,0,0,NULL,NULL,1772528481421,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE notifications (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	job_id INTEGER NOT NULL, 
	rule JSON NOT NULL, 
	requested_by TEXT NOT NULL
);
INSERT INTO "notifications" VALUES(1,11,'{"name": "", "on": ["failed"], "to": ["hook"], "where": "", "by": null, "after": null, "repeat_times": 0, "repeat_every": 1800000, "quiet": []}','batch');
CREATE TABLE planned (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	cycle TEXT NOT NULL, 
	status TEXT NOT NULL, 
	requested_by TEXT NOT NULL, 
	job_id INTEGER NOT NULL, 
	at INTEGER NOT NULL, 
	spec JSON NOT NULL, 
	task TEXT, 
	error TEXT, 
	backfill_id INTEGER
);
INSERT INTO "planned" VALUES(1,'load-20990101','once','pending','batch',9,4070908800000,'{"job": "load", "period": {"biz": "2026-02-01", "slots": null}, "last": null, "name": null, "params": {}, "downstream": false, "depth": null, "jobs": [], "ignore_upstream": false, "ignore_files": false, "missing": false, "parallel": null, "reverse": false, "force": false, "projects": []}',NULL,NULL,NULL);
CREATE TABLE preferences (
	name TEXT NOT NULL, 
	choices JSON NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE remote_tries (
	try_id INTEGER NOT NULL, 
	token TEXT NOT NULL, 
	launch JSON NOT NULL, 
	beats INTEGER NOT NULL, 
	worker TEXT, 
	claimed_at INTEGER, 
	result JSON, 
	PRIMARY KEY (try_id)
);
CREATE TABLE runs (
	instance_id INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	started_at INTEGER, 
	ended_at INTEGER, 
	params JSON, 
	PRIMARY KEY (instance_id, run)
);
INSERT INTO "runs" VALUES(8,1,'success',1,1772528421102,1772528423623,'{"dt": "20260228"}');
CREATE TABLE state (
	id INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	catalog_revision INTEGER NOT NULL, 
	epoch INTEGER NOT NULL, 
	stop_requested BOOLEAN NOT NULL, 
	paused JSON NOT NULL, 
	identity TEXT, 
	host TEXT, 
	mode TEXT, 
	trouble TEXT, 
	pid INTEGER, 
	heartbeat_at INTEGER, 
	cleaned_at INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "state" VALUES(1,58,5,3,0,'[]','42d82e3471ad4791b8c49c5741b57768','scheduler:/dev/shm/batchdeck-_8up92yc/home','serve',NULL,32271,1772528497268,1772528421091);
CREATE TABLE tasks (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	requested_by TEXT NOT NULL, 
	job_id INTEGER NOT NULL, 
	spec JSON NOT NULL, 
	cron TEXT, 
	next_at INTEGER, 
	plan_at INTEGER
);
INSERT INTO "tasks" VALUES(1,'last-week','batch',9,'{"job": "load", "period": null, "last": 7, "name": null, "params": {}, "downstream": false, "depth": null, "jobs": [], "ignore_upstream": false, "ignore_files": false, "missing": false, "parallel": null, "reverse": false, "force": false, "projects": []}',NULL,NULL,NULL);
CREATE TABLE tries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	instance_id INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	started_at INTEGER NOT NULL, 
	node TEXT NOT NULL, 
	resource_group TEXT NOT NULL, 
	executor TEXT NOT NULL, 
	origin TEXT NOT NULL, 
	repair BOOLEAN NOT NULL, 
	stop_reason TEXT, 
	reason TEXT, 
	timeout INTEGER, 
	signaled_at INTEGER, 
	ended_at INTEGER, 
	exit_code INTEGER
);
INSERT INTO "tries" VALUES(1,4,1,1,1772528421102,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',0,NULL,NULL,NULL,NULL,1772528421497,1);
INSERT INTO "tries" VALUES(2,5,1,1,1772528421102,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',0,NULL,NULL,NULL,NULL,1772528421497,1);
INSERT INTO "tries" VALUES(3,7,1,1,1772528421102,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',0,NULL,NULL,NULL,NULL,1772528421497,0);
INSERT INTO "tries" VALUES(4,8,1,1,1772528421102,'get','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',0,NULL,NULL,NULL,NULL,1772528421706,0);
INSERT INTO "tries" VALUES(5,8,1,1,1772528421102,'query','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',0,NULL,NULL,NULL,NULL,1772528423623,0);
INSERT INTO "tries" VALUES(6,8,1,1,1772528421102,'script','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',0,NULL,NULL,NULL,NULL,1772528422176,0);
INSERT INTO "tries" VALUES(7,14,1,1,1772528421102,'first','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',0,NULL,NULL,NULL,NULL,1772528421497,1);
INSERT INTO "tries" VALUES(8,5,1,2,1772528421497,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',0,NULL,NULL,NULL,NULL,1772528421706,0);
INSERT INTO "tries" VALUES(9,15,1,1,1772528421497,'first','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',0,NULL,NULL,NULL,NULL,1772528421729,1);
INSERT INTO "tries" VALUES(10,11,1,1,1772528423623,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',0,NULL,NULL,NULL,NULL,1772528423996,0);
INSERT INTO "tries" VALUES(11,9,1,1,1772528423623,'get','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',0,NULL,NULL,NULL,NULL,1772528423996,0);
INSERT INTO "tries" VALUES(12,9,1,1,1772528423623,'query','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',0,NULL,NULL,NULL,NULL,1772528425880,0);
INSERT INTO "tries" VALUES(13,9,1,1,1772528423623,'script','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',0,NULL,NULL,NULL,NULL,1772528424731,0);
INSERT INTO "tries" VALUES(14,12,1,1,1772528425880,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',0,NULL,NULL,NULL,NULL,1772528425932,0);
INSERT INTO "tries" VALUES(15,8,2,1,1772528442678,'get','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',1,NULL,NULL,NULL,NULL,1772528443408,0);
INSERT INTO "tries" VALUES(16,8,2,1,1772528442678,'query','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',1,NULL,NULL,NULL,NULL,1772528445612,0);
INSERT INTO "tries" VALUES(17,8,2,1,1772528442678,'script','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',1,NULL,NULL,NULL,NULL,1772528444248,0);
INSERT INTO "tries" VALUES(18,16,1,1,1772528481421,'first','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "tries" VALUES(19,17,1,1,1772528481421,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "tries" VALUES(20,18,1,1,1772528481421,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/22757/04d442995d561e6a',1,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE users (
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	public_key TEXT NOT NULL, 
	projects JSON NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "users" VALUES('night-shift','operator','ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA==','[]');
CREATE TABLE versions (
	job_id INTEGER NOT NULL, 
	version INTEGER NOT NULL, 
	deploy_id INTEGER NOT NULL, 
	path TEXT NOT NULL, 
	text TEXT NOT NULL, 
	definition JSON NOT NULL, 
	PRIMARY KEY (job_id, version)
);
INSERT INTO "versions" VALUES(1,1,1,'jobs/approved.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
confirm: true
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "approved", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772409599999, "catchup": "all"}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": true, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(2,1,1,'jobs/awaiting.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
wait_for: {path: arrived, every: 1s}
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "awaiting", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772409599999, "catchup": "all"}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": {"path": "arrived", "every": 1000, "timeout": null}, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(3,1,1,'jobs/blocked.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
depends_on: [broken, load]
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "blocked", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772409599999, "catchup": "all"}, "autostart": true, "depends_on": [{"job": "broken", "match": "auto", "offset": 0, "on_failure": "wait"}, {"job": "load", "match": "auto", "offset": 0, "on_failure": "wait"}], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(4,1,1,'jobs/broken.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; cat mended''}]
','{"name": "broken", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; cat mended"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772409599999, "catchup": "all"}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(5,1,1,'jobs/child.yaml','nodes: [{''name'': ''first'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; cat mended'', ''on_failure'': ''suspend''}, {''name'': ''second'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true'', ''after'': ''first''}]
','{"name": "child", "nodes": [{"name": "first", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; cat mended"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "suspend", "inputs": [], "outputs": []}, {"name": "second", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": ["first"], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(6,1,1,'jobs/flaky.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; test $BATCHDECK_TRY = 2'', ''retries'': 1, ''retry_delay'': 0}]
','{"name": "flaky", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; test $BATCHDECK_TRY = 2"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 1, "retry_delay": 0, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772409599999, "catchup": "all"}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(7,1,1,'jobs/frozen.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "frozen", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772409599999, "catchup": "all"}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(8,1,1,'jobs/lenient.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
shell: /bin/sh
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; false | cat; echo "$NEVER_SET"''}]
','{"name": "lenient", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; false | cat; echo \"$NEVER_SET\""}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772409599999, "catchup": "all"}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(9,1,1,'jobs/load.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-02}
secrets: TOKEN
params: {dt: "${yyyymmdd}"}
nodes: [{''name'': ''get'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; echo "token $TOKEN"; echo rows=7 >> "$BATCHDECK_OUTPUT"''}, {''name'': ''query'', ''sql'': {''connection'': ''shop'', ''query'': ''select :dt''}}, {''name'': ''script'', ''python'': ''print(6 * 7)''}]
','{"name": "load", "nodes": [{"name": "get", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; echo \"token $TOKEN\"; echo rows=7 >> \"$BATCHDECK_OUTPUT\""}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}, {"name": "query", "type": "sql", "config": {"file": null, "connection": "shop", "query": "select :dt", "commit": "all"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}, {"name": "script", "type": "python", "config": {"file": null, "code": "print(6 * 7)", "args": [], "interpreter": "python3"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772495999999, "catchup": "all"}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {"dt": "${yyyymmdd}"}, "env": {}, "secrets": ["TOKEN"], "workdir": "."}');
INSERT INTO "versions" VALUES(10,1,1,'jobs/parent.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''call'', ''job'': ''child''}, {''name'': ''last'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true'', ''after'': ''call''}]
','{"name": "parent", "nodes": [{"name": "call", "type": "subjob", "config": {"job": "child"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}, {"name": "last", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": ["call"], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772409599999, "catchup": "all"}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(11,1,1,'jobs/report.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-02}
depends_on: load
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; test "$OUT_load_get_rows" = 7''}]
','{"name": "report", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; test \"$OUT_load_get_rows\" = 7"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772495999999, "catchup": "all"}, "autostart": true, "depends_on": [{"job": "load", "match": "auto", "offset": 0, "on_failure": "wait"}], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(12,1,1,'jobs/resting.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "resting", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772409599999, "catchup": "all"}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(13,1,1,'jobs/suspended.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''first'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; cat mended'', ''on_failure'': ''suspend''}, {''name'': ''second'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true'', ''after'': ''first''}]
','{"name": "suspended", "nodes": [{"name": "first", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; cat mended"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "suspend", "inputs": [], "outputs": []}, {"name": "second", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": ["first"], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772409599999, "catchup": "all"}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(11,2,2,'jobs/report.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-02}
depends_on: load
owner: finance
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "report", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "finance", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772495999999, "catchup": "all"}, "autostart": true, "depends_on": [{"job": "load", "match": "auto", "offset": 0, "on_failure": "wait"}], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(14,1,3,'jobs/monthly.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
autostart: false
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; while [ ! -e go ]; do sleep 0.02; done''}]
','{"name": "monthly", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; while [ ! -e go ]; do sleep 0.02; done"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772409599999, "catchup": "all"}, "autostart": false, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(15,1,3,'jobs/paused.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''first'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; while [ ! -e go ]; do sleep 0.02; done''}, {''name'': ''second'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true'', ''after'': ''first''}]
','{"name": "paused", "nodes": [{"name": "first", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; while [ ! -e go ]; do sleep 0.02; done"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}, {"name": "second", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": ["first"], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772409599999, "catchup": "all"}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(16,1,3,'jobs/slow.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; echo before; while [ ! -e go ]; do sleep 0.02; done; echo after; echo rows=9 >> "$BATCHDECK_OUTPUT"; exit 3''}]
','{"name": "slow", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; echo before; while [ ! -e go ]; do sleep 0.02; done; echo after; echo rows=9 >> \"$BATCHDECK_OUTPUT\"; exit 3"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772409599999, "catchup": "all"}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
CREATE TABLE workers (
	name TEXT NOT NULL, 
	resource_group TEXT NOT NULL, 
	heartbeat_at INTEGER NOT NULL, 
	PRIMARY KEY (name)
);
CREATE INDEX jobs_to_generate ON jobs (generate_at);
CREATE UNIQUE INDEX jobs_by_name ON jobs (name);
CREATE INDEX instances_by_parent ON instances (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX instances_by_job ON instances (job_id, slot);
CREATE INDEX instances_unsettled ON instances (slot, id) WHERE status != 'success' OR stale = 1;
CREATE INDEX instances_by_backfill ON instances (backfill_id, day) WHERE backfill_id IS NOT NULL;
CREATE INDEX instances_by_status ON instances (status, slot);
CREATE INDEX instances_open ON instances (job_id, status, waiting_for, slot) WHERE ended_at IS NULL;
CREATE INDEX instances_to_look_at ON instances (repair, look_at, priority DESC, slot) WHERE look_at IS NOT NULL;
CREATE INDEX instances_succeeded ON instances (job_id, slot, started_at, ended_at) WHERE status = 'success' AND dry_run = 0;
CREATE INDEX instances_queued ON instances (resource_group, expedited, repair, priority DESC, slot) WHERE queued = 1;
CREATE INDEX instances_by_batch ON instances (batch_id, status, waiting_for, rank) WHERE batch_id IS NOT NULL;
CREATE INDEX instances_by_slot ON instances (slot, id);
CREATE INDEX instances_by_rank ON instances (batch_id, rank) WHERE batch_id IS NOT NULL;
CREATE UNIQUE INDEX one_scheduled_instance_a_slot ON instances (slot, job_id) WHERE kind = 'scheduled';
CREATE INDEX needs_by_upstream ON needs (upstream_id, day, last);
CREATE INDEX tries_by_instance ON tries (instance_id);
CREATE INDEX tries_by_end ON tries (ended_at);
CREATE INDEX events_by_instance ON events (instance_id);
CREATE INDEX audit_by_instance ON audit_targets (instance_id);
CREATE INDEX audit_by_job ON audit_targets (job_id);
CREATE UNIQUE INDEX batches_by_name ON batches (name);
CREATE INDEX batches_changed ON batches (id) WHERE changed = 1;
CREATE UNIQUE INDEX tasks_by_name ON tasks (name);
CREATE INDEX planned_by_status ON planned (status, at);
CREATE INDEX alerts_by_instance ON alerts (instance_id);
CREATE INDEX alerts_due ON alerts (due_at);
CREATE INDEX alerts_by_sending ON alerts (sent_at);
CREATE UNIQUE INDEX alerts_raised_once ON alerts (subject, rule, event, channel, repeat);
CREATE UNIQUE INDEX remote_tries_by_token ON remote_tries (token);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('deploys',3);
INSERT INTO "sqlite_sequence" VALUES('jobs',16);
INSERT INTO "sqlite_sequence" VALUES('instances',21);
INSERT INTO "sqlite_sequence" VALUES('audit',13);
INSERT INTO "sqlite_sequence" VALUES('events',51);
INSERT INTO "sqlite_sequence" VALUES('tries',20);
INSERT INTO "sqlite_sequence" VALUES('alerts',1);
INSERT INTO "sqlite_sequence" VALUES('notifications',1);
INSERT INTO "sqlite_sequence" VALUES('tasks',1);
INSERT INTO "sqlite_sequence" VALUES('planned',1);
INSERT INTO "sqlite_sequence" VALUES('batches',1);
COMMIT;
