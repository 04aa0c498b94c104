timezone: UTC
connections: {dw: "sqlite:///dw.db"}
resource_groups: {heavy: {slots: 2}}
calendars: {work: {weekdays: [mon, tue], except: [2026-12-25]}}
