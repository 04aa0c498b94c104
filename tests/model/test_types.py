"""Mistakes that the type checker must catch, and the records that it goes by."""

from dataclasses import fields

from mypy import api

from batchdeck.model.instances import Instance, InstanceChanges, Run, Watch

MISTAKES = """\
from batchdeck.model.definitions import Job
from batchdeck.model.instances import Instance, InstanceChanges
from batchdeck.model.jobs import JobState

def decide(job: Job, instance: Instance) -> None:
    print(job.overlap == "skpi")
    print(InstanceChanges(seen_deu="yes"))
    print(instance.status == JobState.PAUSED)
"""


def test_mypy_rejects_a_mistyped_word_field_or_enum(tmp_path):
    report, _, _ = api.run(["--config-file=", "--strict", f"--cache-dir={tmp_path}", "-c", MISTAKES])
    assert {line.split(":")[1] for line in report.splitlines() if line.startswith("<string>")} == {
        "6",
        "7",
        "8",
    }


def test_each_writable_field_belongs_to_exactly_one_record():
    names = [field.name for record in (Instance, Run, Watch) for field in fields(record)]
    assert len(names) == len(set(names))
    assert InstanceChanges.__annotations__.keys() <= set(names)
