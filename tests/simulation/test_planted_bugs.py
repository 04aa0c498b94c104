"""Each invariant of the simulation notices a bug that is planted for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from unittest import mock

import pytest

from batchdeck.diagnosis.effects.blocking import Blocking
from batchdeck.diagnosis.forecasts import Outlook
from batchdeck.engine import epochs
from batchdeck.engine.passes import Engine
from batchdeck.engine.reporting import Reporter
from batchdeck.engine.tries import OpenTries
from batchdeck.model.promises import Promise
from batchdeck.model.renames import Renaming
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.freezes import Freeze
from batchdeck.operations.changes.instances import Stop
from batchdeck.operations.changes.reverts import RevertDeploy
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries.remedies import reruns as advised_reruns
from batchdeck.scheduling import for_each, generation, holds, sources, transitions
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.store import file_watches, instances, needs
from support import advice
from support.simulation import deploys, regrets, turns
from support.simulation.features import Feature
from support.simulation.playing import simulate

make_scheduled = generation.make_scheduled
items_of = for_each.items_of
holds_on = holds.holds_on
put_back = instances.put_back
may_count = sources.may_count


def nothing(*_, **__):
    return None


def stop_all_and_ask_why(world):
    """Chance seldom stops both an instance and its upstream, and then asks about the first."""
    stopped = world.ask(Stop(Targets(where="status:waiting")))
    for change in stopped.changes if stopped else ():
        advice.check(world, change.id, comparing=False)


@dataclass
class Bug:
    owner: Any
    name: str
    stand_in: Any
    finding: str
    features: Sequence[Feature] = ()
    often: Any = None  # a turn that leads to it
    seed: int = 0  # one that catches it. A change to the product may move that, so the next ones follow.


BUGS = {
    "a plan does not say what it blocks": Bug(
        Blocking, "spread_from", lambda *_: {}, "it blocks .* did not say"
    ),
    "a plan promises a change that is not made": Bug(Freeze, "carry_out", nothing, "is waiting, not frozen"),
    "a rerun is advised with --force": Bug(
        advised_reruns,
        "reruns_of",
        lambda _tx, _cause, rerun: [advised_reruns.Remedy(replace(rerun, force=True))],
        "needs no --force",
    ),
    "a rerun is advised that its upstream cancels again": Bug(
        advised_reruns, "cancel_reason", nothing, "clears nothing", often=stop_all_and_ask_why
    ),
    "a finished slot wakes no dependant": Bug(
        needs, "wake_dependants", nothing, "waits for nothing|labelled"
    ),
    "an ended run wakes no one in line": Bug(transitions, "wake_next_in_line", nothing, "waits for nothing"),
    "upstream is not checked": Bug(
        StoredFacts, "unmet_upstream", lambda _: [], "started although|not waited for"
    ),
    "adopted tries take no place": Bug(
        OpenTries, "in_use", lambda _: {"default": 0, "side": 0}, "more tries than"
    ),
    "catch-up makes only the newest slot": Bug(
        generation,
        "make_scheduled",
        lambda tx, job, slots: make_scheduled(tx, job, slots[-1:]),
        "lost its slot",
    ),
    "only the engine's memory has the handled files": Bug(
        file_watches, "save", nothing, "fired again", [Feature.TRIGGERS]
    ),
    "a success fires nothing": Bug(sources, "after_move", nothing, "has not fired", [Feature.TRIGGERS]),
    "a subjob is no source": Bug(
        sources,
        "may_count",
        lambda one: may_count(one) and not one.parent_id,
        "jfollower has not fired",
        [Feature.TRIGGERS],
        seed=3,
    ),
    "a list loses its last item": Bug(
        for_each, "items_of", lambda *given: items_of(*given)[:-1], "succeeded without"
    ),
    "a hold lets a run go on": Bug(
        holds,
        "holds_on",
        lambda tx, one: [] if one.run.started_at else holds_on(tx, one),
        "a node under a hold",
        often=turns.hold,
        seed=3,
    ),
    "undo forgets a priority": Bug(
        instances,
        "put_back",
        lambda db, earlier: put_back(db, [replace(one, priority=10) for one in earlier]),
        "undoing .* left",
        often=regrets.regret,
    ),
    "a rename makes a new job": Bug(
        Deploy, "_renaming", lambda *_: Renaming(), "became another", often=deploys.rename
    ),
    "a revert takes back the later deploy": Bug(
        RevertDeploy, "of", lambda context, _: Deploy.rollback(context), "a revert left", often=deploys.revert
    ),
    "a takeover strands no try": Bug(
        epochs,
        "strand_tries",
        nothing,
        "beside its old self|but run|started twice",
        [Feature.FAILOVER],
        seed=2,
    ),
    "an engine ignores its epoch": Bug(Engine, "_check_epoch", nothing, "deposed engine", [Feature.FAILOVER]),
    "the old host reports nothing": Bug(
        Reporter, "_see_out", nothing, "stay open", [Feature.FAILOVER], turns.fail_over
    ),
    "the old host spares an abandoned try": Bug(
        Reporter, "_end_abandoned", nothing, "runs on", [Feature.FAILOVER], turns.fail_over, seed=8
    ),
    "looks wait for a clock that has stepped back": Bug(
        Engine,
        "_follow_clock",
        nothing,
        "the file .* has not fired",
        [Feature.TRIGGERS, Feature.CLOCK],
        turns.step_back,
        seed=4,
    ),
    "every baseline is met": Bug(Outlook, "state", Promise.MET, "a baseline is met", [Feature.BASELINES]),
}


@pytest.mark.parametrize("name", BUGS)
def test_a_planted_bug_is_caught(name):
    bug = BUGS[name]
    with (
        mock.patch.object(bug.owner, bug.name, bug.stand_in),
        mock.patch.dict(turns.ALWAYS, {bug.often: 30} if bug.often else {}),
        pytest.raises(AssertionError, match=bug.finding),
    ):
        for seed in range(bug.seed, bug.seed + 20):
            simulate(seed, days=4, features=bug.features)
