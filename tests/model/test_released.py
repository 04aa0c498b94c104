import pytest

from batchdeck.model.instances import RELEASED_FROM_ALL, RELEASED_FROM_NONE, Released


@pytest.mark.parametrize(
    ("released", "stored", "covered"),
    [
        (RELEASED_FROM_NONE, None, [False, False, False]),
        (RELEASED_FROM_ALL, [], [True, True, True]),
        (RELEASED_FROM_ALL.including([(1, 5)]), [], [True, True, True]),
        (RELEASED_FROM_NONE.including([(1, 5)]), [[1, 5]], [True, False, False]),
        (Released(slots=((1, 5),)).including([(2, 5)]), [[1, 5], [2, 5]], [True, False, True]),
    ],
)
def test_a_release_covers_its_slots_and_keeps_its_stored_form(released, stored, covered):
    assert released.to_json() == stored
    assert Released.from_json(stored) == released
    assert [released.covers(job_id, slot) for job_id, slot in ((1, 5), (1, 6), (2, 5))] == covered
