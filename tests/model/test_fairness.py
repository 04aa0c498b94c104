import pytest

from batchdeck.model.fairness import GroupLoad, QueueHeads, next_to_start, room_for

EXPEDITED, EXPEDITED_REPAIR, LIVE, REPAIR = 1, 2, 3, 4
BOTH = QueueHeads(live=LIVE, repair=REPAIR)
LAST_PLACE = GroupLoad(places=2, free=1, repair_is_running=False)
EMPTY_GROUP = GroupLoad(places=4, free=4, repair_is_running=False)


def test_live_work_goes_before_repairs():
    assert next_to_start(BOTH, GroupLoad(places=4, free=2, repair_is_running=False)) == LIVE


def test_the_last_place_goes_to_a_repair_unless_one_runs():
    assert next_to_start(BOTH, LAST_PLACE) == REPAIR
    assert next_to_start(BOTH, LAST_PLACE._replace(repair_is_running=True)) == LIVE


def test_a_group_of_one_keeps_nothing_for_repairs():
    assert next_to_start(BOTH, GroupLoad(places=1, free=1, repair_is_running=False)) == LIVE


def test_no_place_stays_free_while_anything_is_queued():
    assert next_to_start(QueueHeads(live=LIVE), LAST_PLACE) == LIVE
    assert next_to_start(QueueHeads(repair=REPAIR), EMPTY_GROUP) == REPAIR
    assert next_to_start(QueueHeads(), EMPTY_GROUP) is None


@pytest.mark.parametrize("load", [LAST_PLACE, EMPTY_GROUP])
def test_expedited_instances_go_before_all(load):
    assert next_to_start(QueueHeads(EXPEDITED, EXPEDITED_REPAIR, LIVE, REPAIR), load) == EXPEDITED
    assert next_to_start(QueueHeads(None, EXPEDITED_REPAIR, LIVE, REPAIR), load) == EXPEDITED_REPAIR


def test_a_wide_instance_leaves_a_place_only_for_a_repair_that_is_owed_one():
    assert room_for(LIVE, BOTH, EMPTY_GROUP) == 3
    assert room_for(LIVE, QueueHeads(live=LIVE), EMPTY_GROUP) == 4
    assert room_for(LIVE, BOTH, GroupLoad(places=4, free=3, repair_is_running=True)) == 3
    assert room_for(REPAIR, QueueHeads(repair=REPAIR), EMPTY_GROUP) == 4


def test_an_expedited_instance_takes_even_the_place_of_the_repairs():
    assert room_for(EXPEDITED, QueueHeads(expedited=EXPEDITED, repair=REPAIR), LAST_PLACE) == 1
