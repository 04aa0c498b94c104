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
INSERT INTO "alerts" VALUES(1,'failures','failed','1/1/failed/1772416800000','hook','pending',0,1772416800000,0,0,1,1,1772416800000,NULL,NULL);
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
INSERT INTO "audit" VALUES(1,1772409600000,'ada','deploy','batchdeck deploy','(settings), load, report',NULL,0);
INSERT INTO "audit" VALUES(2,1772427600000,'ada','rerun','batchdeck rerun load@last','load@2026-03-02T02:00','the source is back',0);
INSERT INTO "audit" VALUES(3,1772431200000,'ada','deploy','batchdeck deploy','load',NULL,0);
INSERT INTO "audit" VALUES(4,1772431200000,'ada','freeze','batchdeck freeze load@2026-03-04','load@2026-03-04T01:30',NULL,0);
INSERT INTO "audit" VALUES(5,1772431200000,'ada','backfill start','batchdeck backfill start load --biz 2026-02-25..2026-02-26 --name older','load@2026-02-26T02:00, load@2026-02-27T02:00',NULL,0);
INSERT INTO "audit" VALUES(6,1772431200000,'ada','backfill task add','batchdeck backfill task add recent load --last 2','recent',NULL,0);
INSERT INTO "audit" VALUES(7,1772431200000,'ada','backfill start','batchdeck backfill start load --biz 2026-02-20 --at 2026-03-09T05:00','load-20260309',NULL,0);
INSERT INTO "audit" VALUES(8,1772431200000,'ada','backfill planned pause','batchdeck backfill planned pause 1','load-20260309',NULL,0);
INSERT INTO "audit" VALUES(9,1772431200000,'ada','notify add','batchdeck notify add report --on slow --to hook','report',NULL,0);
INSERT INTO "audit" VALUES(10,1772431200000,'ada','user add','batchdeck user add viewer --role viewer --project default','viewer',NULL,0);
CREATE TABLE audit_targets (
	audit_id INTEGER NOT NULL, 
	job_id INTEGER NOT NULL, 
	instance_id INTEGER NOT NULL, 
	PRIMARY KEY (audit_id, job_id, instance_id)
)
 WITHOUT ROWID

;
INSERT INTO "audit_targets" VALUES(1,1,0);
INSERT INTO "audit_targets" VALUES(2,1,1);
INSERT INTO "audit_targets" VALUES(3,1,0);
INSERT INTO "audit_targets" VALUES(4,1,6);
INSERT INTO "audit_targets" VALUES(5,1,7);
INSERT INTO "audit_targets" VALUES(5,1,8);
INSERT INTO "audit_targets" VALUES(6,1,0);
INSERT INTO "audit_targets" VALUES(7,1,0);
INSERT INTO "audit_targets" VALUES(8,1,0);
INSERT INTO "audit_targets" VALUES(1,2,0);
INSERT INTO "audit_targets" VALUES(9,2,0);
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
INSERT INTO "batches" VALUES(1,'older',1,NULL,739674,0,0,0,'ada','batchdeck backfill start load --biz 2026-02-25..2026-02-26',1772431200000);
CREATE TABLE deploys (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	at INTEGER NOT NULL, 
	requested_by TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	settings JSON NOT NULL, 
	versions JSON NOT NULL, 
	previous_id INTEGER
);
INSERT INTO "deploys" VALUES(1,1772409600000,'ada','47d41dc2718db98e1818f04dbca90aa8a4af2926867a864b2d4ebd8eefd1fd46','{"timezone": "UTC", "pass_env": [], "resource_groups": {"default": {"slots": 16, "executor": "local"}}, "broker": null, "connections": {}, "retention": {"instances": 2592000000, "full_logs": 604800000, "audit": 34560000000}, "export_dir": "exports", "channels": {"hook": {"url": "json://127.0.0.1:9/", "secret": null}}, "alerts": [{"name": "failures", "on": ["failed"], "to": ["hook"], "where": "", "by": null, "after": null, "repeat_times": 0, "repeat_every": 0, "quiet": []}], "baselines": [{"name": "early", "jobs": ["report"], "by": 420, "margin": 0, "priority": null, "to": []}]}','{"load": 1, "report": 1}',NULL);
INSERT INTO "deploys" VALUES(2,1772431200000,'ada','bd540ce7dc086431b0831536af23db8be60a671ba5ed70c3bc1e4156c7e992b8','{"timezone": "UTC", "pass_env": [], "resource_groups": {"default": {"slots": 16, "executor": "local"}}, "broker": null, "connections": {}, "retention": {"instances": 2592000000, "full_logs": 604800000, "audit": 34560000000}, "export_dir": "exports", "channels": {"hook": {"url": "json://127.0.0.1:9/", "secret": null}}, "alerts": [{"name": "failures", "on": ["failed"], "to": ["hook"], "where": "", "by": null, "after": null, "repeat_times": 0, "repeat_every": 0, "quiet": []}], "baselines": [{"name": "early", "jobs": ["report"], "by": 420, "margin": 0, "priority": null, "to": []}]}','{"load": 2, "report": 1}',1);
CREATE TABLE events (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	instance_id INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	at INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	waiting_for TEXT
);
INSERT INTO "events" VALUES(1,1,1,1772416800000,'waiting','resources');
INSERT INTO "events" VALUES(2,2,1,1772416800000,'waiting','upstream');
INSERT INTO "events" VALUES(3,1,1,1772416800000,'running',NULL);
INSERT INTO "events" VALUES(4,1,1,1772416800000,'failed',NULL);
INSERT INTO "events" VALUES(5,1,2,1772427600000,'waiting',NULL);
INSERT INTO "events" VALUES(6,1,2,1772427600000,'waiting','resources');
INSERT INTO "events" VALUES(7,1,2,1772427600000,'running',NULL);
INSERT INTO "events" VALUES(8,1,2,1772427600000,'success',NULL);
INSERT INTO "events" VALUES(9,2,1,1772427600000,'waiting','resources');
INSERT INTO "events" VALUES(10,2,1,1772427600000,'running',NULL);
INSERT INTO "events" VALUES(11,2,1,1772427600000,'success',NULL);
INSERT INTO "events" VALUES(12,6,1,1772431200000,'frozen',NULL);
INSERT INTO "events" VALUES(13,7,1,1772431200000,'waiting','turn');
INSERT INTO "events" VALUES(14,8,1,1772431200000,'waiting','turn');
INSERT INTO "events" VALUES(15,7,1,1772431200000,'waiting','resources');
INSERT INTO "events" VALUES(16,7,1,1772431200000,'running',NULL);
INSERT INTO "events" VALUES(17,7,1,1772431200000,'success',NULL);
INSERT INTO "events" VALUES(18,8,1,1772431200000,'waiting','resources');
INSERT INTO "events" VALUES(19,8,1,1772431200000,'running',NULL);
INSERT INTO "events" VALUES(20,8,1,1772431200000,'success',NULL);
INSERT INTO "events" VALUES(21,5,1,1772501400000,'waiting','resources');
INSERT INTO "events" VALUES(22,5,1,1772501400000,'running',NULL);
INSERT INTO "events" VALUES(23,5,1,1772501400000,'success',NULL);
INSERT INTO "events" VALUES(24,4,1,1772503200000,'waiting','resources');
INSERT INTO "events" VALUES(25,4,1,1772503200000,'running',NULL);
INSERT INTO "events" VALUES(26,4,1,1772503200000,'success',NULL);
INSERT INTO "events" VALUES(27,9,1,1772589600000,'waiting','upstream');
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
INSERT INTO "facets" VALUES('group','default',1,2);
INSERT INTO "facets" VALUES('group','default',2,1);
INSERT INTO "facets" VALUES('node','get',1,1);
INSERT INTO "facets" VALUES('node','get',1,2);
INSERT INTO "facets" VALUES('node','main',2,1);
INSERT INTO "facets" VALUES('node','put',1,1);
INSERT INTO "facets" VALUES('node','put',1,2);
INSERT INTO "facets" VALUES('type','shell',1,1);
INSERT INTO "facets" VALUES('type','shell',1,2);
INSERT INTO "facets" VALUES('type','shell',2,1);
INSERT INTO "facets" VALUES('upstream','load',2,1);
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
INSERT INTO "instances" VALUES(1,1,1772416800000,739677,1,5,2,0,1772409600000,8,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772427600000,1772427600000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,1,0,1,0,0,0,1,0,0,'{"dt": "20260301"}','{"dt": "20260301"}',NULL);
INSERT INTO "instances" VALUES(2,2,1772416800000,739677,1,5,1,0,1772409600000,9,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772427600000,1772427600000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,'{}',NULL,NULL);
INSERT INTO "instances" VALUES(4,2,1772503200000,739678,1,5,1,0,1772416800000,33,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772503200000,1772503200000,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,'{}',NULL,NULL);
INSERT INTO "instances" VALUES(5,1,1772501400000,739678,2,5,1,0,1772431200000,31,'scheduled','success','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1772501400000,1772501400000,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,'{"dt": "20260302"}',NULL,NULL);
INSERT INTO "instances" VALUES(6,1,1772587800000,739679,2,5,1,0,1772431200000,0,'scheduled','frozen','default',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0,0,0,1,0,0,0,0,0,0,NULL,NULL,NULL);
INSERT INTO "instances" VALUES(7,1,1772071200000,739673,2,5,1,739673,1772431200000,16,'backfill','success','default',NULL,NULL,NULL,'older','ada',NULL,NULL,1772431200000,1772431200000,0,NULL,NULL,1,1,NULL,NULL,NULL,0,0,1,0,0,0,1,1,0,1,0,0,0,0,0,0,'{"dt": "20260225"}',NULL,NULL);
INSERT INTO "instances" VALUES(8,1,1772157600000,739674,2,5,1,739674,1772431200000,18,'backfill','success','default',NULL,NULL,NULL,'older','ada',NULL,NULL,1772431200000,1772431200000,0,NULL,NULL,1,1,NULL,NULL,NULL,0,0,1,0,0,0,1,1,0,1,0,0,0,0,0,0,'{"dt": "20260226"}',NULL,NULL);
INSERT INTO "instances" VALUES(9,2,1772589600000,739679,1,5,1,0,1772503200000,0,'scheduled','waiting','default','upstream',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1,1772587800000,0,0,1,0,0,0,0,1,0,1,0,0,0,0,0,0,NULL,NULL,NULL);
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
INSERT INTO "jobs" VALUES(1,'load','active','default','default','','ada','UTC','load',NULL,'day',2,5,1772409600001,1772587800000,NULL,'[{"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "day": 0, "moment": 0}, {"rhythm": {"cron": "30 1 * * *", "zone": "UTC", "calendar": null}, "day": 739678, "moment": 0}]','[]');
INSERT INTO "jobs" VALUES(2,'report','active','default','default','','ada','Europe/Berlin','report',NULL,'day',1,5,1772409600001,1772589600000,NULL,'[{"rhythm": {"cron": "0 3 * * *", "zone": "Europe/Berlin", "calendar": {"name": "work", "weekdays": [0, 1, 2, 3, 4], "excluded": [], "included": []}}, "day": 0, "moment": 0}]','[]');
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
INSERT INTO "needs" VALUES(2,1,739677,1772416800000,1772416800000,'same_cycle','wait');
INSERT INTO "needs" VALUES(4,1,739678,1772501400000,1772501400000,'same_cycle','wait');
INSERT INTO "needs" VALUES(9,1,739679,1772587800000,1772587800000,'same_cycle','wait');
INSERT INTO "needs" VALUES(2,2,739674,1772157600000,1772157600000,'past','wait');
INSERT INTO "needs" VALUES(4,2,739677,1772416800000,1772416800000,'past','wait');
INSERT INTO "needs" VALUES(9,2,739678,1772503200000,1772503200000,'past','wait');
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
INSERT INTO "nodes" VALUES(1,'get','success',1,0,0,NULL,0,1772416800000,1772416800000,NULL,NULL,'{"rows": "7"}',NULL);
INSERT INTO "nodes" VALUES(1,'put','success',1,0,0,NULL,0,1772427600000,1772427600000,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(2,'main','success',1,0,0,NULL,0,1772427600000,1772427600000,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(4,'main','success',1,0,0,NULL,0,1772503200000,1772503200000,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(5,'get','success',1,0,0,NULL,0,1772501400000,1772501400000,NULL,NULL,'{"rows": "7"}',NULL);
INSERT INTO "nodes" VALUES(5,'put','success',1,0,0,NULL,0,1772501400000,1772501400000,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(7,'get','success',1,0,0,NULL,0,1772431200000,1772431200000,NULL,NULL,'{"rows": "7"}',NULL);
INSERT INTO "nodes" VALUES(7,'put','success',1,0,0,NULL,0,1772431200000,1772431200000,NULL,NULL,NULL,NULL);
INSERT INTO "nodes" VALUES(8,'get','success',1,0,0,NULL,0,1772431200000,1772431200000,NULL,NULL,'{"rows": "7"}',NULL);
INSERT INTO "nodes" VALUES(8,'put','success',1,0,0,NULL,0,1772431200000,1772431200000,NULL,NULL,NULL,NULL);
CREATE TABLE notifications (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	job_id INTEGER NOT NULL, 
	rule JSON NOT NULL, 
	requested_by TEXT NOT NULL
);
INSERT INTO "notifications" VALUES(1,2,'{"name": "", "on": ["slow"], "to": ["hook"], "where": "", "by": null, "after": null, "repeat_times": 0, "repeat_every": 1800000, "quiet": []}','ada');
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
INSERT INTO "planned" VALUES(1,'load-20260309','once','paused','ada',1,1773032400000,'{"job": "load", "period": {"biz": "2026-02-20", "slots": null}, "last": null, "name": null, "params": {}, "downstream": false, "depth": null, "jobs": [], "ignore_upstream": false, "ignore_files": false, "missing": false, "parallel": null, "reverse": false, "force": false, "projects": []}',NULL,NULL,NULL);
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
INSERT INTO "runs" VALUES(1,1,'failed',1,1772416800000,1772416800000,'{"dt": "20260301"}');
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
INSERT INTO "state" VALUES(1,34,3,0,0,'[]','cf54d1b251d44a20b2e1b57d29cc4782',NULL,NULL,NULL,NULL,NULL,NULL);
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
INSERT INTO "tasks" VALUES(1,'recent','ada',1,'{"job": "load", "period": null, "last": 2, "name": null, "params": {}, "downstream": false, "depth": null, "jobs": [], "ignore_upstream": false, "ignore_files": false, "missing": false, "parallel": null, "reverse": false, "force": false, "projects": []}',NULL,NULL,NULL);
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
INSERT INTO "tries" VALUES(1,1,1,1,1772416800000,'get','default','local','boot 1',0,NULL,NULL,NULL,NULL,1772416800000,0);
INSERT INTO "tries" VALUES(2,1,1,1,1772416800000,'put','default','local','boot 1',0,NULL,NULL,NULL,NULL,1772416800000,1);
INSERT INTO "tries" VALUES(3,1,2,1,1772427600000,'put','default','local','boot 1',0,NULL,NULL,NULL,NULL,1772427600000,0);
INSERT INTO "tries" VALUES(4,2,1,1,1772427600000,'main','default','local','boot 1',0,NULL,NULL,NULL,NULL,1772427600000,0);
INSERT INTO "tries" VALUES(5,7,1,1,1772431200000,'get','default','local','boot 1',1,NULL,NULL,NULL,NULL,1772431200000,0);
INSERT INTO "tries" VALUES(6,7,1,1,1772431200000,'put','default','local','boot 1',1,NULL,NULL,NULL,NULL,1772431200000,0);
INSERT INTO "tries" VALUES(7,8,1,1,1772431200000,'get','default','local','boot 1',1,NULL,NULL,NULL,NULL,1772431200000,0);
INSERT INTO "tries" VALUES(8,8,1,1,1772431200000,'put','default','local','boot 1',1,NULL,NULL,NULL,NULL,1772431200000,0);
INSERT INTO "tries" VALUES(9,5,1,1,1772501400000,'get','default','local','boot 1',0,NULL,NULL,NULL,NULL,1772501400000,0);
INSERT INTO "tries" VALUES(10,5,1,1,1772501400000,'put','default','local','boot 1',0,NULL,NULL,NULL,NULL,1772501400000,0);
INSERT INTO "tries" VALUES(11,4,1,1,1772503200000,'main','default','local','boot 1',0,NULL,NULL,NULL,NULL,1772503200000,0);
CREATE TABLE users (
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	public_key TEXT NOT NULL, 
	projects JSON NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "users" VALUES('viewer','viewer','ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA==','["default"]');
CREATE TABLE versions (
	job_id INTEGER NOT NULL, 
	version INTEGER NOT NULL, 
	deploy_id INTEGER NOT NULL, 
	path TEXT NOT NULL, 
	text TEXT NOT NULL, 
	definition JSON NOT NULL, 
	PRIMARY KEY (job_id, version)
);
INSERT INTO "versions" VALUES(1,1,1,'jobs/load.yaml','schedule: "0 2 * * *"
params: {dt: ''${yyyymmdd}''}
nodes: [{name: get, run: ''echo fetched; output rows=7''}, {name: put, run: echo stored, after: get}]
','{"name": "load", "nodes": [{"name": "get", "type": "shell", "config": {"run": "echo fetched; output rows=7"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}, {"name": "put", "type": "shell", "config": {"run": "echo stored"}, "after": ["get"], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 2 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": null, "catchup": "all"}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {"dt": "${yyyymmdd}"}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(2,1,1,'jobs/report.yaml','schedule: {cron: ''0 3 * * *'', calendar: work, timezone: Europe/Berlin, end: 2026-03-04}
depends_on: load
depends_on_past: true
run: echo written
','{"name": "report", "nodes": [{"name": "main", "type": "shell", "config": {"run": "echo written"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "Europe/Berlin", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "0 3 * * *", "zone": "Europe/Berlin", "calendar": {"name": "work", "weekdays": [0, 1, 2, 3, 4], "excluded": [], "included": []}}, "start": null, "end": 1772665199999, "catchup": "all"}, "autostart": true, "depends_on": [{"job": "load", "match": "auto", "offset": 0, "on_failure": "wait"}], "depends_on_past": true, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {}, "env": {}, "secrets": [], "workdir": "."}');
INSERT INTO "versions" VALUES(1,2,2,'jobs/load.yaml','schedule: {cron: ''30 1 * * *'', end: 2026-03-04}
params: {dt: ''${yyyymmdd}''}
nodes: [{name: get, run: ''echo fetched; output rows=7''}, {name: put, run: echo stored, after: get}]
','{"name": "load", "nodes": [{"name": "get", "type": "shell", "config": {"run": "echo fetched; output rows=7"}, "after": [], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}, {"name": "put", "type": "shell", "config": {"run": "echo stored"}, "after": ["get"], "when": null, "shell": "/bin/sh", "retries": 0, "retry_delay": 30000, "timeout": null, "on_failure": "fail", "inputs": [], "outputs": []}], "zone": "UTC", "description": "", "project": "default", "workflow": "default", "owner": "", "tags": [], "runbook": "", "schedule": {"rhythm": {"cron": "30 1 * * *", "zone": "UTC", "calendar": null}, "start": null, "end": 1772668799999, "catchup": "all"}, "autostart": true, "depends_on": [], "depends_on_past": false, "overlap": "queue", "max_active": 5, "priority": 5, "resource_group": "default", "confirm": false, "dry_run": false, "rerun": "always", "wait_for": null, "params": {"dt": "${yyyymmdd}"}, "env": {}, "secrets": [], "workdir": "."}');
CREATE TABLE workers (
	name TEXT NOT NULL, 
	resource_group TEXT NOT NULL, 
	heartbeat_at INTEGER NOT NULL, 
	PRIMARY KEY (name)
);
CREATE UNIQUE INDEX jobs_by_name ON jobs (name);
CREATE INDEX jobs_to_generate ON jobs (generate_at);
CREATE INDEX instances_unsettled ON instances (slot, id) WHERE status != 'success' OR stale = 1;
CREATE UNIQUE INDEX one_scheduled_instance_a_slot ON instances (slot, job_id) WHERE kind = 'scheduled';
CREATE INDEX instances_succeeded ON instances (job_id, slot, started_at, ended_at) WHERE status = 'success' AND dry_run = 0;
CREATE INDEX instances_by_status ON instances (status, slot);
CREATE INDEX instances_by_job ON instances (job_id, slot);
CREATE INDEX instances_queued ON instances (resource_group, expedited, repair, priority DESC, slot) WHERE queued = 1;
CREATE INDEX instances_by_slot ON instances (slot, id);
CREATE INDEX instances_open ON instances (job_id, status, waiting_for, slot) WHERE ended_at IS NULL;
CREATE INDEX instances_by_rank ON instances (batch_id, rank) WHERE batch_id IS NOT NULL;
CREATE INDEX instances_by_parent ON instances (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX instances_by_batch ON instances (batch_id, status, waiting_for, rank) WHERE batch_id IS NOT NULL;
CREATE INDEX instances_by_backfill ON instances (backfill_id, day) WHERE backfill_id IS NOT NULL;
CREATE INDEX instances_to_look_at ON instances (repair, look_at, priority DESC, slot) WHERE look_at IS NOT NULL;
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
CREATE UNIQUE INDEX alerts_raised_once ON alerts (subject, rule, event, channel, repeat);
CREATE INDEX alerts_by_sending ON alerts (sent_at);
CREATE INDEX alerts_due ON alerts (due_at);
CREATE INDEX alerts_by_instance ON alerts (instance_id);
CREATE UNIQUE INDEX remote_tries_by_token ON remote_tries (token);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('deploys',2);
INSERT INTO "sqlite_sequence" VALUES('jobs',2);
INSERT INTO "sqlite_sequence" VALUES('instances',9);
INSERT INTO "sqlite_sequence" VALUES('audit',10);
INSERT INTO "sqlite_sequence" VALUES('events',27);
INSERT INTO "sqlite_sequence" VALUES('tries',11);
INSERT INTO "sqlite_sequence" VALUES('alerts',1);
INSERT INTO "sqlite_sequence" VALUES('batches',1);
INSERT INTO "sqlite_sequence" VALUES('tasks',1);
INSERT INTO "sqlite_sequence" VALUES('planned',1);
INSERT INTO "sqlite_sequence" VALUES('notifications',1);
COMMIT;
