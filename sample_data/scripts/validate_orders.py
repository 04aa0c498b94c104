"""Refuses an orders file with a gap in it, before any row reaches the warehouse."""

import csv
import os

with open("incoming/orders.csv", encoding="utf-8-sig", newline="") as file:
    rows = list(csv.DictReader(file))
print(f"Checking {len(rows)} orders for {os.environ['dt']}")
for line, row in enumerate(rows, start=2):
    for column, value in row.items():
        if not value:
            raise ValueError(f"orders.csv line {line}: {column} is empty")
with open(os.environ["BATCHDECK_OUTPUT"], "a") as output:
    print(f"rows={len(rows)}", file=output)
print("All are complete.")
