schedule: {cron: '30 1 * * *', end: 2026-03-04}
params: {dt: '${yyyymmdd}'}
nodes: [{name: get, run: 'echo fetched; output rows=7'}, {name: put, run: echo stored, after: get}]
