BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE alert_texts (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	text TEXT NOT NULL
);
CREATE TABLE alerts (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	rule TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	event TEXT NOT NULL, 
	state TEXT NOT NULL, 
	repeat INTEGER NOT NULL, 
	raised_at INTEGER NOT NULL, 
	attempts INTEGER NOT NULL, 
	summary INTEGER NOT NULL, 
	failures INTEGER NOT NULL, 
	"deferred" BOOLEAN NOT NULL, 
	instance_id INTEGER, 
	run INTEGER, 
	due_at INTEGER, 
	sent_at INTEGER, 
	text_id INTEGER, 
	error TEXT, 
	series TEXT, 
	signature TEXT, 
	outage TEXT, 
	shared_key TEXT, 
	reached JSON
);
INSERT INTO "alerts" VALUES(1,'failures','4/1/failed/1772528419887','hook','failed','pending',0,1772528419887,4,0,0,0,4,1,1772528512970,NULL,NULL,'A Connection error occurred sending JSON notification to ***.','4/scheduled','f9fb1d8573a8 main: exit 1','f9fb1d8573a8',NULL,NULL);
CREATE TABLE audit (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	at INTEGER NOT NULL, 
	requested_by TEXT NOT NULL, 
	action TEXT NOT NULL, 
	command TEXT NOT NULL, 
	summary TEXT NOT NULL, 
	note TEXT, 
	refused BOOLEAN NOT NULL, 
	undone BOOLEAN NOT NULL, 
	role TEXT, 
	undoes INTEGER
);
INSERT INTO "audit" VALUES(1,1772528407697,'batch','deploy','batchdeck deploy --since 2026-03-01','(settings), approved, awaiting and 11 more',NULL,0,0,'owner',NULL);
INSERT INTO "audit" VALUES(2,1772528411547,'batch','freeze','batchdeck freeze frozen@2026-03-01','frozen@2026-03-01T02:00','not before the audit',0,0,'operator',NULL);
INSERT INTO "audit" VALUES(3,1772528415260,'batch','job pause','batchdeck job pause resting','resting',NULL,0,0,'operator',NULL);
INSERT INTO "audit" VALUES(4,1772528430876,'batch','deploy','batchdeck deploy','report','give it an owner',0,0,'owner',NULL);
INSERT INTO "audit" VALUES(5,1772528433632,'batch','rerun','batchdeck rerun load@2026-03-01 --from first','load@2026-03-01T02:00','the source was corrected',0,0,'operator',NULL);
INSERT INTO "audit" VALUES(6,1772528442393,'batch','user add','batchdeck user add night-shift --role operator --key /dev/shm/batchdeck-c9he86y6/home/night-shift.pub','night-shift',NULL,0,0,'owner',NULL);
INSERT INTO "audit" VALUES(7,1772528445205,'batch','notify add','batchdeck notify add report --on failed --to hook','report',NULL,0,0,'operator',NULL);
INSERT INTO "audit" VALUES(8,1772528448292,'batch','backfill task add','batchdeck backfill task add last-week load --last 7','last-week',NULL,0,0,'operator',NULL);
INSERT INTO "audit" VALUES(9,1772528450902,'batch','backfill start','batchdeck backfill start load --biz 2026-02-01 --at ''2099-01-01 00:00''','load-20990101',NULL,0,0,'operator',NULL);
INSERT INTO "audit" VALUES(10,1772528456615,'batch','deploy','batchdeck deploy --since 2026-03-01','follower, held, locker and 4 more',NULL,0,0,'owner',NULL);
INSERT INTO "audit" VALUES(11,1772528458681,'batch','hold add','batchdeck hold add works --where job:held --until ''2099-01-01 00:00''','works',NULL,0,0,'operator',NULL);
INSERT INTO "audit" VALUES(12,1772528459598,'batch','emit','batchdeck emit delivered --key first','on_event #20 (event delivered, key first)',NULL,0,0,'emitter',NULL);
INSERT INTO "audit" VALUES(13,1772528466674,'batch','deploy','batchdeck deploy --since 2026-03-01','locked_out, new_name',NULL,0,0,'owner',NULL);
INSERT INTO "audit" VALUES(14,1772528468164,'batch','succeed','batchdeck succeed broken@2026-03-01','broken@2026-03-01T02:00',NULL,0,1,'operator',NULL);
INSERT INTO "audit" VALUES(15,1772528469360,'batch','undo','batchdeck undo','broken@2026-03-01T02:00',NULL,0,0,'developer',14);
INSERT INTO "audit" VALUES(16,1772528470422,'batch','priority','batchdeck priority blocked@2026-03-01 9','blocked@2026-03-01T02:00',NULL,0,0,'operator',NULL);
INSERT INTO "audit" VALUES(17,1772528476436,'batch','deploy','batchdeck deploy --since 2026-03-01','monthly, paused, slow',NULL,0,0,'owner',NULL);
INSERT INTO "audit" VALUES(18,1772528478082,'batch','backfill start','batchdeck backfill start monthly --biz 2026-02-01..2026-02-03 --name february','monthly@2026-02-02T02:00, monthly@2026-02-03T02:00, monthly@2026-02-04T02:00',NULL,0,0,'operator',NULL);
INSERT INTO "audit" VALUES(19,1772528487217,'batch','pause','batchdeck pause paused@2026-03-01','paused@2026-03-01T02:00',NULL,0,0,'operator',NULL);
INSERT INTO "audit" VALUES(20,1772528489561,'batch','run','batchdeck run lenient --biz 2026-02-10','lenient #29',NULL,0,0,'operator',NULL);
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
INSERT INTO "audit_targets" VALUES(1,8,0);
INSERT INTO "audit_targets" VALUES(1,9,0);
INSERT INTO "audit_targets" VALUES(1,10,0);
INSERT INTO "audit_targets" VALUES(1,11,0);
INSERT INTO "audit_targets" VALUES(1,12,0);
INSERT INTO "audit_targets" VALUES(1,13,0);
INSERT INTO "audit_targets" VALUES(3,12,0);
INSERT INTO "audit_targets" VALUES(4,11,0);
INSERT INTO "audit_targets" VALUES(7,11,0);
INSERT INTO "audit_targets" VALUES(8,9,0);
INSERT INTO "audit_targets" VALUES(9,9,0);
INSERT INTO "audit_targets" VALUES(10,14,0);
INSERT INTO "audit_targets" VALUES(10,15,0);
INSERT INTO "audit_targets" VALUES(10,16,0);
INSERT INTO "audit_targets" VALUES(10,17,0);
INSERT INTO "audit_targets" VALUES(10,18,0);
INSERT INTO "audit_targets" VALUES(10,19,0);
INSERT INTO "audit_targets" VALUES(10,20,0);
INSERT INTO "audit_targets" VALUES(13,17,0);
INSERT INTO "audit_targets" VALUES(13,21,0);
INSERT INTO "audit_targets" VALUES(17,22,0);
INSERT INTO "audit_targets" VALUES(17,23,0);
INSERT INTO "audit_targets" VALUES(17,24,0);
INSERT INTO "audit_targets" VALUES(16,3,3);
INSERT INTO "audit_targets" VALUES(14,4,4);
INSERT INTO "audit_targets" VALUES(15,4,4);
INSERT INTO "audit_targets" VALUES(2,7,6);
INSERT INTO "audit_targets" VALUES(5,9,8);
INSERT INTO "audit_targets" VALUES(12,18,20);
INSERT INTO "audit_targets" VALUES(19,23,24);
INSERT INTO "audit_targets" VALUES(18,22,26);
INSERT INTO "audit_targets" VALUES(18,22,27);
INSERT INTO "audit_targets" VALUES(18,22,28);
INSERT INTO "audit_targets" VALUES(20,8,29);
CREATE TABLE batches (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT, 
	job_id INTEGER, 
	parallel INTEGER, 
	open_day INTEGER, 
	reverse BOOLEAN NOT NULL, 
	stopped BOOLEAN NOT NULL, 
	changed BOOLEAN NOT NULL, 
	storing BOOLEAN NOT NULL, 
	with_relatives BOOLEAN NOT NULL, 
	requested_by TEXT NOT NULL, 
	command TEXT NOT NULL, 
	created_at INTEGER NOT NULL
);
INSERT INTO "batches" VALUES(1,'february',22,NULL,739649,0,0,0,0,0,'batch','batchdeck backfill start monthly --biz 2026-02-01..2026-02-03',1772528478082);
CREATE TABLE decisions (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	action TEXT NOT NULL, 
	requested_by TEXT NOT NULL, 
	audit_id INTEGER NOT NULL, 
	decided_at INTEGER NOT NULL, 
	total INTEGER NOT NULL, 
	done INTEGER NOT NULL, 
	batch_id INTEGER, 
	ended_at INTEGER, 
	options JSON NOT NULL, 
	passed_over JSON
);
CREATE TABLE deleted_runs (
	job_id INTEGER NOT NULL, 
	day INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	PRIMARY KEY (job_id, day, kind)
)
 WITHOUT ROWID

;
CREATE TABLE deploy_jobs (
	deploy_id INTEGER NOT NULL, 
	job_id INTEGER NOT NULL, 
	old_version INTEGER, 
	new_version INTEGER, 
	PRIMARY KEY (deploy_id, job_id)
)
 WITHOUT ROWID

;
INSERT INTO "deploy_jobs" VALUES(1,1,NULL,1);
INSERT INTO "deploy_jobs" VALUES(1,2,NULL,1);
INSERT INTO "deploy_jobs" VALUES(1,3,NULL,1);
INSERT INTO "deploy_jobs" VALUES(1,4,NULL,1);
INSERT INTO "deploy_jobs" VALUES(1,5,NULL,1);
INSERT INTO "deploy_jobs" VALUES(1,6,NULL,1);
INSERT INTO "deploy_jobs" VALUES(1,7,NULL,1);
INSERT INTO "deploy_jobs" VALUES(1,8,NULL,1);
INSERT INTO "deploy_jobs" VALUES(1,9,NULL,1);
INSERT INTO "deploy_jobs" VALUES(1,10,NULL,1);
INSERT INTO "deploy_jobs" VALUES(1,11,NULL,1);
INSERT INTO "deploy_jobs" VALUES(1,12,NULL,1);
INSERT INTO "deploy_jobs" VALUES(1,13,NULL,1);
INSERT INTO "deploy_jobs" VALUES(2,11,1,2);
INSERT INTO "deploy_jobs" VALUES(3,14,NULL,1);
INSERT INTO "deploy_jobs" VALUES(3,15,NULL,1);
INSERT INTO "deploy_jobs" VALUES(3,16,NULL,1);
INSERT INTO "deploy_jobs" VALUES(3,17,NULL,1);
INSERT INTO "deploy_jobs" VALUES(3,18,NULL,1);
INSERT INTO "deploy_jobs" VALUES(3,19,NULL,1);
INSERT INTO "deploy_jobs" VALUES(3,20,NULL,1);
INSERT INTO "deploy_jobs" VALUES(4,17,1,2);
INSERT INTO "deploy_jobs" VALUES(4,21,NULL,1);
INSERT INTO "deploy_jobs" VALUES(5,22,NULL,1);
INSERT INTO "deploy_jobs" VALUES(5,23,NULL,1);
INSERT INTO "deploy_jobs" VALUES(5,24,NULL,1);
CREATE TABLE deploys (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	at INTEGER NOT NULL, 
	requested_by TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	settings JSON NOT NULL, 
	versions JSON NOT NULL, 
	previous_id INTEGER, 
	reverts INTEGER, 
	had_settings_file BOOLEAN NOT NULL, 
	is_rollback BOOLEAN NOT NULL, 
	changed_settings BOOLEAN NOT NULL, 
	note TEXT
);
INSERT INTO "deploys" VALUES(1,1772528407697,'batch','61963f0169c6d06ad6ba7106c170c8f39d287c44024a62cf6b795d4e05bf101d','{"timezone": "UTC", "pass_env": [], "resource_groups": {"default": {"slots": 16, "executor": "local"}}, "broker": null, "lease": 300000, "connections": {"shop": {"url": "sqlite:///shop.db", "secret": null, "was_url": false}}, "retention": {"instances": 3153600000000, "full_logs": 3153600000000, "audit": 3153600000000}, "export_dir": "exports", "channels": {"hook": {"url": null, "secret": "HOOK_URL", "was_url": false}}, "alerts": [{"name": "failures", "on": ["failed"], "to": ["hook"], "where": "job:broken", "by": null, "after": null, "repeat_times": 0, "repeat_every": 0, "quiet": []}], "baselines": []}','{"approved": 1, "awaiting": 1, "blocked": 1, "broken": 1, "child": 1, "flaky": 1, "frozen": 1, "lenient": 1, "load": 1, "parent": 1, "report": 1, "resting": 1, "suspended": 1}',NULL,NULL,1,0,1,NULL);
INSERT INTO "deploys" VALUES(2,1772528430876,'batch','c414bd50a4df85e9fd354118ce1082b199c45056cb8717a8f38b78f99565afb6','{"timezone": "UTC", "pass_env": [], "resource_groups": {"default": {"slots": 16, "executor": "local"}}, "broker": null, "lease": 300000, "connections": {"shop": {"url": "sqlite:///shop.db", "secret": null, "was_url": false}}, "retention": {"instances": 3153600000000, "full_logs": 3153600000000, "audit": 3153600000000}, "export_dir": "exports", "channels": {"hook": {"url": null, "secret": "HOOK_URL", "was_url": false}}, "alerts": [{"name": "failures", "on": ["failed"], "to": ["hook"], "where": "job:broken", "by": null, "after": null, "repeat_times": 0, "repeat_every": 0, "quiet": []}], "baselines": []}','{"approved": 1, "awaiting": 1, "blocked": 1, "broken": 1, "child": 1, "flaky": 1, "frozen": 1, "lenient": 1, "load": 1, "parent": 1, "report": 2, "resting": 1, "suspended": 1}',1,NULL,1,0,0,'give it an owner');
INSERT INTO "deploys" VALUES(3,1772528456615,'batch','9cdbde9dbb7d80efca36f246145c502639bfa43aa9b8c31a7a767e85b833dc1a','{"timezone": "UTC", "pass_env": [], "resource_groups": {"default": {"slots": 16, "executor": "local"}}, "broker": null, "lease": 300000, "connections": {"shop": {"url": "sqlite:///shop.db", "secret": null, "was_url": false}}, "retention": {"instances": 3153600000000, "full_logs": 3153600000000, "audit": 3153600000000}, "export_dir": "exports", "channels": {"hook": {"url": null, "secret": "HOOK_URL", "was_url": false}}, "alerts": [{"name": "failures", "on": ["failed"], "to": ["hook"], "where": "job:broken", "by": null, "after": null, "repeat_times": 0, "repeat_every": 0, "quiet": []}], "baselines": []}','{"approved": 1, "awaiting": 1, "blocked": 1, "broken": 1, "child": 1, "flaky": 1, "follower": 1, "frozen": 1, "held": 1, "lenient": 1, "load": 1, "locker": 1, "old_name": 1, "on_event": 1, "on_file": 1, "parent": 1, "report": 2, "resting": 1, "suspended": 1, "tables": 1}',2,NULL,1,0,0,NULL);
INSERT INTO "deploys" VALUES(4,1772528466674,'batch','736b6c0955da79f16ef6f3708fa5ac0f92142e3cc3b98ee7462a47433e53ec37','{"timezone": "UTC", "pass_env": [], "resource_groups": {"default": {"slots": 16, "executor": "local"}}, "broker": null, "lease": 300000, "connections": {"shop": {"url": "sqlite:///shop.db", "secret": null, "was_url": false}}, "retention": {"instances": 3153600000000, "full_logs": 3153600000000, "audit": 3153600000000}, "export_dir": "exports", "channels": {"hook": {"url": null, "secret": "HOOK_URL", "was_url": false}}, "alerts": [{"name": "failures", "on": ["failed"], "to": ["hook"], "where": "job:broken", "by": null, "after": null, "repeat_times": 0, "repeat_every": 0, "quiet": []}], "baselines": []}','{"approved": 1, "awaiting": 1, "blocked": 1, "broken": 1, "child": 1, "flaky": 1, "follower": 1, "frozen": 1, "held": 1, "lenient": 1, "load": 1, "locked_out": 1, "locker": 1, "new_name": 2, "on_event": 1, "on_file": 1, "parent": 1, "report": 2, "resting": 1, "suspended": 1, "tables": 1}',3,NULL,1,0,0,NULL);
INSERT INTO "deploys" VALUES(5,1772528476436,'batch','c5c919f970c72ad1a27a872aaa4efcbc2c4efaf310dfbe71d6f548e78db2b152','{"timezone": "UTC", "pass_env": [], "resource_groups": {"default": {"slots": 16, "executor": "local"}}, "broker": null, "lease": 300000, "connections": {"shop": {"url": "sqlite:///shop.db", "secret": null, "was_url": false}}, "retention": {"instances": 3153600000000, "full_logs": 3153600000000, "audit": 3153600000000}, "export_dir": "exports", "channels": {"hook": {"url": null, "secret": "HOOK_URL", "was_url": false}}, "alerts": [{"name": "failures", "on": ["failed"], "to": ["hook"], "where": "job:broken", "by": null, "after": null, "repeat_times": 0, "repeat_every": 0, "quiet": []}], "baselines": []}','{"approved": 1, "awaiting": 1, "blocked": 1, "broken": 1, "child": 1, "flaky": 1, "follower": 1, "frozen": 1, "held": 1, "lenient": 1, "load": 1, "locked_out": 1, "locker": 1, "monthly": 1, "new_name": 2, "on_event": 1, "on_file": 1, "parent": 1, "paused": 1, "report": 2, "resting": 1, "slow": 1, "suspended": 1, "tables": 1}',4,NULL,1,0,0,NULL);
CREATE TABLE event_keys (
	event TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	job_id INTEGER NOT NULL, 
	instance_id INTEGER NOT NULL, 
	at INTEGER NOT NULL, 
	PRIMARY KEY (event, "key", job_id)
)
 WITHOUT ROWID

;
INSERT INTO "event_keys" VALUES('delivered','first',18,20,1772528459598);
CREATE TABLE events (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	instance_id INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	at INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	waiting_for TEXT
);
INSERT INTO "events" VALUES(1,1,1,1772528407697,'waiting','confirm');
INSERT INTO "events" VALUES(2,2,1,1772528407697,'waiting','file');
INSERT INTO "events" VALUES(3,3,1,1772528407697,'waiting','upstream');
INSERT INTO "events" VALUES(4,11,1,1772528407697,'waiting','upstream');
INSERT INTO "events" VALUES(5,12,1,1772528407697,'waiting','upstream');
INSERT INTO "events" VALUES(6,6,1,1772528411547,'frozen',NULL);
INSERT INTO "events" VALUES(7,13,1,1772528415260,'waiting','job_paused');
INSERT INTO "events" VALUES(8,4,1,1772528418892,'waiting','resources');
INSERT INTO "events" VALUES(9,5,1,1772528418892,'waiting','resources');
INSERT INTO "events" VALUES(10,7,1,1772528418892,'waiting','resources');
INSERT INTO "events" VALUES(11,8,1,1772528418892,'waiting','resources');
INSERT INTO "events" VALUES(12,10,1,1772528418892,'waiting','resources');
INSERT INTO "events" VALUES(13,14,1,1772528418892,'waiting','resources');
INSERT INTO "events" VALUES(14,9,1,1772528418892,'waiting','overlap');
INSERT INTO "events" VALUES(15,4,1,1772528418892,'running',NULL);
INSERT INTO "events" VALUES(16,5,1,1772528418892,'running',NULL);
INSERT INTO "events" VALUES(17,7,1,1772528418892,'running',NULL);
INSERT INTO "events" VALUES(18,8,1,1772528418892,'running',NULL);
INSERT INTO "events" VALUES(19,10,1,1772528418892,'running',NULL);
INSERT INTO "events" VALUES(20,14,1,1772528418892,'running',NULL);
INSERT INTO "events" VALUES(21,7,1,1772528419664,'success',NULL);
INSERT INTO "events" VALUES(22,15,1,1772528419664,'waiting','resources');
INSERT INTO "events" VALUES(23,15,1,1772528419664,'running',NULL);
INSERT INTO "events" VALUES(24,4,1,1772528419887,'failed',NULL);
INSERT INTO "events" VALUES(25,14,1,1772528419887,'abnormal',NULL);
INSERT INTO "events" VALUES(26,15,1,1772528419887,'abnormal',NULL);
INSERT INTO "events" VALUES(27,5,1,1772528420071,'success',NULL);
INSERT INTO "events" VALUES(28,8,1,1772528421163,'success',NULL);
INSERT INTO "events" VALUES(29,11,1,1772528421163,'waiting','resources');
INSERT INTO "events" VALUES(30,9,1,1772528421163,'waiting','resources');
INSERT INTO "events" VALUES(31,11,1,1772528421163,'running',NULL);
INSERT INTO "events" VALUES(32,9,1,1772528421163,'running',NULL);
INSERT INTO "events" VALUES(33,11,1,1772528421287,'success',NULL);
INSERT INTO "events" VALUES(34,9,1,1772528422714,'success',NULL);
INSERT INTO "events" VALUES(35,12,1,1772528422714,'waiting','resources');
INSERT INTO "events" VALUES(36,12,1,1772528422714,'running',NULL);
INSERT INTO "events" VALUES(37,12,1,1772528422757,'success',NULL);
INSERT INTO "events" VALUES(38,8,2,1772528433632,'waiting',NULL);
INSERT INTO "events" VALUES(39,8,2,1772528436787,'waiting','resources');
INSERT INTO "events" VALUES(40,8,2,1772528436787,'running',NULL);
INSERT INTO "events" VALUES(41,8,2,1772528439111,'success',NULL);
INSERT INTO "events" VALUES(42,16,1,1772528458681,'waiting','hold');
INSERT INTO "events" VALUES(43,20,1,1772528460844,'waiting','resources');
INSERT INTO "events" VALUES(44,17,1,1772528460844,'waiting','resources');
INSERT INTO "events" VALUES(45,18,1,1772528460844,'waiting','resources');
INSERT INTO "events" VALUES(46,19,1,1772528460844,'waiting','resources');
INSERT INTO "events" VALUES(47,17,1,1772528460844,'running',NULL);
INSERT INTO "events" VALUES(48,18,1,1772528460844,'running',NULL);
INSERT INTO "events" VALUES(49,19,1,1772528460844,'running',NULL);
INSERT INTO "events" VALUES(50,20,1,1772528460844,'running',NULL);
INSERT INTO "events" VALUES(51,18,1,1772528461328,'success',NULL);
INSERT INTO "events" VALUES(52,20,1,1772528461328,'success',NULL);
INSERT INTO "events" VALUES(53,21,1,1772528461328,'waiting','resources');
INSERT INTO "events" VALUES(54,21,1,1772528461328,'running',NULL);
INSERT INTO "events" VALUES(55,21,1,1772528461611,'success',NULL);
INSERT INTO "events" VALUES(56,17,1,1772528461611,'abnormal',NULL);
INSERT INTO "events" VALUES(57,22,1,1772528461611,'waiting','resources');
INSERT INTO "events" VALUES(58,19,1,1772528461717,'failed',NULL);
INSERT INTO "events" VALUES(59,22,1,1772528461717,'running',NULL);
INSERT INTO "events" VALUES(60,22,1,1772528461758,'success',NULL);
INSERT INTO "events" VALUES(61,23,1,1772528466674,'waiting','lock');
INSERT INTO "events" VALUES(62,4,1,1772528468164,'forced_success',NULL);
INSERT INTO "events" VALUES(63,3,1,1772528468164,'waiting',NULL);
INSERT INTO "events" VALUES(64,4,1,1772528469360,'failed',NULL);
INSERT INTO "events" VALUES(65,3,1,1772528469360,'waiting','upstream');
INSERT INTO "events" VALUES(66,26,1,1772528478082,'waiting','turn');
INSERT INTO "events" VALUES(67,27,1,1772528478082,'waiting','turn');
INSERT INTO "events" VALUES(68,28,1,1772528478082,'waiting','turn');
INSERT INTO "events" VALUES(69,24,1,1772528481320,'waiting','resources');
INSERT INTO "events" VALUES(70,25,1,1772528481320,'waiting','resources');
INSERT INTO "events" VALUES(71,24,1,1772528481320,'running',NULL);
INSERT INTO "events" VALUES(72,25,1,1772528481320,'running',NULL);
INSERT INTO "events" VALUES(73,26,1,1772528481718,'waiting','resources');
INSERT INTO "events" VALUES(74,26,1,1772528481718,'running',NULL);
INSERT INTO "events" VALUES(75,24,1,1772528487217,'paused',NULL);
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
INSERT INTO "facets" VALUES('connection','shop',9,1);
INSERT INTO "facets" VALUES('event','delivered',18,1);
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
INSERT INTO "facets" VALUES('group','default',17,1);
INSERT INTO "facets" VALUES('group','default',17,2);
INSERT INTO "facets" VALUES('group','default',18,1);
INSERT INTO "facets" VALUES('group','default',19,1);
INSERT INTO "facets" VALUES('group','default',20,1);
INSERT INTO "facets" VALUES('group','default',21,1);
INSERT INTO "facets" VALUES('group','default',22,1);
INSERT INTO "facets" VALUES('group','default',23,1);
INSERT INTO "facets" VALUES('group','default',24,1);
INSERT INTO "facets" VALUES('lock','ledger',18,1);
INSERT INTO "facets" VALUES('lock','vault',16,1);
INSERT INTO "facets" VALUES('lock','vault',21,1);
INSERT INTO "facets" VALUES('node','call',10,1);
INSERT INTO "facets" VALUES('node','down',20,1);
INSERT INTO "facets" VALUES('node','each',20,1);
INSERT INTO "facets" VALUES('node','first',5,1);
INSERT INTO "facets" VALUES('node','first',13,1);
INSERT INTO "facets" VALUES('node','first',23,1);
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
INSERT INTO "facets" VALUES('node','main',15,1);
INSERT INTO "facets" VALUES('node','main',16,1);
INSERT INTO "facets" VALUES('node','main',17,1);
INSERT INTO "facets" VALUES('node','main',17,2);
INSERT INTO "facets" VALUES('node','main',18,1);
INSERT INTO "facets" VALUES('node','main',19,1);
INSERT INTO "facets" VALUES('node','main',21,1);
INSERT INTO "facets" VALUES('node','main',22,1);
INSERT INTO "facets" VALUES('node','main',24,1);
INSERT INTO "facets" VALUES('node','query',9,1);
INSERT INTO "facets" VALUES('node','script',9,1);
INSERT INTO "facets" VALUES('node','second',5,1);
INSERT INTO "facets" VALUES('node','second',13,1);
INSERT INTO "facets" VALUES('node','second',23,1);
INSERT INTO "facets" VALUES('node','up',20,1);
INSERT INTO "facets" VALUES('read_key','/dev/shm/batchdeck-c9he86y6/home/arrived',2,1);
INSERT INTO "facets" VALUES('read_key','arrived',2,1);
INSERT INTO "facets" VALUES('source','on_event',14,1);
INSERT INTO "facets" VALUES('subjob','child',10,1);
INSERT INTO "facets" VALUES('teardown','down',20,1);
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
INSERT INTO "facets" VALUES('type','shell',17,1);
INSERT INTO "facets" VALUES('type','shell',17,2);
INSERT INTO "facets" VALUES('type','shell',18,1);
INSERT INTO "facets" VALUES('type','shell',19,1);
INSERT INTO "facets" VALUES('type','shell',20,1);
INSERT INTO "facets" VALUES('type','shell',21,1);
INSERT INTO "facets" VALUES('type','shell',22,1);
INSERT INTO "facets" VALUES('type','shell',23,1);
INSERT INTO "facets" VALUES('type','shell',24,1);
INSERT INTO "facets" VALUES('type','sql',9,1);
INSERT INTO "facets" VALUES('type','subjob',10,1);
INSERT INTO "facets" VALUES('upstream','broken',3,1);
INSERT INTO "facets" VALUES('upstream','load',3,1);
INSERT INTO "facets" VALUES('upstream','load',11,1);
INSERT INTO "facets" VALUES('upstream','load',11,2);
CREATE TABLE file_watches (
	job_id INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	settling INTEGER NOT NULL, 
	held_back INTEGER NOT NULL, 
	error TEXT, 
	PRIMARY KEY (job_id)
);
INSERT INTO "file_watches" VALUES(19,43,0,0,NULL);
CREATE TABLE found_files (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	job_id INTEGER NOT NULL, 
	packed BLOB NOT NULL, 
	not_before INTEGER
);
CREATE TABLE handled_files (
	job_id INTEGER NOT NULL, 
	"key" BLOB NOT NULL, 
	file JSON NOT NULL, 
	gone_at INTEGER, 
	PRIMARY KEY (job_id, "key")
)
 WITHOUT ROWID

;
INSERT INTO "handled_files" VALUES(19,X'175F6E9E37B81F3653DE2ADA90B55DFB','["incoming/first.csv", 2, 1798779455193401236, 1798779455193401236, "", 123281, "33:123280"]',NULL);
CREATE TABLE holds (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	filter TEXT NOT NULL, 
	requested_by TEXT NOT NULL, 
	projects JSON NOT NULL, 
	starts_at INTEGER NOT NULL, 
	created_at INTEGER NOT NULL, 
	deploy_id INTEGER NOT NULL, 
	ends_at INTEGER, 
	lifted BOOLEAN NOT NULL
);
INSERT INTO "holds" VALUES(1,'works','job:held','batch','[]',1772528458681,1772528458681,3,4070908800000,0);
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
	error TEXT, 
	signature TEXT, 
	started_at INTEGER, 
	ended_at INTEGER, 
	usual INTEGER, 
	look_at INTEGER, 
	wait_since INTEGER, 
	backfill_id INTEGER, 
	batch_id INTEGER, 
	parent_id INTEGER, 
	repeats INTEGER, 
	awaited_job INTEGER, 
	awaited_slot INTEGER, 
	lock_since INTEGER, 
	overtaken INTEGER, 
	queued_in TEXT, 
	lock_line TEXT, 
	goes_first BOOLEAN NOT NULL, 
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
	wait_arrived BOOLEAN NOT NULL, 
	ignore_wait BOOLEAN NOT NULL, 
	ignore_time BOOLEAN NOT NULL, 
	ignore_upstream BOOLEAN NOT NULL, 
	forced BOOLEAN NOT NULL, 
	spared BOOLEAN NOT NULL, 
	in_share BOOLEAN NOT NULL, 
	gave_way BOOLEAN NOT NULL, 
	may_restart BOOLEAN NOT NULL, 
	acked_until INTEGER, 
	waits_seen JSON, 
	wait_findings JSON, 
	params JSON, 
	overrides JSON, 
	released JSON, 
	triggered_by JSON, 
	own_freeze JSON
);
INSERT INTO "instances" VALUES(1,1,1772330400000,739676,1,5,1,0,1772528407697,0,'scheduled','waiting','default','confirm',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(2,2,1772330400000,739676,1,5,1,0,1772528407697,0,'scheduled','waiting','default','file',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528418892,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(3,3,1772330400000,739676,1,9,1,0,1772528407697,0,'scheduled','waiting','default','upstream',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,4,1772330400000,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,1,0,1,1,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(4,4,1772330400000,739676,1,5,1,0,1772528407697,52,'scheduled','failed','default',NULL,NULL,NULL,NULL,NULL,NULL,'cat: mended: No such file or directory','f9fb1d8573a8',1772528418892,1772528419887,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(5,6,1772330400000,739676,1,5,1,0,1772528407697,8,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528418892,1772528420071,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(6,7,1772330400000,739676,1,5,1,0,1772528407697,0,'scheduled','frozen','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,0,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"note": "not before the audit", "by": "batch", "at": 1772528411547}');
INSERT INTO "instances" VALUES(7,8,1772330400000,739676,1,5,1,0,1772528407697,6,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528418892,1772528419664,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(8,9,1772330400000,739676,1,5,2,0,1772528407697,27,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528436787,1772528439111,1551,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,1,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,'{"dt": "20260228"}','{"dt": "20260228"}',NULL,NULL,NULL);
INSERT INTO "instances" VALUES(9,9,1772416800000,739677,1,5,1,0,1772528407697,16,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528421163,1772528422714,2271,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,'{"dt": "20260301"}',NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(10,10,1772330400000,739676,1,5,1,0,1772528407697,5,'scheduled','running','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528418892,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(11,11,1772330400000,739676,1,5,1,0,1772528407697,13,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528421163,1772528421287,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,1,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(12,11,1772416800000,739677,1,5,1,0,1772528407697,17,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528422714,1772528422757,124,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(13,12,1772330400000,739676,1,5,1,0,1772528407697,0,'scheduled','waiting','default','job_paused',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,0,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(14,13,1772330400000,739676,1,5,1,0,1772528407697,7,'scheduled','abnormal','default',NULL,NULL,NULL,NULL,NULL,NULL,'cat: mended: No such file or directory','f9fb1d8573a8',1772528418892,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(15,5,1772330400000,739676,1,5,1,0,1772528418892,7,'subjob','abnormal','default',NULL,NULL,NULL,NULL,NULL,NULL,'cat: mended: No such file or directory','f9fb1d8573a8',1772528419664,NULL,NULL,NULL,NULL,NULL,NULL,10,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,0,0,0,0,0,1,0,1,0,0,0,0,0,1,0,0,0,0,0,0,NULL,NULL,NULL,'{}','{}',NULL,NULL,NULL);
INSERT INTO "instances" VALUES(16,15,1772330400000,739676,1,5,1,0,1772528456615,0,'scheduled','waiting','default','hold',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,0,0,1,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(17,16,1772330400000,739676,1,5,1,0,1772528456615,44,'scheduled','abnormal','default',NULL,NULL,NULL,NULL,NULL,NULL,'cat: mended: No such file or directory','f9fb1d8573a8',1772528460844,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(18,17,1772330400000,739676,1,5,1,0,1772528456615,40,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528460844,1772528461328,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(19,20,1772330400000,739676,1,5,1,0,1772528456615,46,'scheduled','failed','default',NULL,NULL,NULL,NULL,NULL,NULL,'cat: mended: No such file or directory','f9fb1d8573a8',1772528460844,1772528461717,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(20,18,1772528459598,739678,1,5,1,0,1772528459598,40,'triggered','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528460844,1772528461328,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,0,0,0,0,0,1,0,1,0,0,0,0,0,1,0,0,0,0,0,0,NULL,NULL,NULL,'{}',NULL,NULL,'{"event": "delivered", "key": "first"}',NULL);
INSERT INTO "instances" VALUES(21,14,1772528461328,739678,1,5,1,0,1772528461328,44,'triggered','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528461328,1772528461611,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,0,0,0,0,0,1,0,1,0,0,0,0,0,1,0,0,0,0,0,0,NULL,NULL,NULL,'{}',NULL,NULL,'{"after": [20]}',NULL);
INSERT INTO "instances" VALUES(22,19,1772528461535,739678,1,5,1,0,1772528461535,47,'triggered','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528461717,1772528461758,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,0,0,0,0,0,1,0,1,0,0,0,0,0,1,0,0,0,0,0,0,NULL,NULL,NULL,'{}',NULL,NULL,'{"file": "incoming/first.csv"}',NULL);
INSERT INTO "instances" VALUES(23,21,1772330400000,739676,1,5,1,0,1772528466674,0,'scheduled','waiting','default','lock',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528466674,NULL,NULL,'vault',0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(24,23,1772330400000,739676,1,5,1,0,1772528476436,62,'scheduled','paused','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528481320,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(25,24,1772330400000,739676,1,5,1,0,1772528476436,62,'scheduled','running','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772528481320,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(26,22,1769997600000,739649,1,5,1,739649,1772528478082,63,'backfill','running','default',NULL,NULL,NULL,'february','batch',NULL,NULL,NULL,1772528481718,NULL,NULL,NULL,NULL,1,1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,1,0,0,0,1,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(27,22,1770084000000,739650,1,5,1,739650,1772528478082,0,'backfill','waiting','default','turn',NULL,NULL,'february','batch',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1,1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,0,0,0,0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(28,22,1770170400000,739651,1,5,1,739651,1772528478082,0,'backfill','waiting','default','turn',NULL,NULL,'february','batch',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1,1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,0,0,0,0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(29,8,1770775200000,739658,1,5,1,0,1772528489561,0,'manual','waiting','default',NULL,NULL,NULL,NULL,'batch',NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,0,0,0,0,0,0,0,1,0,0,0,0,0,1,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE jobs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	project TEXT NOT NULL, 
	workflow TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	creator TEXT NOT NULL, 
	zone TEXT NOT NULL, 
	state TEXT NOT NULL, 
	folded_name TEXT NOT NULL, 
	state_before_removal TEXT, 
	cycle TEXT, 
	version INTEGER NOT NULL, 
	priority INTEGER NOT NULL, 
	first_slot INTEGER NOT NULL, 
	generate_at INTEGER, 
	eras JSON NOT NULL, 
	stops JSON NOT NULL, 
	stopped_while_frozen BOOLEAN NOT NULL, 
	paused_before_freeze BOOLEAN NOT NULL, 
	generated_to INTEGER NOT NULL
);
INSERT INTO "jobs" VALUES(1,'approved','default','default','','batch','UTC','active','approved',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
INSERT INTO "jobs" VALUES(2,'awaiting','default','default','','batch','UTC','active','awaiting',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
INSERT INTO "jobs" VALUES(3,'blocked','default','default','','batch','UTC','active','blocked',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
INSERT INTO "jobs" VALUES(4,'broken','default','default','','batch','UTC','active','broken',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
INSERT INTO "jobs" VALUES(5,'child','default','default','','batch','UTC','active','child',NULL,NULL,1,5,1772323200000,NULL,'[]','[]',0,0,1772323199999);
INSERT INTO "jobs" VALUES(6,'flaky','default','default','','batch','UTC','active','flaky',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
INSERT INTO "jobs" VALUES(7,'frozen','default','default','','batch','UTC','active','frozen',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
INSERT INTO "jobs" VALUES(8,'lenient','default','default','','batch','UTC','active','lenient',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
INSERT INTO "jobs" VALUES(9,'load','default','default','','batch','UTC','active','load',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772416800000);
INSERT INTO "jobs" VALUES(10,'parent','default','default','','batch','UTC','active','parent',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
INSERT INTO "jobs" VALUES(11,'report','default','default','finance','batch','UTC','active','report',NULL,'day',2,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772416800000);
INSERT INTO "jobs" VALUES(12,'resting','default','default','','batch','UTC','paused','resting',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
INSERT INTO "jobs" VALUES(13,'suspended','default','default','','batch','UTC','active','suspended',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
INSERT INTO "jobs" VALUES(14,'follower','default','default','','batch','UTC','active','follower',NULL,NULL,1,5,1772323200000,NULL,'[]','[]',0,0,1772323199999);
INSERT INTO "jobs" VALUES(15,'held','default','default','','batch','UTC','active','held',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
INSERT INTO "jobs" VALUES(16,'locker','default','default','','batch','UTC','active','locker',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
INSERT INTO "jobs" VALUES(17,'new_name','default','default','sales','batch','UTC','active','new_name',NULL,'day',2,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
INSERT INTO "jobs" VALUES(18,'on_event','default','default','','batch','UTC','active','on_event',NULL,NULL,1,5,1772323200000,NULL,'[]','[]',0,0,1772323199999);
INSERT INTO "jobs" VALUES(19,'on_file','default','default','','batch','UTC','active','on_file',NULL,NULL,1,5,1772323200000,NULL,'[]','[]',0,0,1772323199999);
INSERT INTO "jobs" VALUES(20,'tables','default','default','','batch','UTC','active','tables',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
INSERT INTO "jobs" VALUES(21,'locked_out','default','default','','batch','UTC','active','locked_out',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
INSERT INTO "jobs" VALUES(22,'monthly','default','default','','batch','UTC','stopped','monthly',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[[0, null]]',0,0,1772323199999);
INSERT INTO "jobs" VALUES(23,'paused','default','default','','batch','UTC','active','paused',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
INSERT INTO "jobs" VALUES(24,'slow','default','default','','batch','UTC','active','slow',NULL,'day',1,5,1772323200000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "day": 0, "moment": 0}]','[]',0,0,1772330400000);
CREATE TABLE journal (
	audit_id INTEGER NOT NULL, 
	instance_id INTEGER NOT NULL, 
	job_id INTEGER NOT NULL, 
	hold_id INTEGER NOT NULL, 
	"before" JSON, 
	"after" JSON, 
	PRIMARY KEY (audit_id, instance_id, job_id, hold_id)
);
INSERT INTO "journal" VALUES(2,6,7,0,'{"instances": {"id": 6, "job_id": 7, "slot": 1772330400000, "day": 739676, "version": 1, "priority": 5, "run": 1, "rank": 0, "created_at": 1772528407697, "kind": "scheduled", "status": "waiting", "resource_group": "default", "standing": true, "has_turn": true}}','{"instances": {"status": "frozen", "own_freeze": {"note": "not before the audit", "by": "batch", "at": 1772528411547}}}');
INSERT INTO "journal" VALUES(3,0,12,0,'{"jobs": {"id": 12, "state": "active"}}','{"jobs": {"state": "paused"}}');
INSERT INTO "journal" VALUES(5,8,9,0,'{"instances": {"id": 8, "job_id": 9, "slot": 1772330400000, "day": 739676, "version": 1, "priority": 5, "run": 1, "rank": 0, "created_at": 1772528407697, "kind": "scheduled", "status": "success", "resource_group": "default", "started_at": 1772528418892, "ended_at": 1772528421163, "standing": true, "seen_due": true, "has_turn": true, "params": {"dt": "20260228"}}, "nodes": [{"instance_id": 8, "name": "get", "status": "success", "tries": 1, "failures": 0, "exit_code": 0, "started_at": 1772528418892, "ended_at": 1772528419664, "outputs": {"rows": "7"}}, {"instance_id": 8, "name": "query", "status": "success", "tries": 1, "failures": 0, "exit_code": 0, "started_at": 1772528418892, "ended_at": 1772528421163, "outputs": {"p0": "20260228"}}, {"instance_id": 8, "name": "script", "status": "success", "tries": 1, "failures": 0, "exit_code": 0, "started_at": 1772528418892, "ended_at": 1772528420275}], "needs": []}','{"instances": {"run": 2, "status": "waiting", "started_at": null, "ended_at": null, "params": null, "repair": true, "overrides": {"dt": "20260228"}}, "nodes": []}');
INSERT INTO "journal" VALUES(11,0,0,1,'{"holds": {}}','{"holds": {"id": 1, "name": "works", "filter": "job:held", "requested_by": "batch", "projects": [], "starts_at": 1772528458681, "created_at": 1772528458681, "deploy_id": 3, "ends_at": 4070908800000}}');
INSERT INTO "journal" VALUES(12,20,18,0,NULL,NULL);
INSERT INTO "journal" VALUES(14,4,4,0,'{"instances": {"id": 4, "job_id": 4, "slot": 1772330400000, "day": 739676, "version": 1, "priority": 5, "run": 1, "rank": 0, "created_at": 1772528407697, "kind": "scheduled", "status": "failed", "resource_group": "default", "error": "cat: mended: No such file or directory", "signature": "f9fb1d8573a8", "started_at": 1772528418892, "ended_at": 1772528419887, "standing": true, "seen_due": true, "has_turn": true, "params": {}}}','{"instances": {"status": "forced_success", "error": null, "signature": null}}');
INSERT INTO "journal" VALUES(15,4,4,0,'{"instances": {"id": 4, "job_id": 4, "slot": 1772330400000, "day": 739676, "version": 1, "priority": 5, "run": 1, "rank": 0, "created_at": 1772528407697, "kind": "scheduled", "status": "forced_success", "resource_group": "default", "started_at": 1772528418892, "ended_at": 1772528419887, "standing": true, "seen_due": true, "has_turn": true, "params": {}}}','{"instances": {"status": "failed", "error": "cat: mended: No such file or directory", "signature": "f9fb1d8573a8"}}');
INSERT INTO "journal" VALUES(16,3,3,0,'{"instances": {"id": 3, "job_id": 3, "slot": 1772330400000, "day": 739676, "version": 1, "priority": 5, "run": 1, "rank": 0, "created_at": 1772528407697, "kind": "scheduled", "status": "waiting", "resource_group": "default", "standing": true, "seen_due": true, "has_turn": true}}','{"instances": {"priority": 9, "own_priority": true}}');
INSERT INTO "journal" VALUES(18,26,22,0,NULL,NULL);
INSERT INTO "journal" VALUES(18,27,22,0,NULL,NULL);
INSERT INTO "journal" VALUES(18,28,22,0,NULL,NULL);
INSERT INTO "journal" VALUES(19,24,23,0,'{"instances": {"id": 24, "job_id": 23, "slot": 1772330400000, "day": 739676, "version": 1, "priority": 5, "run": 1, "rank": 0, "created_at": 1772528476436, "kind": "scheduled", "status": "running", "resource_group": "default", "started_at": 1772528481320, "standing": true, "seen_due": true, "has_turn": true, "params": {}}}','{"instances": {"status": "paused"}}');
INSERT INTO "journal" VALUES(20,29,8,0,NULL,NULL);
CREATE TABLE learnt_facets (
	job_id INTEGER NOT NULL, 
	node TEXT NOT NULL, 
	part TEXT NOT NULL, 
	facet TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (job_id, node, part, facet, value)
)
 WITHOUT ROWID

;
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
	node TEXT NOT NULL, 
	answer_id INTEGER NOT NULL, 
	PRIMARY KEY (instance_id, upstream_id, day, first, last, link, on_failure, node, answer_id)
)
 WITHOUT ROWID

;
INSERT INTO "needs" VALUES(3,4,739676,1772330400000,1772330400000,'same_cycle','wait','',0);
INSERT INTO "needs" VALUES(3,9,739676,1772330400000,1772330400000,'same_cycle','wait','',0);
INSERT INTO "needs" VALUES(11,9,739676,1772330400000,1772330400000,'same_cycle','wait','',0);
INSERT INTO "needs" VALUES(12,9,739677,1772416800000,1772416800000,'same_cycle','wait','',0);
INSERT INTO "needs" VALUES(21,18,739678,1772528459598,1772528459598,'trigger','wait','',20);
CREATE TABLE nodes (
	instance_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	status TEXT NOT NULL, 
	tries INTEGER NOT NULL, 
	failures INTEGER NOT NULL, 
	ignored BOOLEAN NOT NULL, 
	runs_first BOOLEAN NOT NULL, 
	has_all_parts BOOLEAN NOT NULL, 
	passed BOOLEAN NOT NULL, 
	skipped_undone BOOLEAN NOT NULL, 
	reason TEXT, 
	exit_code INTEGER, 
	started_at INTEGER, 
	ended_at INTEGER, 
	due_at INTEGER, 
	child_id INTEGER, 
	earlier_child_id INTEGER, 
	outputs JSON, 
	committed JSON, 
	parts JSON, 
	details JSON, 
	error TEXT, 
	signature TEXT, 
	made_from TEXT, 
	PRIMARY KEY (instance_id, name)
)
 WITHOUT ROWID

;
INSERT INTO "nodes" VALUES(4,'main','failed',1,0,0,0,0,0,0,NULL,1,1772528418892,1772528419887,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'cat: mended: No such file or directory','f9fb1d8573a8',NULL);
INSERT INTO "nodes" VALUES(5,'main','success',2,1,0,0,0,0,0,NULL,0,1772528418892,1772528420071,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(7,'main','success',1,0,0,0,0,0,0,NULL,0,1772528418892,1772528419664,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(8,'get','success',1,0,0,0,0,0,0,NULL,0,1772528436787,1772528437452,NULL,NULL,NULL,'{"rows": "7"}',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(8,'query','success',1,0,0,0,0,0,0,NULL,0,1772528436787,1772528439111,NULL,NULL,NULL,'{"p0": "20260228"}',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(8,'script','success',1,0,0,0,0,0,0,NULL,0,1772528436787,1772528438040,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(9,'get','success',1,0,0,0,0,0,0,NULL,0,1772528421163,1772528421343,NULL,NULL,NULL,'{"rows": "7"}',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(9,'query','success',1,0,0,0,0,0,0,NULL,0,1772528421163,1772528422714,NULL,NULL,NULL,'{"p0": "20260301"}',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(9,'script','success',1,0,0,0,0,0,0,NULL,0,1772528421163,1772528421943,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(10,'call','running',1,0,0,0,0,0,0,NULL,NULL,1772528418892,NULL,NULL,15,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(11,'main','success',1,0,0,0,0,0,0,NULL,0,1772528421163,1772528421287,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(12,'main','success',1,0,0,0,0,0,0,NULL,0,1772528422714,1772528422757,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(14,'first','failed',1,0,0,0,0,0,0,NULL,1,1772528418892,1772528419887,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'cat: mended: No such file or directory','f9fb1d8573a8',NULL);
INSERT INTO "nodes" VALUES(15,'first','failed',1,0,0,0,0,0,0,NULL,1,1772528419664,1772528419887,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'cat: mended: No such file or directory','f9fb1d8573a8',NULL);
INSERT INTO "nodes" VALUES(17,'main','failed',1,0,0,0,0,0,0,NULL,1,1772528460844,1772528461611,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'cat: mended: No such file or directory','f9fb1d8573a8',NULL);
INSERT INTO "nodes" VALUES(18,'main','success',1,0,0,0,0,0,0,NULL,0,1772528460844,1772528461328,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(19,'down','success',1,0,0,0,0,0,0,NULL,0,1772528461611,1772528461717,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(19,'each','failed',1,0,0,0,0,0,0,'items',NULL,1772528461328,1772528461611,NULL,NULL,NULL,NULL,NULL,'["orders", "refunds"]',NULL,NULL,NULL,'44136fa355b3678a');
INSERT INTO "nodes" VALUES(19,'each[orders]','success',1,0,0,0,0,0,0,NULL,0,1772528461328,1772528461611,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'44136fa355b3678a');
INSERT INTO "nodes" VALUES(19,'each[refunds]','failed',1,0,0,0,0,0,0,NULL,1,1772528461328,1772528461611,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'cat: mended: No such file or directory','f9fb1d8573a8','44136fa355b3678a');
INSERT INTO "nodes" VALUES(19,'up','success',1,0,0,0,0,0,0,NULL,0,1772528460844,1772528461328,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(20,'main','success',1,0,0,0,0,0,0,NULL,0,1772528460844,1772528461328,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(21,'main','success',1,0,0,0,0,0,0,NULL,0,1772528461328,1772528461611,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(22,'main','success',1,0,0,0,0,0,0,NULL,0,1772528461717,1772528461758,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(24,'first','running',1,0,0,0,0,0,0,NULL,NULL,1772528481320,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(25,'main','running',1,0,0,0,0,0,0,NULL,NULL,1772528481320,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(26,'main','running',1,0,0,0,0,0,0,NULL,NULL,1772528481718,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE notifications (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	job_id INTEGER NOT NULL, 
	rule JSON NOT NULL, 
	requested_by TEXT NOT NULL
);
INSERT INTO "notifications" VALUES(1,11,'{"name": "", "on": ["failed"], "to": ["hook"], "where": "", "by": null, "after": null, "repeat_times": 0, "repeat_every": 1800000, "quiet": []}','batch');
CREATE TABLE pinned_runs (
	hold_id INTEGER NOT NULL, 
	instance_id INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	PRIMARY KEY (hold_id, instance_id, run)
);
CREATE TABLE planned (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	cycle TEXT NOT NULL, 
	requested_by TEXT NOT NULL, 
	status TEXT NOT NULL, 
	job_id INTEGER NOT NULL, 
	at INTEGER NOT NULL, 
	spec JSON NOT NULL, 
	task TEXT, 
	error TEXT, 
	backfill_id INTEGER
);
INSERT INTO "planned" VALUES(1,'load-20990101','once','batch','pending',9,4070908800000,'{"job": "load", "period": {"biz": "2026-02-01", "slots": null}, "last": null, "name": null, "params": {}, "downstream": false, "depth": null, "jobs": [], "ignore_upstream": false, "ignore_files": false, "missing": false, "parallel": null, "reverse": false, "force": false, "projects": []}',NULL,NULL,NULL);
CREATE TABLE preferences (
	name TEXT NOT NULL, 
	choices JSON NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE reaches (
	decision_id INTEGER NOT NULL, 
	reach JSON NOT NULL, 
	PRIMARY KEY (decision_id)
);
CREATE TABLE remote_tries (
	try_id INTEGER NOT NULL, 
	token TEXT NOT NULL, 
	launch JSON NOT NULL, 
	beats INTEGER NOT NULL, 
	lease INTEGER NOT NULL, 
	worker TEXT, 
	claimed_at INTEGER, 
	result JSON, 
	PRIMARY KEY (try_id)
);
CREATE TABLE renames (
	deploy_id INTEGER NOT NULL, 
	job_id INTEGER NOT NULL, 
	old_name TEXT NOT NULL, 
	by_rollback BOOLEAN NOT NULL, 
	PRIMARY KEY (deploy_id, job_id)
);
INSERT INTO "renames" VALUES(4,17,'old_name',0);
CREATE TABLE rollouts (
	job_id INTEGER NOT NULL, 
	at INTEGER NOT NULL, 
	reached INTEGER NOT NULL, 
	revived_to INTEGER, 
	removes BOOLEAN NOT NULL, 
	restores BOOLEAN NOT NULL, 
	reschedules BOOLEAN NOT NULL, 
	revises BOOLEAN NOT NULL, 
	is_open BOOLEAN NOT NULL, 
	PRIMARY KEY (job_id)
);
CREATE TABLE run_inputs (
	instance_id INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	outputs JSON, 
	size JSON, 
	PRIMARY KEY (instance_id, run)
);
INSERT INTO "run_inputs" VALUES(11,1,'[[9, "get", "rows", "7"], [9, "query", "p0", "20260228"]]',NULL);
INSERT INTO "run_inputs" VALUES(12,1,'[[9, "get", "rows", "7"], [9, "query", "p0", "20260301"]]',NULL);
INSERT INTO "run_inputs" VALUES(8,1,'[[0, "get", "rows", "7"], [0, "query", "p0", "20260228"]]',NULL);
CREATE TABLE runs (
	instance_id INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	started_at INTEGER, 
	ended_at INTEGER, 
	params JSON, 
	error TEXT, 
	signature TEXT, 
	PRIMARY KEY (instance_id, run)
);
INSERT INTO "runs" VALUES(8,1,'success',1,1772528418892,1772528421163,'{"dt": "20260228"}',NULL,NULL);
CREATE TABLE slices (
	decision_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	step TEXT NOT NULL, 
	items TEXT NOT NULL, 
	PRIMARY KEY (decision_id, number)
);
CREATE TABLE staged_jobs (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	project TEXT NOT NULL, 
	workflow TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	creator TEXT NOT NULL, 
	zone TEXT NOT NULL, 
	state TEXT NOT NULL, 
	folded_name TEXT NOT NULL, 
	state_before_removal TEXT, 
	cycle TEXT, 
	version INTEGER NOT NULL, 
	priority INTEGER NOT NULL, 
	first_slot INTEGER NOT NULL, 
	generate_at INTEGER, 
	eras JSON NOT NULL, 
	stops JSON NOT NULL, 
	stopped_while_frozen BOOLEAN NOT NULL, 
	paused_before_freeze BOOLEAN NOT NULL, 
	generated_to INTEGER, 
	state_seen TEXT, 
	at INTEGER NOT NULL, 
	removes BOOLEAN NOT NULL, 
	restores BOOLEAN NOT NULL, 
	reschedules BOOLEAN NOT NULL, 
	revises BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE standbys (
	location TEXT NOT NULL, 
	pid INTEGER NOT NULL, 
	heartbeat_at INTEGER NOT NULL, 
	lacks JSON NOT NULL, 
	PRIMARY KEY (location, pid)
);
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
	staging TEXT, 
	pid INTEGER, 
	heartbeat_at INTEGER, 
	cleaned_up_at INTEGER, 
	upgraded_at INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "state" VALUES(1,67,14,5,0,'[]','6880f5c15fd74cae9b924099ad557a07','scheduler:/dev/shm/batchdeck-c9he86y6/home','serve',NULL,NULL,2327,1772528486795,1772528418865,NULL);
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
	exit_code INTEGER, 
	heard_at INTEGER, 
	reported_to INTEGER, 
	stranded_on TEXT, 
	error TEXT, 
	signature TEXT, 
	gave_up_place BOOLEAN NOT NULL
);
INSERT INTO "tries" VALUES(1,4,1,1,1772528418892,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528419887,1,NULL,NULL,NULL,'cat: mended: No such file or directory','f9fb1d8573a8',0);
INSERT INTO "tries" VALUES(2,5,1,1,1772528418892,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528419887,1,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(3,7,1,1,1772528418892,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528419664,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(4,8,1,1,1772528418892,'get','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528419664,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(5,8,1,1,1772528418892,'query','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528421163,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(6,8,1,1,1772528418892,'script','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528420275,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(7,14,1,1,1772528418892,'first','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528419887,1,NULL,NULL,NULL,'cat: mended: No such file or directory','f9fb1d8573a8',0);
INSERT INTO "tries" VALUES(8,15,1,1,1772528419664,'first','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528419887,1,NULL,NULL,NULL,'cat: mended: No such file or directory','f9fb1d8573a8',0);
INSERT INTO "tries" VALUES(9,5,1,2,1772528419887,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528420071,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(10,11,1,1,1772528421163,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528421287,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(11,9,1,1,1772528421163,'get','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528421343,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(12,9,1,1,1772528421163,'query','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528422714,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(13,9,1,1,1772528421163,'script','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528421943,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(14,12,1,1,1772528422714,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528422757,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(15,8,2,1,1772528436787,'get','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',1,NULL,NULL,NULL,NULL,1772528437452,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(16,8,2,1,1772528436787,'query','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',1,NULL,NULL,NULL,NULL,1772528439111,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(17,8,2,1,1772528436787,'script','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',1,NULL,NULL,NULL,NULL,1772528438040,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(18,17,1,1,1772528460844,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528461611,1,NULL,NULL,NULL,'cat: mended: No such file or directory','f9fb1d8573a8',0);
INSERT INTO "tries" VALUES(19,18,1,1,1772528460844,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528461328,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(20,19,1,1,1772528460844,'up','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528461328,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(21,20,1,1,1772528460844,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528461328,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(22,19,1,1,1772528461328,'each[orders]','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528461611,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(23,19,1,1,1772528461328,'each[refunds]','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528461611,1,NULL,NULL,NULL,'cat: mended: No such file or directory','f9fb1d8573a8',0);
INSERT INTO "tries" VALUES(24,21,1,1,1772528461328,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528461611,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(25,19,1,1,1772528461611,'down','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528461717,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(26,22,1,1,1772528461717,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,1772528461758,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(27,24,1,1,1772528481320,'first','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(28,25,1,1,1772528481320,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "tries" VALUES(29,26,1,1,1772528481718,'main','default','local','d54258c3-934c-45d8-b182-cdc1037c16f6/122990/aa717280489ed663',1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
CREATE TABLE trigger_marks (
	job_id INTEGER NOT NULL, 
	source_id INTEGER NOT NULL, 
	slot INTEGER NOT NULL, 
	instance_id INTEGER NOT NULL, 
	PRIMARY KEY (job_id, source_id)
)
 WITHOUT ROWID

;
INSERT INTO "trigger_marks" VALUES(14,18,0,20);
CREATE TABLE users (
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	public_key TEXT NOT NULL, 
	projects JSON NOT NULL, 
	has_keyless_line BOOLEAN NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "users" VALUES('night-shift','operator','ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA==','[]',0);
CREATE TABLE versions (
	job_id INTEGER NOT NULL, 
	version INTEGER NOT NULL, 
	deploy_id INTEGER NOT NULL, 
	path TEXT NOT NULL, 
	text TEXT NOT NULL, 
	definition JSON NOT NULL, 
	inherited JSON, 
	renamed_from TEXT, 
	rolled_back_by INTEGER, 
	PRIMARY KEY (job_id, version)
);
INSERT INTO "versions" VALUES(1,1,1,'jobs/approved.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
confirm: true
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "approved", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": true, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(2,1,1,'jobs/awaiting.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
wait_for: {path: arrived, every: 1s}
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "awaiting", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": {"path": "arrived", "every": 1000, "settle": 10000, "timeout": null}, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(3,1,1,'jobs/blocked.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
depends_on: [broken, load]
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "blocked", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [{"job": "broken", "match": "auto", "offset": 0, "on_failure": "wait", "node": ""}, {"job": "load", "match": "auto", "offset": 0, "on_failure": "wait", "node": ""}], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(4,1,1,'jobs/broken.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; cat mended''}]
','{"name": "broken", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; cat mended"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(5,1,1,'jobs/child.yaml','nodes: [{''name'': ''first'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; cat mended'', ''on_failure'': ''suspend''}, {''name'': ''second'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true'', ''after'': ''first''}]
','{"name": "child", "nodes": [{"name": "first", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; cat mended"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "suspend", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}, {"name": "second", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": ["first"], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": null, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(6,1,1,'jobs/flaky.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; test $BATCHDECK_TRY = 2'', ''retries'': 1, ''retry_delay'': 0}]
','{"name": "flaky", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; test $BATCHDECK_TRY = 2"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 1, "retry_delay": 0, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(7,1,1,'jobs/frozen.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "frozen", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(8,1,1,'jobs/lenient.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
shell: /bin/sh
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; false | cat; echo "$NEVER_SET"''}]
','{"name": "lenient", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; false | cat; echo \"$NEVER_SET\""}, "after": [], "when": null, "shell": "/bin/sh -e", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(9,1,1,'jobs/load.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-02}
secrets: TOKEN
params: {dt: "${yyyymmdd}"}
nodes: [{''name'': ''get'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; echo "token $TOKEN"; echo rows=7 >> "$BATCHDECK_OUTPUT"''}, {''name'': ''query'', ''sql'': {''connection'': ''shop'', ''query'': ''select :dt''}}, {''name'': ''script'', ''python'': ''print(6 * 7)''}]
','{"name": "load", "nodes": [{"name": "get", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; echo \"token $TOKEN\"; echo rows=7 >> \"$BATCHDECK_OUTPUT\""}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}, {"name": "query", "type": "sql", "config": {"file": null, "connection": "shop", "query": "select :dt", "commit": "all"}, "after": [], "when": null, "shell": "", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}, {"name": "script", "type": "python", "config": {"file": null, "code": "print(6 * 7)", "args": [], "interpreter": "python3"}, "after": [], "when": null, "shell": "", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772495999999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {"dt": "${yyyymmdd}"}, "param_rules": {}, "env": {}, "secrets": ["TOKEN"], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(10,1,1,'jobs/parent.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''call'', ''job'': ''child''}, {''name'': ''last'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true'', ''after'': ''call''}]
','{"name": "parent", "nodes": [{"name": "call", "type": "subjob", "config": {"job": "child"}, "after": [], "when": null, "shell": "", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}, {"name": "last", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": ["call"], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(11,1,1,'jobs/report.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-02}
depends_on: load
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; test "$OUT_load_get_rows" = 7''}]
','{"name": "report", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; test \"$OUT_load_get_rows\" = 7"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772495999999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [{"job": "load", "match": "auto", "offset": 0, "on_failure": "wait", "node": ""}], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(12,1,1,'jobs/resting.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "resting", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(13,1,1,'jobs/suspended.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''first'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; cat mended'', ''on_failure'': ''suspend''}, {''name'': ''second'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true'', ''after'': ''first''}]
','{"name": "suspended", "nodes": [{"name": "first", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; cat mended"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "suspend", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}, {"name": "second", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": ["first"], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(11,2,2,'jobs/report.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-02}
depends_on: load
owner: finance
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "report", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "finance", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772495999999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [{"job": "load", "match": "auto", "offset": 0, "on_failure": "wait", "node": ""}], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(14,1,3,'jobs/follower.yaml','trigger: {after: on_event}
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "follower", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": null, "trigger": {"after": ["on_event"]}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(15,1,3,'jobs/held.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "held", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(16,1,3,'jobs/locker.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
lock: vault
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; cat mended'', ''on_failure'': ''suspend''}]
','{"name": "locker", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; cat mended"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "suspend", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": ["vault"]}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(17,1,3,'jobs/old_name.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
owner: sales
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "old_name", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "sales", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(18,1,3,'jobs/on_event.yaml','trigger: {event: delivered}
lock: ledger
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "on_event", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": null, "trigger": {"event": "delivered"}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": ["ledger"]}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(19,1,3,'jobs/on_file.yaml','trigger: {file: "incoming/*.csv", settle: 0}
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "on_file", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": null, "trigger": {"file": "incoming/*.csv", "every": 30000, "settle": 0}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(20,1,3,'jobs/tables.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''up'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}, {''name'': ''each'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; test "$item" = orders || cat mended'', ''for_each'': [''orders'', ''refunds''], ''after'': ''up''}, {''name'': ''down'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true'', ''teardown_of'': ''up''}]
','{"name": "tables", "nodes": [{"name": "up", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}, {"name": "each", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; test \"$item\" = orders || cat mended"}, "after": ["up"], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": ["orders", "refunds"], "parallel": null}, {"name": "down", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": ["each", "up"], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": ["up"], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(21,1,4,'jobs/locked_out.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
lock: vault
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "locked_out", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": ["vault"]}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(17,2,4,'jobs/new_name.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
owner: sales
renamed_from: old_name
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true''}]
','{"name": "new_name", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "sales", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,'old_name',NULL);
INSERT INTO "versions" VALUES(22,1,5,'jobs/monthly.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
autostart: false
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; while [ ! -e go ]; do sleep 0.02; done''}]
','{"name": "monthly", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; while [ ! -e go ]; do sleep 0.02; done"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": false, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(23,1,5,'jobs/paused.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''first'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; while [ ! -e go ]; do sleep 0.02; done''}, {''name'': ''second'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; true'', ''after'': ''first''}]
','{"name": "paused", "nodes": [{"name": "first", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; while [ ! -e go ]; do sleep 0.02; done"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}, {"name": "second", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; true"}, "after": ["first"], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
INSERT INTO "versions" VALUES(24,1,5,'jobs/slow.yaml','schedule: {cron: "0 2 * * *", end: 2026-03-01}
nodes: [{''name'': ''main'', ''run'': ''echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace; echo before; while [ ! -e go ]; do sleep 0.02; done; echo after; echo rows=9 >> "$BATCHDECK_OUTPUT"; exit 3''}]
','{"name": "slow", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo \"$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE\" >> trace; echo before; while [ ! -e go ]; do sleep 0.02; done; echo after; echo rows=9 >> \"$BATCHDECK_OUTPUT\"; exit 3"}, "after": [], "when": null, "shell": "bash -euo pipefail", "retries": 0, "retry_delay": 30000, "later_retry_delays": [], "retry_on": [], "timeout": null, "on_failure": "fail", "run_if": "success", "teardown_of": [], "inputs": [], "outputs": [], "resource_group": null, "env": {}, "secrets": [], "for_each": null, "parallel": null}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null, "on_holiday": "skip"}, "start": null, "end": 1772409599999, "catchup": "all"}, "trigger": null, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "max_runtime": null, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "param_rules": {}, "env": {}, "secrets": [], "workdir": ".", "lock": []}',NULL,NULL,NULL);
CREATE TABLE workers (
	name TEXT NOT NULL, 
	resource_group TEXT NOT NULL, 
	heartbeat_at INTEGER NOT NULL, 
	PRIMARY KEY (name)
);
CREATE INDEX deploys_of_a_job ON deploy_jobs (job_id, deploy_id);
CREATE INDEX jobs_to_generate ON jobs (generate_at);
CREATE UNIQUE INDEX jobs_by_name ON jobs (name);
CREATE INDEX instances_by_signature ON instances (signature) WHERE signature IS NOT NULL;
CREATE INDEX instances_to_look_at ON instances (repair, look_at, priority DESC, slot) WHERE look_at IS NOT NULL;
CREATE INDEX instances_on_demand ON instances (job_id, id) WHERE kind IN ('manual', 'subjob', 'triggered');
CREATE INDEX first_runs_in_line ON instances (job_id, waiting_for, slot) WHERE kind = 'scheduled' AND run = 1 AND waiting_for IN ('overlap', 'lock', 'resources');
CREATE INDEX lock_lines_by_age ON instances (lock_since, id) WHERE lock_line IS NOT NULL;
CREATE INDEX instances_queued_by_node ON instances (expedited, repair, priority DESC, slot) WHERE queued = 1 AND queued_in IS NOT NULL;
CREATE INDEX instances_by_requester ON instances (requested_by, slot) WHERE requested_by IS NOT NULL;
CREATE INDEX instances_slow ON instances (slot) WHERE ended_at - started_at > usual * 2 AND ended_at - started_at > usual + 60000;
CREATE INDEX instances_by_backfill ON instances (backfill_id, day) WHERE backfill_id IS NOT NULL;
CREATE INDEX instances_moved ON instances (resource_group, job_id) WHERE own_group = 1;
CREATE INDEX instances_off_slot ON instances (ended_at, started_at) WHERE started_at < slot OR ended_at - slot > 86400000;
CREATE INDEX instances_dry ON instances (slot, id, status) WHERE dry_run = 1;
CREATE INDEX lock_lines ON instances (goes_first DESC, expedited DESC, repair, priority DESC, slot, id) WHERE lock_line IS NOT NULL;
CREATE INDEX instances_by_rank ON instances (batch_id, rank) WHERE batch_id IS NOT NULL;
CREATE INDEX instances_unscheduled ON instances (kind, slot) WHERE kind != 'scheduled';
CREATE INDEX events_in_order ON instances (job_id, id) WHERE kind = 'triggered' AND run = 1 AND status = 'waiting';
CREATE INDEX instances_by_status ON instances (status, slot);
CREATE UNIQUE INDEX one_scheduled_instance_a_slot ON instances (slot, job_id) WHERE kind = 'scheduled';
CREATE INDEX instances_by_job ON instances (job_id, slot);
CREATE INDEX instances_by_parent ON instances (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX instances_by_slot ON instances (slot, id);
CREATE INDEX instances_queued ON instances (resource_group, expedited, repair, priority DESC, slot) WHERE queued = 1 AND queued_in IS NULL;
CREATE INDEX instances_succeeded ON instances (job_id, slot, started_at, ended_at) WHERE status = 'success' AND dry_run = 0;
CREATE INDEX instances_open ON instances (job_id, status, waiting_for, slot) WHERE ended_at IS NULL;
CREATE INDEX instances_unsettled ON instances (slot, id) WHERE status != 'success' OR stale = 1;
CREATE INDEX instances_by_batch ON instances (batch_id, status, waiting_for, rank) WHERE batch_id IS NOT NULL;
CREATE INDEX needs_by_upstream ON needs (upstream_id, day, answer_id, last);
CREATE INDEX ranges_by_upstream ON needs (upstream_id, day, answer_id, last) WHERE first < last;
CREATE INDEX nodes_retried ON nodes (instance_id) WHERE tries > 1;
CREATE INDEX tries_stranded ON tries (stranded_on) WHERE stranded_on IS NOT NULL;
CREATE INDEX tries_by_instance ON tries (instance_id);
CREATE INDEX tries_by_end ON tries (ended_at);
CREATE INDEX tries_retried ON tries (instance_id) WHERE number > 1;
CREATE INDEX tries_by_signature ON tries (signature) WHERE signature IS NOT NULL;
CREATE INDEX tries_over_a_day ON tries (started_at) WHERE ended_at - started_at > 86400000;
CREATE INDEX runs_by_signature ON runs (signature, instance_id) WHERE signature IS NOT NULL;
CREATE INDEX runs_by_end ON runs (ended_at);
CREATE INDEX failures_by_time ON events (at) WHERE status IN ('failed', 'abnormal');
CREATE INDEX events_by_instance ON events (instance_id);
CREATE INDEX audit_by_job ON audit_targets (job_id);
CREATE INDEX audit_by_instance ON audit_targets (instance_id);
CREATE INDEX journal_by_instance ON journal (instance_id, audit_id);
CREATE INDEX batches_changed ON batches (id) WHERE changed = 1;
CREATE UNIQUE INDEX batches_by_name ON batches (name);
CREATE INDEX decisions_by_end ON decisions (ended_at);
CREATE UNIQUE INDEX tasks_by_name ON tasks (name);
CREATE INDEX planned_by_status ON planned (status, at);
CREATE INDEX alerts_by_message ON alerts (shared_key) WHERE shared_key IS NOT NULL;
CREATE INDEX alerts_due ON alerts (due_at);
CREATE INDEX alerts_by_instance ON alerts (instance_id);
CREATE INDEX alerts_by_series ON alerts (series, id);
CREATE INDEX alerts_by_sending ON alerts (sent_at);
CREATE INDEX alerts_by_state ON alerts (state);
CREATE UNIQUE INDEX alerts_raised_once ON alerts (subject, rule, event, channel, repeat);
CREATE UNIQUE INDEX remote_tries_by_token ON remote_tries (token);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('deploys',5);
INSERT INTO "sqlite_sequence" VALUES('jobs',24);
INSERT INTO "sqlite_sequence" VALUES('instances',29);
INSERT INTO "sqlite_sequence" VALUES('audit',20);
INSERT INTO "sqlite_sequence" VALUES('events',75);
INSERT INTO "sqlite_sequence" VALUES('tries',29);
INSERT INTO "sqlite_sequence" VALUES('alerts',1);
INSERT INTO "sqlite_sequence" VALUES('notifications',1);
INSERT INTO "sqlite_sequence" VALUES('tasks',1);
INSERT INTO "sqlite_sequence" VALUES('planned',1);
INSERT INTO "sqlite_sequence" VALUES('found_files',2);
INSERT INTO "sqlite_sequence" VALUES('holds',1);
INSERT INTO "sqlite_sequence" VALUES('batches',1);
COMMIT;
