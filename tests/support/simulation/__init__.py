"""A seeded simulation: random jobs, faults and operators against the real engine, operations and store.

`python -m support.simulation FIRST_SEED SEEDS DAYS`, run in tests/, plays many.
Start reading at `playing.py`.
"""
