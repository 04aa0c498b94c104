"""The line that names the eight views."""

import pytest


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("width", "wanted"),
    [
        (80, " 1Instances 2Triage(5) 3Jobs 4Flows 5Backfills 6Baselines 7Activity 8Timeline"),
        (100, " 1 Instances 2 Triage(5) 3 Jobs 4 Workflows 5 Backfills 6 Baselines 7 Activity 8 Timeline"),
    ],
)
async def test_it_has_whole_words_and_is_the_same_in_every_view(shop, sit_down, width, wanted):
    async with sit_down(shop.context, (width, 24)) as user:
        for key in "1456":
            await user.press(key)
            assert user.screen.splitlines()[1].rstrip() == wanted
