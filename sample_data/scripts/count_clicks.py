"""Makes up an hour of page views, the same ones each time, and stores them."""

import os
import random
import sqlite3

hour = os.environ["hour"]
dice = random.Random(hour)
rows = [(hour, page, dice.randrange(20, 400)) for page in ("home", "tea", "coffee", "ware", "basket")]
with sqlite3.connect("warehouse.db", timeout=60) as warehouse:
    warehouse.executemany("insert or replace into clicks values (?, ?, ?)", rows)
print(f"{sum(views for *_, views in rows)} views in the hour from {hour}")
