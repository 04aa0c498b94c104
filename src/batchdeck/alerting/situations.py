"""The lines of an alert that say why it came, what that blocks and what to do."""

from collections.abc import Sequence

from batchdeck.diagnosis.causes import root_causes
from batchdeck.diagnosis.dangers import Dangers
from batchdeck.diagnosis.headlines import headline
from batchdeck.diagnosis.held import Held
from batchdeck.diagnosis.log_tails import log_tail
from batchdeck.diagnosis.names import name_of
from batchdeck.model.instances import Instance, Status
from batchdeck.model.log_lines import is_table_row
from batchdeck.model.messages import Line, Part
from batchdeck.model.text import count, first_few
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries.remedies import remedies
from batchdeck.store import instances
from batchdeck.store.transactions import Tx

_MOST_RUNBOOKS = 3


def situation_lines(tx: Tx, instance: Instance, summed_up: Sequence[Instance] = ()) -> list[Line]:
    """Return lines on the root causes, what to do about them, and what they and those summed up block."""
    causes = root_causes(tx, instance)[:3]
    lines = []
    for cause in causes[:1]:
        lines += _cause_lines(tx, cause, instance)
    for cause in causes[1:]:
        lines += _as_details(_cause_lines(tx, cause, instance))
    lines += _act_by_lines(tx, [*causes, *summed_up])
    lines += _blocked_lines(tx, [instance, *summed_up])
    return lines + _runbook_lines(tx, [instance, *causes])


def outage_lines(tx: Tx, failing: Sequence[Instance]) -> list[Line]:
    """Return lines on the repair of all, what they block, and one of them as an example."""
    example = failing[0]
    lines = []
    if any(instance.status == Status.FAILED for instance in failing):
        rerun = Rerun(Targets(where=f"signature:{example.signature} status:failed is:problem"))
        lines.append(Line(f"  $ {rerun.command()}", Part.COMMAND))
    lines.append(Line("  $ batchdeck triage"))
    lines += _act_by_lines(tx, failing)
    lines += _blocked_lines(tx, failing)
    lines += _runbook_lines(tx, failing)
    lines += [Line("", Part.DETAIL), Line(f"For example, {name_of(tx, example)}:", Part.DETAIL)]
    return lines + _as_details(_cause_lines(tx, example, example))


def _as_details(lines: Sequence[Line]) -> list[Line]:
    """Return them as the first to be left out of a message that is too long."""
    return [Line(line.text, Part.DETAIL) for line in lines]


def _act_by_lines(tx: Tx, causes: Sequence[Instance]) -> list[Line]:
    unsuccessful = [cause for cause in causes if not cause.successful]
    if not unsuccessful:
        return []
    act_by = Dangers(tx, unsuccessful).act_by(*unsuccessful)
    return [Line(act_by.sentence, Part.ERROR)] if act_by else []


def _blocked_lines(tx: Tx, causes: Sequence[Instance]) -> list[Line]:
    held_ids = list(Held(tx, causes).ids(*(cause.id for cause in causes)))
    if not held_ids:
        return []
    nearest = [name_of(tx, held) for held in instances.by_ids(tx.db, held_ids[:3])]
    names = first_few(nearest, total=len(held_ids))
    return [Line(f"Blocks {count(len(held_ids), 'instance')}: {names}")]


def _runbook_lines(tx: Tx, involved: Sequence[Instance]) -> list[Line]:
    """Return the runbooks that most of the jobs share. If there are several, each names its jobs."""
    jobs_of: dict[str, set[str]] = {}
    for instance in involved:
        runbook = tx.latest_definition(instance).runbook
        if runbook:
            jobs_of.setdefault(runbook, set()).add(tx.job(instance.job_id).name)
    if len(jobs_of) == 1:
        return [Line(f"Runbook: {runbook}") for runbook in jobs_of]
    most_shared_first = sorted(jobs_of, key=lambda runbook: (-len(jobs_of[runbook]), min(jobs_of[runbook])))
    lines = [
        Line(f"Runbook: {runbook} (for {first_few(sorted(jobs_of[runbook]))})")
        for runbook in most_shared_first[:_MOST_RUNBOOKS]
    ]
    left_out = len(jobs_of) - len(lines)
    if left_out:
        lines.append(Line(f"... and {count(left_out, 'more runbook')}, which `batchdeck why` shows"))
    return lines


def _cause_lines(tx: Tx, cause: Instance, instance: Instance) -> list[Line]:
    why = headline(tx, cause)
    in_full = f"{name_of(tx, cause)} is {cause.status}: {why}"
    brief = why if cause.id == instance.id else in_full
    log = [text for text in log_tail(tx, cause, 8) if not is_table_row(text)]  # data stays on the host
    last_line = Part.DETAIL if cause.error else Part.ERROR  # the cause has the error, if one was found
    commands = [remedy.command() for remedy in remedies(tx, cause)[:2]]
    return [
        Line(f"Root cause: {in_full}", Part.CAUSE, brief),
        *(Line(f"  | {text}", Part.DETAIL) for text in log[:-1]),
        *(Line(f"  | {text}", last_line) for text in log[-1:]),
        *(Line(f"  $ {command}", Part.COMMAND) for command in commands[:1]),
        *(Line(f"  $ {command}") for command in commands[1:]),
    ]
