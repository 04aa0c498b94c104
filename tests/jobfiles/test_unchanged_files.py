"""A deploy does not parse a file again while nothing that it depends on has changed."""

import pytest

from batchdeck.jobfiles import project
from batchdeck.model.errors import InvalidInput
from batchdeck.operations.changes import validated_files
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.queries.deploys import FileWatch

FILES = {
    "batchdeck.yaml": "timezone: UTC\nresource_groups: {default: {slots: 2}, small: {slots: 1}}",
    "jobs/_defaults.yaml": "owner: ada\nsecrets: [NO_SUCH_SECRET]",
    "jobs/a.yaml": "schedule: 0 2 * * *\nrun: echo",
    "jobs/b.yaml": "schedule: 0 2 * * *\ndepends_on: [a]\nresource_group: small\nrun: echo",
    "jobs/c.yaml": "nodes: [{name: main, python: {file: c.py}}]",
    "c.py": "print(1)",
}
ALL = ["a", "b", "c"]


@pytest.fixture
def home(world):
    for path, text in FILES.items():
        (world.home.root / path).write_text(text)
    world.deploy()
    return world


@pytest.fixture
def parsed(home, monkeypatch):
    names = []
    read = project._read_job_file
    monkeypatch.setattr(
        project, "_read_job_file", lambda sources, file: names.append(file.stem) or read(sources, file)
    )
    return names


def reading(world):
    try:
        return Deploy.of_files(world.context).project
    except InvalidInput as error:
        return str(error)


def test_nothing_is_parsed_if_nothing_has_changed(home, parsed):
    found = reading(home)
    assert parsed == []
    assert found.warnings[0].startswith("jobs/_defaults.yaml:2")


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("jobs/a.yaml", "schedule: 0 3 * * *\nrun: echo", ["a"]),
        ("jobs/a.yaml", "run: echo", ["a"]),
        ("jobs/a.yaml", "schedule: 0 2 * * *\ndepends_on: [b]\nrun: echo", ["a"]),
        ("jobs/a.yaml", "name: z\nschedule: 0 2 * * *\nrun: echo", ALL),
        ("jobs/d.yaml", "name: b\nrun: echo", ["d"]),
        ("c.py", "print(2)", ["c"]),
        ("jobs/_defaults.yaml", "owner: grace", ALL),
        ("batchdeck.yaml", "timezone: UTC", ALL),
        (".batchdeck/validated", "", ALL),
    ],
)
def test_the_result_is_that_of_parsing_every_file(home, parsed, path, text, expected):
    (home.home.root / path).write_text(text)
    quick = reading(home)
    assert sorted(set(parsed)) == expected
    (home.home.state / "validated").unlink()
    assert quick == reading(home)


@pytest.mark.sqlite_only
def test_another_release_parses_every_file(home, parsed, monkeypatch):
    monkeypatch.setattr(validated_files, "_release", lambda: "newer")
    reading(home)
    assert parsed == ALL


@pytest.mark.sqlite_only
def test_a_rollback_does_not_pass_for_what_the_same_text_means_now(home):
    (home.home.root / "jobs/_defaults.yaml").write_text("owner: grace")
    home.deploy()
    home.act(Deploy.rollback(home.context))
    assert {file.job.owner for file in reading(home).jobs.values()} == {"grace"}


@pytest.mark.sqlite_only
@pytest.mark.parametrize("path", ["jobs/a.yaml", "jobs/new.yaml", "c.py", "batchdeck.yaml"])
def test_an_edit_made_while_the_files_are_checked_shows_as_undeployed(home, monkeypatch, path):
    check = project.link_errors

    def edit_meanwhile(*arguments):
        (home.home.root / path).write_text("run: edited")
        return check(*arguments)

    assert not FileWatch(home.context).differ()
    monkeypatch.setattr(project, "link_errors", edit_meanwhile)
    home.do(Deploy.of_files(home.context))
    assert FileWatch(home.context).differ()
