"""What may happen next, and how often."""

from collections import Counter

from batchdeck.model.times import DAY, HOUR, MINUTE
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.upkeep import CleanUp
from support.simulation import deploys
from support.simulation.features import Feature
from support.simulation.regrets import regret


def take_a_turn(world):
    weights = Counter(ALWAYS)
    for feature in world.features:
        weights.update(_BY_FEATURE.get(feature, {}))
    [turn] = world.dice.choices(list(weights), list(weights.values()))
    turn(world)


def _let_time_pass(world):
    day = world.now // DAY
    world.run_until(world.now + world.dice.choice([MINUTE, 20 * MINUTE, 2 * HOUR, 5 * HOUR]))
    world.check_at_rest()
    world.questions.ask_why()
    if world.now // DAY != day:
        world.do(CleanUp())  # as a real engine does once a day


def _make_one_pass(world):
    world.step()
    world.questions.ask_why()


def _lose_the_engine(world):
    world.restart()
    world.now += world.dice.choice([0, 3 * MINUTE, 3 * HOUR, 30 * HOUR])
    world.count("engine: was down")


def _reboot(world):
    world.executor.reboot()
    world.restart()
    world.count("engine: its host rebooted")


def _change_what_waits_find(world):
    world.files ^= {"flag"}
    if "flag" not in world.files:  # so the two waits of a job often arrive at different times
        world.files ^= {"ready"}


def _outlast_a_timer(world):
    """Lose the engine once a run has a distant timer, and make requests on it when that has run out."""

    def runs_with_timers():
        under_way = [row.instance for row in world.rows("status:running,paused,abnormal", everything=True)]
        return [run for run in under_way if (run.watch.look_at or 0) > world.now + MINUTE]

    world.run_until_there_is(runs_with_timers)
    for run in runs_with_timers():
        world.restart()
        world.now = max(world.now, run.watch.look_at)
        for _ in range(4):
            world.ask(world.operator.request_on(run.id))


def _operate(world):
    world.ask(world.operator.some_request())


def _backfill(world):
    world.ask(StartBackfill(world.operator.some_backfill(world.dice.choice(world.jobs.names))))


def hold(world):
    """Mostly while a run is under way, whose next nodes it must hold too."""
    world.run_until_there_is(world.hosts.running)
    world.ask(world.operator.on_holds())


def step_back(world):
    if world.chance(0.7):
        world.run_until_there_is(world.hosts.running)
    world.clock.step_back()


def fail_over(world):
    world.hosts.fail_over()
    if world.chance(0.25):  # and back, to a host whose tries are still stranded
        world.hosts.fail_over()
    for _ in range(world.dice.randrange(5)):
        world.run_for(world.dice.choice(["1s", "1s", "5m"]))
        world.hosts.check_at_rest()
        world.hosts.meddle()


ALWAYS = {
    _let_time_pass: 40,
    _make_one_pass: 10,
    _lose_the_engine: 4,
    _reboot: 1,
    _change_what_waits_find: 2,
    deploys.edit: 2,
    _outlast_a_timer: 4,
    _operate: 34,
    _backfill: 1,
    hold: 2,
    regret: 4,
}
_BY_FEATURE = {
    Feature.TRIGGERS: {
        lambda world: world.triggers.emit(): 10,
        lambda world: world.triggers.change_files(): 12,
        lambda world: world.ask(world.operator.request_on_an_event()): 7,
    },
    Feature.DEPLOYS: {deploys.some_deploy: 6},
    Feature.FAILOVER: {fail_over: 4, lambda world: world.hosts.meddle(): 6},
    Feature.CLOCK: {step_back: 4},
    Feature.BASELINES: {lambda world: world.questions.check_baselines(): 8},
    Feature.DRY_RUNS: {deploys.switch_dry_run: 4},
}
