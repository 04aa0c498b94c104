# A small shop's nightly warehouse. `batchdeck demo` picks the zone in which it is now just past 03:00.
timezone: UTC
resource_groups:
  default: {slots: 8}
connections:
  dw: sqlite:///warehouse.db
baselines:
  - {name: morning-report, jobs: [revenue_report], by: "07:00", margin: 30m, priority: 8}
