"""The texts that a job is made of, and how those of two versions differ."""

from dataclasses import replace
from typing import Any

from batchdeck.model.calendars import Calendar
from batchdeck.model.definitions import Job, JobFile
from batchdeck.model.diffs import FileDiff
from batchdeck.model.inheritance import Inherited
from batchdeck.model.locations import with_passwords_masked
from batchdeck.model.records import record
from batchdeck.model.text import non_empty
from batchdeck.nodes.contents import scripts_of

_INHERITED = "(inherited)"  # in place of a path
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


@record
class Source:
    path: str
    text: str
    language: str  # as Pygments names it


def sources_of(file: JobFile) -> list[Source]:
    """Return the job's file, what it inherits and then each of its scripts once, as they were deployed."""
    by_path = {file.path: Source(file.path, file.text, "yaml")}
    if file.inherited:
        lines = [_inherited_line(value, value.place) for value in file.inherited]
        by_path[_INHERITED] = Source(_INHERITED, "\n".join(lines), "yaml")
    for script in scripts_of(file.job):
        by_path[script.path] = Source(script.path, script.text, script.language)
    return list(by_path.values())


def as_shown(file: JobFile) -> JobFile:
    """Return the file with stars for the passwords in its URLs, to be read and never to be run."""
    return replace(
        file,
        job=Job.from_json(_masked(file.job.to_json())),
        text=with_passwords_masked(file.text),
        inherited=tuple(replace(one, value=with_passwords_masked(one.value)) for one in file.inherited),
    )


def _masked(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _masked(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_masked, data))
    if type(data) is str:
        return with_passwords_masked(data)
    return data


def _inherited_line(value: Inherited, origin: str) -> str:
    return f"{value.key}: {value.value}  # {'; '.join(non_empty(origin, value.remark))}"


def source_diffs(name: str, before: JobFile | None, after: JobFile | None) -> list[FileDiff]:
    """Return a diff for each text of the named job that differs. None is a job that is new, or gone."""
    old, new = _texts_of(before), _texts_of(after)
    diffs = []
    if before and after and before.path != after.path:
        diffs.append(FileDiff(name, after.path, old.pop(before.path), new.pop(after.path), before.path))
    job_files = {file.path for file in (before, after) if file}
    for path in new | old:
        if old.get(path) == new.get(path):
            continue
        diff = FileDiff(name, path, old.get(path), new.get(path))
        if path not in job_files and (path not in old or path not in new):
            diff = replace(diff, shared_by=(name,))  # other jobs may have had the script, or keep it
        diffs.append(diff)
    diffs += _inherited_diffs(name, before, after)
    if before and after:
        diffs += _calendar_diffs(name, _calendar_of(before.job), _calendar_of(after.job))
    return diffs


def _texts_of(file: JobFile | None) -> dict[str, str]:
    if file is None:
        return {}
    return {source.path: source.text for source in sources_of(file) if source.path != _INHERITED}


def _inherited_diffs(name: str, before: JobFile | None, after: JobFile | None) -> list[FileDiff]:
    """Show only the values that differ, so that jobs which inherit different things share one diff."""
    old, new = _inherited_lines(before), _inherited_lines(after)
    if old == new:
        return []
    removed = "\n".join(line for line in old if line not in new) if before else None
    added = "\n".join(line for line in new if line not in old) if after else None
    return [FileDiff(name, _INHERITED, removed, added, shared_by=(name,))]


def _inherited_lines(file: JobFile | None) -> list[str]:
    """Return what the job inherits without line numbers, which any edit of the defaults would shift."""
    if file is None:
        return []
    by_key = sorted(file.inherited, key=lambda value: value.key)
    return [_inherited_line(value, value.path) for value in by_key]


def _calendar_of(job: Job) -> Calendar | None:
    return job.schedule.rhythm.calendar if job.schedule else None


def _calendar_diffs(name: str, before: Calendar | None, after: Calendar | None) -> list[FileDiff]:
    """A calendar is written in the settings, but stored with each job that uses it."""
    if not before or not after or _calendar_text(before) == _calendar_text(after):
        return []
    diff = FileDiff(name, f"(calendar {after.name})", _calendar_text(before), _calendar_text(after))
    if before.name != after.name:
        diff = replace(diff, old_path=f"calendar {before.name}", shared_by=(name,))
    return [diff]


def _calendar_text(calendar: Calendar) -> str:
    lines = [f"weekdays: {', '.join(_WEEKDAYS[day] for day in calendar.weekdays)}"]
    lines += [f"except: {day}" for day in calendar.excluded]
    lines += [f"also: {day}" for day in calendar.included]
    return "\n".join(lines)
