"""Adds up what each customer has bought so far."""

import os
import sqlite3

with sqlite3.connect("warehouse.db", timeout=60) as warehouse:
    changed = warehouse.execute(
        """insert or replace into customer_value
           select customer_id, count(*), round(sum(amount * eur), 2)
           from orders join rates using (currency) where day <= ? group by customer_id""",
        [os.environ["dt"]],
    ).rowcount
print(f"Updated {changed} customers")
