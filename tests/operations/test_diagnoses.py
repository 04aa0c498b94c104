"""The cheap questions by which a screen at rest learns what the clock has changed."""

from itertools import product

from batchdeck.operations.changes.adjustments import Ack
from batchdeck.operations.queries.diagnoses import Diagnoses
from batchdeck.operations.queries.listing import Query, counts
from support.world import refs


def test_the_roll_call_finds_a_waiting_problem_after_a_write_and_when_an_ack_ends(world):
    world.daily("load", "confirm: true")
    world.deploy()
    diagnoses = Diagnoses(world.context)
    assert not diagnoses.problem_ids()
    world.run_until("2026-03-04T02:30")
    problems = diagnoses.problem_ids()
    assert problems == {incident.cause.id for incident in diagnoses.triage()} != set()
    world.act(Ack(refs(*map(str, problems)), duration="1m"))
    assert not diagnoses.problem_ids()
    world.sleep_until("2026-03-04T02:31:01")
    assert diagnoses.problem_ids() == problems


def test_the_sign_of_the_overview_changes_whenever_its_counts_do(world):
    world.daily("load", "run: sleep 10m")
    world.deploy()
    world.executor.failing = {"load"}
    world.run_until("2026-03-04T03:00")
    world.act(Ack(refs("load@last"), duration="30h"))
    diagnoses = Diagnoses(world.context)
    counts_by_sign = {}
    for day, hour in product((5, 6), range(24)):
        world.sleep_until(f"2026-03-{day:02}T{hour:02}:30")
        found = counts(world.context, Query(overview=True))
        assert counts_by_sign.setdefault(repr(diagnoses.sign_of_overview()), found) == found
    assert 2 < len(counts_by_sign) < 10
