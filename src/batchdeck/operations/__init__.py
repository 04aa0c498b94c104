"""What people do and ask. The command line and the dashboard both call these.

`changes` holds the requests, which are planned, shown and then applied (see `request` and `plans`).
`queries` only reads. What acts at once, without a plan, has a module of its own here: `backups`,
`channels`, `exports`, `homes` and `preferences`.
"""
