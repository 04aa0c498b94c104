"""Each incident of the large demo, played by keyboard at 80x24 from the dashboard as it opens."""

import time
from contextlib import asynccontextmanager

import pytest
from tui.shop import serving

from batchdeck.cli.large_demo.script import Conditions, WarehouseScript
from batchdeck.cli.large_demo.story import FEWEST_DAYS, build_large_demo
from batchdeck.engine.acting import Stage
from batchdeck.home.paths import Home
from batchdeck.model.times import HOUR, local
from batchdeck.operations.context import Context
from batchdeck.operations.queries import listing
from batchdeck.operations.queries.holds import list_holds
from batchdeck.operations.queries.listing import Query
from batchdeck.store import tables
from support.homes import clone_home

MOST_KEYS_TO_CAUSE = 3
MOST_KEYS_TO_REPAIR = 7  # with those that led to the cause


class Morning:
    """A copy of the demo whose faults outside Batchdeck are over. Time passes when the test says so."""

    def __init__(self, home, now):
        script = WarehouseScript(Conditions(errors={}), "UTC", local(now, "UTC").date())
        self._stage = Stage(home, script, start=now, last_end=now + 48 * HOUR)
        self.context = Context.open(home, clock=self._stage.now)
        self._at_first = self._states()

    def pass_hours(self, hours):
        self._stage.run_until(self.context.transactions, self._stage.now() + hours * HOUR)

    def rows(self, text):
        return [row for _, row in listing.page(self.context, Query(text), 10_000)]

    def ids(self, text):
        return {row.id for row in self.rows(text)}

    def statuses(self, ids):
        return {row.instance.status for row in self.rows("id:" + ",".join(map(str, ids)))}

    def touched(self):
        """Return the instances whose status or run is not what it was."""
        return {instance_id for instance_id, *_ in self._states() - self._at_first}

    def versions(self):
        with self.context.transactions.read() as tx:
            return {job.name: job.version for job in tx.db.execute(tables.jobs.select())}

    def _states(self):
        return {(row.id, row.instance.status, row.instance.run.number) for row in self.rows("time:-9d..+9d")}


class OnCall:
    """Someone whose keys are counted, but for the text that they type."""

    def __init__(self, user):
        self._user = user
        self.keys = 0

    async def press(self, *keys):
        self.keys += len(keys)
        await self._user.press(*keys)

    async def filter(self, text):
        await self.press("/")
        await self._user.hit(*text)
        await self.press("enter")

    async def sees(self, *texts):
        await self._user.sees(*texts)

    async def knows_cause(self, *texts, after):
        await self.sees(*texts)
        assert self.keys == after <= MOST_KEYS_TO_CAUSE

    def is_done(self, after):
        assert self.keys == after <= MOST_KEYS_TO_REPAIR


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("built") / "large")
    now = time.time_ns() // 1_000_000
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("BATCHDECK_DATABASE", raising=False)
        build_large_demo(home, days=FEWEST_DAYS, now=now)
    return home, now


@pytest.fixture
def morning(built, tmp_path):
    home, now = built
    copy = Morning(Home(clone_home(home.root, tmp_path / "large")), now)
    yield copy
    copy.context.close()


@pytest.fixture
def on_call(morning, sit_down):
    @asynccontextmanager
    async def seated():
        with serving(morning.context):
            async with sit_down(morning.context, size=(80, 24)) as user:
                yield OnCall(user)

    return seated


async def test_a_failure_whose_work_is_done(morning, on_call):
    failed = morning.ids("job:push_items status:failed")
    async with on_call() as person:
        await person.press("2")
        await person.knows_cause("duplicate key: already pushed", after=1)
        await person.press("j", "j", "j", "s", "y")
        person.is_done(after=6)
    assert morning.touched() == failed
    assert morning.statuses(failed) == {"forced_success"}


async def test_the_outage(morning, on_call):
    failed = morning.ids("status:failed error:vault")
    assert len(failed) == 39
    async with on_call() as person:
        await person.press("2", "j")
        await person.knows_cause("39 jobs", "could not connect to vault.internal:8200", after=2)
        await person.press("r", "y")
        person.is_done(after=4)
    assert morning.touched() == failed
    morning.pass_hours(1)
    assert morning.statuses(failed) == {"success"}


async def test_the_bad_deploy_and_its_victims(morning, on_call):
    failed = morning.ids("job:dwd_payments status:failed")
    victims = morning.ids("job:dws_finance_by_brand,dws_finance_by_channel status:waiting time:today")
    versions = morning.versions()
    async with on_call() as person:
        await person.press("2")
        await person.sees("= diff")
        await person.press("=")
        await person.knows_cause('by ines: "Report net amounts"', "sum(net_amount)", "B plans it", after=2)
        await person.press("B", "y")
        await person.sees("Rerun what ran on deploy 2")
        await person.press("y")
        person.is_done(after=5)
    assert morning.touched() == failed
    assert {name for name, _ in morning.versions().items() - versions.items()} == {"dwd_payments"}
    morning.pass_hours(2)
    assert len(victims) == 2 and morning.statuses(failed | victims) == {"success"}


async def test_the_maintenance_window(morning, on_call):
    async with on_call() as person:
        await person.press("3")
        await person.filter("reads:crmdb")
        await person.knows_cause("12 of 307", after=3)
        await person.press("H")
        await person.sees("Matches 12 jobs")
        await person.press("y")
        person.is_done(after=5)
    assert morning.touched() == set()
    assert [row.filter for row in list_holds(morning.context)] == ["reads:crmdb"]
    morning.pass_hours(1)
    held = morning.ids("waiting:hold")
    assert held & morning.ids("job:rt_tickets") and held <= morning.ids("reads:crmdb")
    morning.pass_hours(2)
    assert morning.ids("waiting:hold") == set()
    assert morning.statuses(held & morning.ids("job:rt_tickets")) == {"success"}


async def test_three_corrected_days(morning, on_call):
    corrected = morning.ids("job:ods_orders biz:-4d..-2d")
    computed = morning.ids("downstream-of:ods_orders biz:-4d..-2d")
    assert len(corrected | computed) == 270
    async with on_call() as person:
        await person.filter("ods_orders biz:-4d..-2d")
        await person.press("*", "r", "d")
        await person.sees("270 changes")
        await person.press("y")
        person.is_done(after=6)
    morning.pass_hours(6)
    assert morning.touched() & morning.ids("biz:..-2d") == corrected | computed
    assert morning.statuses(corrected | computed) == {"success"}


async def test_the_wrong_batch_action(morning, on_call):
    stopped = morning.ids("workflow:supply status:canceled")
    assert len(stopped) == 18
    async with on_call() as person:
        await person.press("u")
        await person.knows_cause("clearing my test runs", after=1)
        await person.press("y")
        person.is_done(after=2)
    assert morning.touched() == stopped
    morning.pass_hours(1)
    assert morning.statuses(stopped) == {"success"}


async def test_the_missed_slots(morning, on_call):
    missed = morning.ids("job:events status:canceled")
    victims = morning.ids("job:dwd_events status:waiting time:today")
    async with on_call() as person:
        await person.press("2")
        await person.knows_cause("56 slots of events", "missed", after=1)
        await person.press("j", "j", "r", "y")
        person.is_done(after=5)
    assert morning.touched() == missed
    morning.pass_hours(3)
    assert morning.statuses(missed | victims) == {"success"}
