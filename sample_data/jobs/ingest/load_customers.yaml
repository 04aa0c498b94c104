description: Copies the customer list into the warehouse
project: shop
workflow: ingest
owner: data-eng
schedule: "0 2 * * *"
nodes:
  - name: copy
    sync:
      from: {csv: incoming/customers.csv}
      to: {connection: dw, table: customers}
      mode: replace
