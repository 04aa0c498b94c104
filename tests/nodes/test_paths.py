"""Values that are given at run time, as part of a path."""

import pytest

from batchdeck.model.errors import InvalidInput
from batchdeck.nodes.base.paths import fill_path
from batchdeck.nodes.base.spec import Spec
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.reruns import Rerun
from support.world import refs


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "home"
    (home / "in").mkdir(parents=True)
    (tmp_path / "outside").mkdir()
    (home / "mounted").symlink_to(tmp_path / "outside")
    (home / "in/link.csv").symlink_to(home / "secrets.env")
    (home / "load").write_text("#!/bin/sh")
    (home / "batchdeck.yaml").write_text("database: sqlite:///store.db")
    (home / "store.db-wal").touch()
    return home


def filled(home, template, value, given=("file",)):
    spec = Spec(home, {}, {"file": value}, [], [], None, given=list(given), own_files=["sql/load", "exports"])
    return fill_path(template, spec)


OWN = ["secrets.env", "./batchdeck.yaml", "jobs/new.yaml", ".batchdeck/logs/0/1.log", "store.db-wal"]
OTHERS = ["sql/load", "load", ".git/config", "in/link.csv", "mounted/a.csv", "../a.csv", "/tmp/a.csv"]


@pytest.mark.parametrize(
    ("template", "value"),
    [
        *(("${file}", value) for value in OWN + OTHERS),
        ("${file}", "json.py"),
        ("${file}", "exports/all.csv"),
        ("${file}/a.csv", ""),
        (".${file}/a.csv", "."),
        ("${file}.env", "secrets"),
        ("in/${file}", "link.csv"),
    ],
)
def test_a_given_value_cannot_aim_a_path(home, template, value):
    with pytest.raises(InvalidInput, match="file"):
        filled(home, template, value)


@pytest.mark.parametrize("template", ["${file}", "in/${file}"])
@pytest.mark.parametrize(
    "name", ["secrets.env~", "secrets.env.bak", "tool", "Makefile", "id_sftp", "dw.db-wal", "a.csv.sh"]
)
def test_a_given_value_cannot_choose_the_kind_of_file(home, template, name):
    with pytest.raises(InvalidInput, match=r"no \.csv or \.tsv file"):
        filled(home, template, name)


def test_a_link_is_of_the_kind_that_it_leads_to(home):
    (home / "key.csv").symlink_to(home / "id_sftp")
    with pytest.raises(InvalidInput, match=r"no \.csv or \.tsv file"):
        filled(home, "${file}.csv", "key")


def test_the_job_may_choose_another_kind_of_file(home):
    assert filled(home, "${file}", "REPORT.TSV") == home / "REPORT.TSV"
    assert filled(home, "in/${file}.txt", "2026-03-02") == home / "in/2026-03-02.txt"
    assert filled(home, "in/${file}/orders", "monday") == home / "in/monday/orders"


def test_a_given_value_names_a_file_in_the_folder_that_the_job_chose(home):
    assert filled(home, "${file}", "in/new/a.csv") == home / "in/new/a.csv"
    assert filled(home, "exports/${file}", "a.csv") == home / "exports/a.csv"
    assert filled(home, "mounted/${file}", "a.csv") == home / "mounted/a.csv"
    assert filled(home, f"{home.parent}/outside/${{file}}", "a.csv") == home.parent / "outside/a.csv"
    assert str(filled(home, "${file}", "/data/a.csv", given=())) == "/data/a.csv"


def test_only_what_no_job_file_wrote_counts_as_given(world):
    def given():
        return world.executor.started[-1].launch.given

    world.settings("connections: {dw: 'sqlite:///dw.db'}")
    copy = "{from: {csv: '${dir}/${OUT_a_name}'}, to: {connection: dw, table: t}, mode: append}"
    nodes = f"nodes: [{{name: a, run: output name=n}}, {{name: b, after: a, sync: {copy}}}]"
    world.job("child", "params: {dir: /own}", nodes)
    world.job("parent", "params: {dir: /old}", "nodes: [{name: call, job: child}]")
    world.deploy()
    [first] = world.act(RunJob("parent")).changes
    assert given() == ["OUT_a_name"]
    world.job("parent", "params: {dir: /new}", "nodes: [{name: call, job: child}]")
    world.deploy()
    world.act(Rerun(refs(first.id)))
    assert given() == ["OUT_a_name"]
    world.act(RunJob("parent", {"dir": "/etc"}))
    assert given() == ["OUT_a_name", "dir"]
