"""The diffs of deploys, their list, and taking one of them back."""

import json
from dataclasses import replace

import pytest

from batchdeck.model.diffs import Excerpt
from batchdeck.model.errors import BatchdeckError, Forbidden, NotFound
from batchdeck.model.people import Role
from batchdeck.model.settings import Address, Settings
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.people import AddUser, User
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.reverts import RevertDeploy
from batchdeck.operations.queries.deploy_history import list_deploys, show_deploy
from batchdeck.operations.queries.deploys import FileWatch
from batchdeck.operations.queries.jobs import show_job
from batchdeck.operations.settings_diffs import settings_diffs
from batchdeck.store import jobs
from support.world import refs

sqlite_only = pytest.mark.sqlite_only


def deploy(world, note=None):
    assert world.do(Deploy.of_files(world.context), note).applied


def revert(world, deploy_id):
    return world.act(RevertDeploy.of(world.context, deploy_id))


def refusal(world, deploy_id):
    done = world.do(RevertDeploy.of(world.context, deploy_id))
    assert not done.applied
    return "\n".join(f"{refused.name}: {refused.reason}" for refused in done.refused)


def text_of(diffs):
    return "\n".join(line.text for line in Excerpt.of(diffs).lines())


def command_of(world, name):
    return show_job(world.context, name).file.job.nodes[0].config["run"]


def remove(world, name):
    (world.home.root / "jobs" / f"{name}.yaml").unlink()


def notes_of_next_deploy(world):
    return "\n".join(world.plan(Deploy.of_files(world.context)).notes)


def test_a_revert_spares_later_deploys_and_its_rerun_takes_the_earlier_code_and_values(world):
    world.daily("load", "params: {rate: good}", "run: echo old")
    world.daily("pay", "rerun: never", "run: echo pay")
    world.daily("other", "run: echo one")
    deploy(world)
    world.run_until("2026-03-02T03:00")
    world.daily("load", "params: {rate: bad}", "run: echo new")
    world.daily("pay", "rerun: never", "run: echo pay twice")
    world.daily("added", "run: echo added")
    deploy(world, "culprit")
    world.daily("other", "run: echo two")
    deploy(world, "innocent")
    world.run_until("2026-03-03T03:00")
    assert [(row.id, row.deploy.note, row.jobs) for row in list_deploys(world.context, 2)] == [
        (3, "innocent", ["other"]),
        (2, "culprit", ["added", "load", "pay"]),
    ]
    assert len(world.rows("deploy:2", everything=True)) == 3  # and none that has yet to run

    done = revert(world, 2)
    assert "-run: echo new\n+params: {rate: good}\n+run: echo old" in text_of(done.diffs)
    assert "jobs/added.yaml (gone)" in text_of(done.diffs)
    assert (command_of(world, "load"), command_of(world, "other")) == ("echo old", "echo two")
    assert list_deploys(world.context, 1)[0].changed == "reverts 2: added, load, pay"
    assert FileWatch(world.context).differ()
    assert "This brings back what ada reverted" in notes_of_next_deploy(world)

    rerun = done.request.rerun(world.context)
    assert rerun.command() == "batchdeck rerun --where 'deploy:2 !job:added'"
    assert [refused.name for refused in world.do(rerun).refused] == ["pay@2026-03-03T02:00"]
    world.settle()
    launch = world.executor.started[-1].launch
    assert (launch.config["run"], launch.params["rate"]) == ("echo old", "good")
    assert [row.job.name for row in world.rows("deploy:2 !job:added")] == ["pay"]
    world.act(Rerun(refs("load@2026-03-02")))
    assert (len(world.rows("deploy:1 job:load")), len(world.rows("deploy:4"))) == (0, 2)


@sqlite_only
def test_deploys_of_one_job_come_off_in_order_and_a_revert_is_a_deploy_like_any_other(world):
    for number in (1, 2, 3):
        world.daily("load", f"run: echo {number}")
        deploy(world, f"try {number}")
    assert refusal(world, 2).startswith(
        'load: it was changed again by deploy 3 (ada, 2026-03-02 00:00, "try 3")'
    )
    revert(world, 3)
    assert refusal(world, 3).startswith("deploy 3: it has been taken back already")
    world.run_until("2026-03-02T03:00")
    rerun = revert(world, 2).request.rerun(world.context)
    assert command_of(world, "load") == "echo 1"
    assert len(world.plan(rerun).changes) == 1  # it ran on the copy that deploy 4 made

    rollback = world.act(Deploy.rollback(world.context))
    assert "brings back what deploy 2 did" in "".join(rollback.notes)
    assert command_of(world, "load") == "echo 2"
    revert(world, 6)
    assert command_of(world, "load") == "echo 1"
    revert(world, 7)
    assert command_of(world, "load") == "echo 2"
    for deploy_id, words in ((1, "is the first"), (0, "no deploy 0"), (10**30, "no deploy 1000")):
        with pytest.raises(BatchdeckError, match=words):
            RevertDeploy.of(world.context, deploy_id)


@sqlite_only
def test_a_revert_undoes_renames_removals_schedules_and_settings(world):
    world.daily("load", "run: echo load")
    world.daily("gone", "run: echo gone")
    world.daily("moved", "run: echo moved")
    world.settings("resource_groups: {default: 4}")
    deploy(world)
    remove(world, "load")
    remove(world, "gone")
    world.daily("load_all", "renamed_from: load", "run: echo load")
    world.daily("moved", "run: echo moved", cron="0 9 * * *")
    world.settings("resource_groups: {default: 1}")
    deploy(world)
    world.settings("resource_groups: {default: 1, heavy: 2}")
    deploy(world)
    world.settle()

    done = revert(world, 2)
    assert "+resource_groups.default: {slots: 4, executor: local}" in text_of(done.diffs)
    assert "jobs/load.yaml (was jobs/load_all.yaml)" in text_of(done.diffs)
    with world.context.reading() as tx:
        assert (tx.group("default").places, tx.group("heavy").places) == (4, 2)
    world.run_until("2026-03-02T03:00")
    assert sorted(world.ran()) == ["gone", "load", "moved"]

    world.daily("moved", "run: echo moved and edited", cron="0 9 * * *")
    returning = "load_all v2, moved v2, the removal of gone, the setting resource_groups.default."
    assert returning in notes_of_next_deploy(world)


NODE = "nodes: [{name: %s, run: work}]"
SQL = "nodes: [{name: main, sql: {connection: db, query: select 1}}]"


@sqlite_only
@pytest.mark.parametrize(
    ("steps", "words"),
    [
        (
            [{}, {"b": ""}, {"a": "depends_on: b"}],
            "a: it needs b, which this would remove or rename; see deploy 3",
        ),
        ([{"a": "depends_on: b", "b": ""}, {"a": ""}, {"b": None}], "needs b, which deploy 3"),
        ([{"a": "depends_on: b", "b": ""}, {"a": ""}, {"b": "depends_on: a"}], "b: it would be in a cycle"),
        (
            [{}, {"a": None, "b": "renamed_from: a"}, {"a": "run: other"}],
            "its old name a went to another job",
        ),
        (
            [{"a": NODE % "x"}, {"a": NODE % "y"}, {"b": "depends_on: a\nrun: echo $OUT_a_y_rows"}],
            "b: it reads OUT_a_y_rows",
        ),
        (
            [{}, {"": "resource_groups: {big: 1}"}, {"a": "resource_group: big"}],
            "needs the resource group big",
        ),
        ([{}, {"": "connections: {db: 'sqlite:///x'}"}, {"a": SQL}], "needs the connection db"),
        ([{}, {"b": ""}, {"": "baselines: [{name: due, jobs: b, by: '07:00'}]"}], "baseline due needs b"),
        ([{}, {"": "export_dir: x"}, {"": "export_dir: y"}], "export_dir was changed again by deploy 3"),
    ],
)
def test_a_revert_that_would_break_what_came_later_is_refused(world, steps, words):
    world.daily("a")
    for step in steps:
        for name, text in step.items():
            if not name:
                world.settings(text)
            elif text is None:
                remove(world, name)
            else:
                world.daily(name, text)
        deploy(world)
    assert words in refusal(world, 2)


@sqlite_only
def test_a_large_revert_is_staged_and_refused_if_someone_deployed_meanwhile(world):
    for command in ("good", "bad"):
        for number in range(6):
            world.daily(f"job{number}", f"run: echo {command}")
        deploy(world)
    world.settle()
    outdated = world.plan(RevertDeploy.of(world.context, 2))
    stages = []
    request = RevertDeploy.of(world.context, 2)
    context = replace(world.context, slice_size=2)
    with context.reading() as tx:
        staged = request.staged_work(tx, outdated.changes)
    while True:
        with context.writing() as tx:
            stages.append(command_of(world, "job0"))
            if staged.stage(tx, 2):
                staged.commit(tx, 100)
                break
    assert len(stages) > 2 and set(stages) == {"echo bad"}
    assert command_of(world, "job5") == "echo good"
    assert len(list_deploys(world.context, 1)[0].jobs) == 6
    with pytest.raises(BatchdeckError, match="deployed meanwhile"):
        world.plan(request)


@sqlite_only
def test_a_plan_has_the_diffs_of_scripts_and_calendars(world):
    script = world.home.root / "load.py"
    world.job(
        "load", "schedule: {cron: '0 2 * * *', calendar: work}", "nodes: [{name: a, python: {file: load.py}}]"
    )
    for number in (1, 2):
        script.write_text(f"print({number})\n")
        world.settings(f"calendars: {{work: {{except: [2026-04-0{number}]}}}}")
        done = world.deploy()
    assert done.to_json()["diffs"][0] == {
        "job": "load",
        "jobs": ["load"],
        "path": "load.py",
        "diff": "@@ -1,1 +1,1 @@\n-print(1)\n+print(2)\n",
        "cut": False,
    }
    assert "+except: 2026-04-02" in text_of(done.diffs)
    assert show_deploy(world.context, 2, None).diffs == Excerpt.of(done.diffs)


def test_a_diff_of_settings_shows_no_credential():
    before = Settings(
        connections={"db": Address("postgresql://ada:hunter2@db/x"), "api": Address("x://db?token=hunter2")},
        channels={"chat": Address("tgram://123456789:hunter2_abcdefg/1234")},
    )
    after = Settings(connections={"db": Address("postgresql://ada:hunter3@db/x")})
    text = text_of(settings_diffs(before, after))
    assert "hunter" not in text
    assert "+connections.db: (the new URL, which holds a credential)" in text


@sqlite_only
def test_a_credential_that_moved_to_a_secret_is_on_record_and_is_said_to_stay_there(world):
    world.daily("load", "run: echo old")
    project = Deploy.of_files(world.context).project
    with_url = replace(project.settings, channels={"pager": Address("json://ada:hunter2@127.0.0.1/")})
    deploy(world)
    with world.context.writing() as tx:  # as 0.1.0 stored it
        jobs.replace_settings(tx.db, 1, with_url)
    world.settings("channels: {pager: {secret: PAGER}}")
    world.daily("load", "run: echo new")
    deploy(world)

    shown = json.dumps(show_deploy(world.context, 2, None).to_json())
    assert "-channels.pager: (the old URL, which holds a credential)" in shown
    assert "+channels.pager: (the URL in the secret PAGER)" in shown and "hunter2" not in shown
    for request in RevertDeploy.of(world.context, 2), Deploy.rollback(world.context):
        assert any("The channel pager stays as it is" in note for note in world.plan(request).notes)
    world.act(Deploy.rollback(world.context))
    deploy(world)
    for deploy_id in 3, 4:
        assert "pager" not in json.dumps(show_deploy(world.context, deploy_id, None).to_json())


def test_someone_limited_to_a_project_sees_only_its_part_of_deploys(world):
    for number, names in enumerate((["shop", "bank"], ["bank"], ["shop", "bank"])):
        for name in names:
            world.job(name, f"project: {name}", f"run: echo {name}{number}")
        world.settings(f"export_dir: bank{number}")
        deploy(world, "about the bank")
    world.do(AddUser(User("kim", Role.ADMIN, ["shop"], "ssh-ed25519 AAAA")))
    kim = world.as_user("kim")
    assert [row.id for row in list_deploys(kim, None)] == [3, 1]
    shown = json.dumps(show_deploy(kim, 3, None).to_json())
    assert "shop2" in shown and "bank" not in shown
    with pytest.raises(NotFound):
        show_deploy(kim, 2, None)
    with pytest.raises(Forbidden):
        RevertDeploy.of(kim, 3)
