timezone: UTC

channels: {hook: 'json://127.0.0.1:9/'}
alerts: {name: failures, on: failed, to: hook}
baselines: {name: early, jobs: report, by: '07:00'}
calendars: {work: {weekdays: [mon, tue, wed, thu, fri]}}