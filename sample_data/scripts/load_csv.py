"""Replaces a small table with a CSV file: load_csv.py FILE TABLE."""

import csv
import sqlite3
import sys

name, table = sys.argv[1:]
with open(name, encoding="utf-8-sig", newline="") as file:
    header, *rows = csv.reader(file)
with sqlite3.connect("warehouse.db", timeout=60) as warehouse:
    warehouse.execute(f"delete from {table}")
    warehouse.executemany(f"insert into {table} values ({', '.join('?' * len(header))})", rows)
print(f"Loaded {len(rows)} rows from {name} into {table}")
