schedule: {cron: '0 3 * * *', calendar: work, timezone: Europe/Berlin, end: 2026-03-04}
depends_on: load
depends_on_past: true
run: echo written
