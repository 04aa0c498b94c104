"""The simulation with far more deploys, which also rename, remove and put back jobs."""

import re
from contextlib import closing

import pytest

from batchdeck.operations.changes.deploys import Deploy
from batchdeck.store import jobs
from support.simulation import Simulation, SlicedSimulation
from support.sliced_deploys import deploy_in_slices, dying_after


class ManyDeploys(Simulation):
    def _take_a_turn(self):
        if not self.chance(0.12):
            super()._take_a_turn()
            return
        self.deploy()  # after a rollback, this brings back what the files say
        self.dice.choice([self._edit, self._edit, self._rename, self._remove_for_a_while])()

    def _file(self, name):
        return self.home.root / "jobs" / f"{name}.yaml"

    def _edit(self):
        self.invent(self.dice.choice(self.names))
        self.deploy()
        if self.chance(0.3) and self._can_roll_back():
            self.do(Deploy.rollback(self.context))

    def _can_roll_back(self):
        with self.context.reading() as tx:
            return jobs.deploy(tx.db).previous_id is not None

    def _rename(self):
        position = self.dice.randrange(len(self.names))
        old, new = self.names[position], self.names[position] + "x"
        self.names[position] = new
        self._file(old).rename(self._file(new))
        for file in self.home.job_files():
            file.write_text(re.sub(rf"\b{old}\b", new, file.read_text()))
        changes = self.plan(Deploy.of_files(self.context)).changes
        assert [change.name for change in changes if change.after == "renamed"] == [new]
        self.deploy()

    def _remove_for_a_while(self):
        file = self._file(self.names[-1])  # no job depends on the last one
        text = file.read_text()
        file.unlink()
        self.deploy()
        self.run_for(self.dice.choice(["1s", "20m", "5h"]))
        file.write_text(text)
        self.deploy()


class ManySlicedDeploys(ManyDeploys, SlicedSimulation):
    """A first attempt at a deploy may also die while it stages its rows."""

    def do(self, request):
        if isinstance(request, Deploy) and self.chance(0.3):
            deploy_in_slices(self, request, dying_after(self.dice.choice([1, 2])), size=1)
        return super().do(request)


@pytest.mark.parametrize(
    ("kind", "seed"),
    [*((ManyDeploys, seed) for seed in range(4)), (ManySlicedDeploys, 4), (ManySlicedDeploys, 5)],
)
def test_the_guarantees_hold_and_every_deploy_does_what_its_plan_said(tmp_path, kind, seed):
    with closing(kind(tmp_path, seed)) as world:
        world.play(days=3)
    assert world.executor.started
