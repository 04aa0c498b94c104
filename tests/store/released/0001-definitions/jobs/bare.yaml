nodes:
  - {name: python, python: "print(1)"}
  - {name: sql, sql: {connection: dw, query: select 1}}
  - {name: http, http: "http://127.0.0.1:1/"}
  - {name: load, sync: {from: {csv: in.csv}, to: {connection: dw, table: t}, mode: append}}
  - {name: dump, sync: {from: {connection: dw, query: select 1}, to: {csv: out.csv}, mode: replace}}
  - {name: subjob, job: child}
  - {name: noop, noop: true}
