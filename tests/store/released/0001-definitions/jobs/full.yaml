shell: /bin/sh
description: Every key of the first release.
project: sales
workflow: nightly
owner: finance
tags: [a, b]
runbook: Ask finance.
schedule: {cron: "0  2 * * *", timezone: Europe/Berlin, start: 2026-03-01, end: 2036-03-01, catchup: latest, calendar: work}
autostart: false
depends_on: [plain, {job: plain, match: latest, offset: 1, on_failure: cancel}]
depends_on_past: true
overlap: skip
max_active: 2
priority: 7
resource_group: heavy
confirm: true
dry_run: true
rerun: if_failed
wait_for: {path: "in/${yyyymmdd}.csv", every: 1m, timeout: 1h}
params: {dt: "${yyyymmdd}", n: 5}
env: {A: b}
secrets: TOKEN
workdir: jobs
nodes:
  - {name: shell, run: "true", shell: /bin/dash, retries: 1, retry_delay: 5s, timeout: 1m, on_failure: abort, inputs: a, outputs: b}
  - {name: python, after: shell, when: "true", python: {file: a.py, args: ["${dt}", 1], interpreter: python3}}
  - {name: sql, sql: {connection: dw, file: a.sql, commit: each}}
  - {name: http, http: {url: "http://127.0.0.1:1/", method: post, headers: {A: b}, body: {n: 1, l: [x, true, null]}, expect: 201}}
  - name: load
    sync:
      from: {csv: in.csv, delimiter: tab, encoding: cp1252, skip_rows: 1}
      to: {connection: dw, table: t, before: delete from t}
      mode: append
  - name: dump
    sync: {from: {connection: dw, query: select 1}, to: {csv: out.csv, delimiter: ";", encoding: gbk}, mode: replace}
  - {name: subjob, job: child, when: "true", retries: 1, timeout: 1h}
  - {name: noop, noop: true, when: "true", on_failure: ignore}
