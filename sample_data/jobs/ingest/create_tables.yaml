description: Creates the warehouse's tables. Runs on request.
project: shop
workflow: ingest
owner: data-eng
nodes:
  - name: create
    sql: {connection: dw, file: sql/schema.sql}
