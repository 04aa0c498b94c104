"""What can be checked in the manual without running a job."""

import re
import runpy
from datetime import UTC, datetime

import pytest
import typer
from docs.pages import NAMES, ROOT, Page, command_of, options_of, words_of

from batchdeck.jobfiles.defaults_schema import DefaultsSpec
from batchdeck.jobfiles.job_schema import JobSpec
from batchdeck.jobfiles.node_schema import NodeSpec
from batchdeck.jobfiles.settings_schema import SettingsSpec
from batchdeck.model.expressions import evaluate
from batchdeck.model.times import Period
from batchdeck.operations.queries.jobs import slots_of
from batchdeck.parsing.documents import read_document
from support.world import World

every_page = pytest.mark.parametrize("name", NAMES)


@every_page
def test_relative_links_lead_somewhere(name):
    page = Page(name)
    for link in (link for link in page.links if "://" not in link):
        file, _, anchor = link.partition("#")
        target = page.path.parent / file if file else page.path
        assert target.exists(), link
        assert not anchor or anchor in Page(target).anchors, link


def test_the_readme_links_to_every_page():
    assert set(NAMES) - {link.partition("#")[0] for link in Page("README.md").links} == {"README.md"}


@every_page
def test_command_lines_parse(name):
    page = Page(name)
    lines = (line for block in page.blocks if block.language in ("sh", "console") for line in block.lines)
    for words in filter(None, map(words_of, lines)):
        command, rest = command_of(words)
        try:
            command.make_context("batchdeck", rest)
        except typer.BadParameter as error:
            assert "does not exist" in error.message, words  # the reader's own files are not here
    for words in filter(None, map(words_of, page.spans)):  # in a sentence, arguments may be left out
        command, rest = command_of(words)
        assert {word for word in rest if re.match(r"--?[a-z]", word)} <= options_of(command), words


@every_page
def test_yaml_blocks_are_valid_jobs_or_settings(name, tmp_path):
    for block in (block for block in Page(name).blocks if block.language == "yaml"):
        file = tmp_path / "block.yaml"
        file.write_text(block.text)
        document = read_document(file, name).data
        if re.match(r"# \S*_defaults.yaml", block.text):
            DefaultsSpec.model_validate(document)
        elif document.keys() & {"run", "nodes"}:
            JobSpec.model_validate(document)
        else:
            SettingsSpec.model_validate(document)


@pytest.mark.parametrize(
    ("name", "spec"), [("job-files", JobSpec), ("job-files", NodeSpec), ("settings", SettingsSpec)]
)
def test_the_reference_has_every_key(name, spec):
    named = {span.partition(".")[0] for span in Page(f"docs/reference/{name}.md").spans}
    assert spec.model_fields.keys() <= named


def test_date_expressions_have_the_values_shown():
    slot = datetime(2028, 3, 31, 0, 20, tzinfo=UTC)
    for expression, value, _ in Page("docs/reference/date-expressions.md").table("Expression"):
        assert evaluate(expression, int(slot.timestamp()) * 1000, slot.date(), "UTC") == value


def test_dependencies_need_the_slots_shown(tmp_path):
    rows = Page("docs/reference/scheduling.md").table("This job")
    world = World(tmp_path)
    for number, (own, upstream, match, _, _) in enumerate(rows):
        world.job(f"up{number}", f'schedule: "{upstream}"')
        world.job(f"job{number}", f'schedule: "{own}"', f"depends_on: {{job: up{number}, match: {match}}}")
    world.deploy()
    for number, (*_, slot, needs) in enumerate(rows):
        period = Period(slots=slot.replace("Wed ", "2027-05-12T"))
        (found,) = slots_of(world.context, f"job{number}", period, None)
        times = (datetime.fromisoformat(one["scheduled_at"]) for one in found.to_json()["upstream"])
        assert ", ".join(f"{time:%a %H:%M}" for time in times) == needs
    world.close()


def test_the_command_reference_is_current():
    tool = runpy.run_path(str(ROOT / "docs/tools/commands.py"))
    assert tool["PAGE"].read_text(encoding="utf-8") == tool["render"](), "run `make docs`"
    assert tool["OUTLINE"].read_text(encoding="utf-8") == tool["render_outline"](), "run `make docs`"
