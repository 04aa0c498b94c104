"""A few seeds of the simulation, and its command."""

import pytest

from support.simulation import __main__ as command
from support.simulation.features import Feature
from support.simulation.playing import simulate


@pytest.mark.parametrize("seed", range(4))
def test_the_guarantees_hold(seed):
    assert simulate(seed, days=3)["try: started"]


@pytest.mark.parametrize("seed", range(4, 6))
def test_the_guarantees_hold_with_every_feature(seed):
    assert simulate(seed, days=2, features=list(Feature))["try: started"]


def test_the_guarantees_hold_on_postgres(postgres_for_stores):
    database = postgres_for_stores.new_database()
    assert simulate(3, days=2, features=list(Feature), database=database)["try: started"]


def test_a_failing_seed_stops_no_other_and_is_counted(monkeypatch, capsys):
    def fail_on_the_first(seed, days, features, counts):
        counts["try: started"] += 2
        return 1 / seed

    monkeypatch.setattr(command, "simulate", fail_on_the_first)
    assert command.main(["0", "2", "1"]) == 1
    first, second, *rest = capsys.readouterr().out.splitlines()
    assert "FAILED: ZeroDivisionError" in first and second.endswith("passed")
    assert "4  try: started" in "".join(rest) and rest[-1] == "1 of 2 seeds failed 0"
