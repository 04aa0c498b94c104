"""A comparison in words that the command line and the dashboard share: in full, and as a summary."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from batchdeck.model.diffs import Excerpt, LineKind
from batchdeck.model.records import record
from batchdeck.model.text import count, first_few, one_line
from batchdeck.model.times import format_duration, stamp
from batchdeck.operations.queries.comparisons.code import CalledScript, ScriptState
from batchdeck.operations.queries.comparisons.comparing import Comparison
from batchdeck.operations.queries.comparisons.deploys import DeployBetween
from batchdeck.operations.queries.comparisons.durations import Duration, Took
from batchdeck.operations.queries.comparisons.log_lines import NewLines
from batchdeck.operations.queries.comparisons.values import NOT_RECORDED, ValueChange
from batchdeck.operations.queries.version_diffs import AS_DEPLOYED

_MOST_OF_A_KIND = 2  # in a summary
_MOST_IN_A_SUMMARY = 6
_MOST_ROWS = 20
_LONGEST_IN_A_SUMMARY = 60
_SCRIPT_STATES = {
    ScriptState.EDITED: "was edited, with no deploy",
    ScriptState.GONE: "is gone",
    ScriptState.UNKNOWN: f"was {NOT_RECORDED} for the success",
}


@record
class Section:
    """A part of the full account. Its fields are drawn in this order."""

    title: str
    rows: Sequence[tuple[str, str]] = ()
    commands: Sequence[str] = ()
    excerpt: Excerpt | None = None
    log_lines: Sequence[str] = ()
    remark: str = ""


def opening(comparison: Comparison) -> str:
    """Say what it is compared with."""
    success = comparison.success
    if success is None:
        return f"{comparison.job} has no earlier success to compare with."
    started = stamp(success.record.started_at or success.slot, success.zone)
    if comparison.success_is_later:
        return f"With no earlier success, compared with a later one: {success.name}, started {started}."
    return f"Last success: {success.name}, started {started}."


def sections(comparison: Comparison, most_lines: int | None) -> list[Section]:
    """Return the full account, with about so many lines of diffs. None leaves nothing out."""
    found = []
    if comparison.deploys:
        found.append(_deploys_section(comparison, _MOST_ROWS if most_lines else None))
    if comparison.success:
        found += _own_sections(comparison, most_lines)
    for subjob in comparison.subjobs:
        found.append(Section(f"Subjob {subjob.this.name}", remark=opening(subjob)))
        found += [replace(part, title=f"{subjob.job}: {part.title}") for part in sections(subjob, most_lines)]
    if comparison.subjobs_left_out:
        left_out = count(comparison.subjobs_left_out, "subjob")
        found.append(
            Section("Other subjobs", remark=f"{left_out} not compared: in other projects, or too many.")
        )
    return found


def _own_sections(comparison: Comparison, most_lines: int | None) -> Iterator[Section]:
    most_rows = _MOST_ROWS if most_lines else None
    if comparison.diffs:
        yield Section("Definition", excerpt=Excerpt.of(comparison.diffs, most_lines))
    if comparison.settings_diffs:
        yield Section("Settings", excerpt=Excerpt.of(comparison.settings_diffs, most_lines))
    if comparison.scripts:
        yield _scripts_section(comparison.scripts, most_lines)
    if comparison.trigger:
        trigger = comparison.trigger
        yield Section("Triggered by", [("then", _value(trigger.before)), ("this run", _value(trigger.after))])
    if comparison.params:
        yield _table("Parameters", [_value_row(change) for change in comparison.params], most_rows)
    if comparison.outputs is None:
        yield Section("Upstream outputs", remark=f"They were {NOT_RECORDED} for runs of Batchdeck 0.1.0.")
    elif comparison.outputs:
        striking_first = sorted(comparison.outputs, key=lambda change: not change.is_striking)
        yield _table("Upstream outputs", [_value_row(change) for change in striking_first], most_rows)
    if comparison.file:
        before, after = comparison.file.before, comparison.file.after
        rows = [("then", f"{before.path}: {before.words}"), ("this run", f"{after.path}: {after.words}")]
        yield Section("Awaited file", rows)
    yield from map(_log_section, comparison.logs)
    if comparison.logs_unread:
        yield Section("Other logs", remark=f"Those of {count(comparison.logs_unread, 'node')} were not read.")
    if comparison.is_private:
        yield Section("Logs", remark="Those of a test are for whoever started it, and for admins.")
    if comparison.durations:
        by_gap = sorted(comparison.durations, key=lambda duration: -duration.gap)
        yield _table("Durations", [(duration.node, _times(duration)) for duration in by_gap], most_rows)
    same = _what_is_the_same(comparison)
    if same:
        yield Section("The same", remark=f"{', '.join(same).capitalize()}.")


def _what_is_the_same(comparison: Comparison) -> list[str]:
    same = []
    if not comparison.diffs and not comparison.deploys:
        same.append("the definition")
    if not comparison.params:
        same.append("the parameters (dates aside)")
    has_logs = any(duration.after for duration in comparison.durations) and not comparison.is_private
    if has_logs and not comparison.logs and not comparison.logs_unread and not comparison.subjobs:
        same.append("the log lines (numbers aside)")
    return same


def _table(title: str, rows: Sequence[tuple[str, str]], most: int | None) -> Section:
    shown = rows[:most]
    if len(shown) == len(rows):
        return Section(title, rows)
    return Section(
        title, shown, remark=f"And {len(rows) - len(shown):,} more; `batchdeck diff --full` has all."
    )


def _deploys_section(comparison: Comparison, most: int | None) -> Section:
    rows = []
    for between in comparison.deploys:
        when = stamp(between.deploy.at, comparison.this.zone)
        rows.append((f"deploy {between.deploy.id}", f"{when} {_who_and_why(between)}"))
    commands = [between.revert_command for between in comparison.suspects[:most] if between.revert_command]
    title = "Deploys in between" if comparison.success else "Deploys since it was added"
    return replace(_table(title, rows, most), commands=commands)


def _who_and_why(between: DeployBetween) -> str:
    words = f"by {between.deploy.requested_by}"
    if between.deploy.reverts:
        words += f", reverting deploy {between.deploy.reverts}"
    if between.connections:
        words += f", which changed the connection {first_few(between.connections)}"
    if between.other_settings:
        words += f", which changed the setting {first_few(between.other_settings)}"
    if between.deploy.note:
        words += f': "{one_line(between.deploy.note)}"'
    if between.taken_back_by:
        words += f" (taken back by deploy {between.taken_back_by})"
    return words


def _scripts_section(scripts: Sequence[CalledScript], most_lines: int | None) -> Section:
    rows = [(script.path, _SCRIPT_STATES[script.state]) for script in scripts]
    excerpt = Excerpt.of([script.diff for script in scripts if script.diff], most_lines)
    remark = ""
    if any(script.state == ScriptState.EDITED and not script.diff for script in scripts):
        remark = "Its lines show only in a shell on the host that ran it, and not if it is sourced."
    return Section("Scripts that it calls", rows, excerpt=excerpt, remark=remark)


def _value_row(change: ValueChange) -> tuple[str, str]:
    return change.name, f"{_value(change.before)} -> {_value(change.after)}"


def _value(text: str | None) -> str:
    if text is None:
        return "(none)"
    if not text or text != text.strip() or not text.isprintable():
        return repr(text)  # or the difference would be invisible
    return text


def _times(duration: Duration) -> str:
    return f"{_time(duration.before)} -> {_time(duration.after)}"


def _time(took: Took | None) -> str:
    if took is None:
        return "(not run)"
    if took.is_running:
        return f"{format_duration(took.length)} so far"
    return format_duration(took.length)


def _log_section(new: NewLines) -> Section:
    title = f"New in the log of {new.node}"
    if new.log_is_gone:
        return Section(title, remark="One of the two logs is gone, so they cannot be compared.")
    remarks = []
    if new.left_out:
        remarks.append(f"Left out in the middle: {count(new.left_out, 'more new line')}.")
    if new.is_partial:
        remarks.append("Of a long log, only the start and the end were read.")
    return Section(title, log_lines=new.lines, remark=" ".join(remarks))


@record
class Summary:
    """What most likely matters of a comparison."""

    instance_id: int
    ref: str
    job: str
    since: str  # the name of the success
    lines: Sequence[str]

    @property
    def title(self) -> str:
        return f"Changed since {self.since} worked"

    @property
    def command(self) -> str:
        return f"batchdeck diff {self.ref}"

    def to_json(self) -> dict[str, Any]:
        return {"id": self.instance_id, "job": self.job, "since": self.since, "summary": list(self.lines)}


def summary_of(comparison: Comparison, ref: str, already_shown: Sequence[str]) -> Summary | None:
    """Return the summary, if anything is news. It passes over the log lines that are already shown."""
    if comparison.success is None or comparison.success_is_later:
        return None
    lines = [*_causes(comparison), *_symptoms(comparison, already_shown)]
    if not lines:
        return None
    if len(lines) > _MOST_IN_A_SUMMARY:
        lines[_MOST_IN_A_SUMMARY - 1 :] = [
            f"And {count(len(lines) - _MOST_IN_A_SUMMARY + 1, 'more change')}."
        ]
    return Summary(comparison.this.id, ref, comparison.job, comparison.success.name, lines)


def _causes(comparison: Comparison) -> Iterator[str]:
    """Yield what people changed, and then what the run was given."""
    if comparison.success_is_later:
        return
    yield from _deploys_in_short(comparison)
    yield from _values_in_short("Deployed", _unwritten_values(comparison))
    for script in comparison.scripts:
        if script.state != ScriptState.UNKNOWN:
            yield f"{script.path} {_SCRIPT_STATES[script.state]}."
    for subjob in comparison.subjobs:
        yield from (
            f"Subjob {subjob.job}: {line}" for line in _causes(subjob) if not _is_inherited(line, comparison)
        )
    yield from _values_in_short("Parameter", comparison.params)
    if comparison.file and comparison.file.is_striking:
        before, after = comparison.file.before, comparison.file.after
        yield f"File {after.path}: {before.words} -> {after.words}"
    yield from _values_in_short(
        "Output", [change for change in comparison.outputs or () if change.is_striking]
    )


def _is_inherited(line: str, parent: Comparison) -> bool:
    """Say whether a subjob's line only repeats one on the parameters that its parent passed on."""
    return line in _values_in_short("Parameter", parent.params)


def _deploys_in_short(comparison: Comparison) -> Iterator[str]:
    deploys = comparison.suspects
    for between in deploys[:_MOST_OF_A_KIND]:
        yield f"Deploy {between.deploy.id} {_who_and_why(between)}"
    if len(deploys) > _MOST_OF_A_KIND:
        yield f"And {count(len(deploys) - _MOST_OF_A_KIND, 'earlier deploy')}."


def _unwritten_values(comparison: Comparison) -> list[ValueChange]:
    """Return what changed although no file may show it. It is read from the diff, which is masked."""
    sides: dict[LineKind, dict[str, str]] = {LineKind.REMOVED: {}, LineKind.ADDED: {}}
    lines = [line for diff in comparison.diffs if diff.path == AS_DEPLOYED for line in diff.lines]
    for line in lines:
        if line.kind in sides:
            subject, _, value = line.text[1:].partition(": ")
            sides[line.kind][subject] = value
    old, new = sides.values()
    return [ValueChange(subject, old.get(subject), new.get(subject)) for subject in new | old]


def _values_in_short(noun: str, changes: Sequence[ValueChange]) -> Iterator[str]:
    for change in changes[:_MOST_OF_A_KIND]:
        yield f"{noun} {change.name}: {_short(_value(change.before))} -> {_short(_value(change.after))}"
    others = [change.name for change in changes[_MOST_OF_A_KIND:]]
    if others:
        yield f"Also {first_few(others)}."


def _short(text: str) -> str:
    if len(text) <= _LONGEST_IN_A_SUMMARY:
        return text
    return f"{text[:_LONGEST_IN_A_SUMMARY]}..."


def _symptoms(comparison: Comparison, already_shown: Sequence[str]) -> Iterator[str]:
    striking = [duration for duration in comparison.durations if duration.is_striking]
    if striking:
        worst = max(striking, key=lambda duration: duration.gap)
        yield f"Duration of {worst.node}: {_times(worst)}"
    shown = {line.strip() for line in already_shown}
    for new in comparison.logs:
        unseen = [line.strip() for line in new.lines if line.strip() not in shown]
        if unseen:
            yield f"New in the log of {new.node}: {first_few([_short(line) for line in unseen], 1)}"
            return
