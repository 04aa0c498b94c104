"""Exporting a row for each node of each matching instance, a page at a time."""

import csv
import itertools
import json
import os
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

from batchdeck.model.errors import InvalidInput
from batchdeck.model.filters import check_filter
from batchdeck.model.people import Role
from batchdeck.model.text import count, non_empty
from batchdeck.model.times import iso_or_none, local
from batchdeck.operations.context import Context
from batchdeck.operations.queries.listing import Query, nodes_by_instance, stream
from batchdeck.operations.request import flag
from batchdeck.store import audit, exports
from batchdeck.store.exports import Export

__all__ = ["Export"]

FORMATS = ("csv", "jsonl")
INSTANCE_COLUMNS = (
    *("id", "job", "kind", "scheduled_at", "biz_date", "status", "waiting_for", "reason", "dry_run", "stale"),
    *("run", "started_at", "ended_at", "project", "workflow", "owner"),
)
COLUMNS = (
    *INSTANCE_COLUMNS,
    "node",
    "node_type",
    "node_status",
    "node_started_at",
    "node_ended_at",
    "tries",
    "exit_code",
)
_PAGE = 500

Progress = Callable[[int], None]  # is told how many instances are done; it may raise to give up


def _records(context: Context, query: Query, progress: Progress | None) -> Iterator[list[Any]]:
    done = 0
    for rows in stream(context, query, _PAGE, explain=False):
        nodes = nodes_by_instance(context, [row.id for row in rows])
        for row in rows:
            fields, zone = row.to_json(), row.job.zone
            shared = [fields[column] for column in INSTANCE_COLUMNS]
            for node in nodes.get(row.id, ()):
                state = node.state
                times = iso_or_none(state.started_at, zone), iso_or_none(state.ended_at, zone)
                yield [
                    *shared,
                    state.name,
                    node.node.type,
                    state.status,
                    *times,
                    state.tries,
                    state.exit_code,
                ]
        done += len(rows)
        if progress:
            progress(done)


def _cell(value: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula."""
    if isinstance(value, str) and (value.lstrip()[:1] in ("=", "+", "-", "@") or value[:1] in ("\t", "\r")):
        return "'" + value
    return str(value).lower() if isinstance(value, bool) else value


def write_export(
    context: Context, query: Query, form: str, out: TextIO, progress: Progress | None = None
) -> int:
    """Returns the number of rows."""
    _check(query, form)
    writer, written = csv.writer(out), 0
    if form == "csv":
        writer.writerow(COLUMNS)
    for record in _records(context, query, progress):
        if form == "csv":
            writer.writerow(map(_cell, record))
        else:
            out.write(json.dumps(dict(zip(COLUMNS, record, strict=True)), ensure_ascii=False) + "\n")
        written += 1
    return written


def export_to_file(
    context: Context,
    query: Query,
    form: str,
    file: Path | None = None,
    progress: Progress | None = None,
    note: str | None = None,
) -> Export:
    """The file appears whole or not at all."""
    context.require(Role.OWNER, "export to a file", "batchdeck export -o FILE")
    _check(query, form)
    target = file.expanduser().absolute() if file else _fresh_name(context, form)
    context.home.check_writable(target)
    is_device = target.exists() and not target.is_file()
    draft = target if is_device else target.with_name(f".{target.name}.{os.getpid()}")
    try:
        # The byte-order mark makes spreadsheets read the file as UTF-8.
        with draft.open("w", encoding="utf-8-sig" if form == "csv" else "utf-8", newline="") as out:
            written = write_export(context, query, form, out, progress)
        if not is_device:
            draft.replace(target)
    finally:
        if not is_device:
            draft.unlink(missing_ok=True)
    return record_export(context, query, form, str(target), written, note)


def is_another_file(context: Context, file: Path) -> bool:
    """Say whether an export to this path would replace anything but an earlier one, as it was written."""
    file = file.expanduser().absolute()
    if not file.is_file() or not file.stat().st_size:
        return False
    modified_at = file.stat().st_mtime_ns // 1_000_000
    earlier = (export for export in past_exports(context) if export.path == str(file))
    return not any(export.at >= modified_at for export in earlier)


def record_export(
    context: Context, query: Query, form: str, path: str, written: int, note: str | None = None
) -> Export:
    with context.writing() as tx:
        export = Export(0, tx.now, tx.actor.name, path, query.filter, form, written)
        exports.add(tx.db, export)
        summary = f"{count(written, 'row')} to {path}"
        audit.add(
            tx.db,
            audit.Entry(
                0, tx.now, tx.actor.name, "export", export_command(query, form), summary, note, False
            ),
        )
    return export


def export_command(query: Query, form: str, file: str | None = None) -> str:
    words = non_empty(query.filter, query.everything and "--all", *flag("-o", file))
    return shlex.join(["batchdeck", "export", *words, "--format", form])


def past_exports(context: Context) -> list[Export]:
    with context.reading() as tx:
        return exports.newest(tx.db, tx.actor.name if tx.actor.projects else None)


def _check(query: Query, form: str) -> None:
    check_filter(query.filter)
    if form not in FORMATS:
        raise InvalidInput("--format is csv or jsonl.")


def _fresh_name(context: Context, form: str) -> Path:
    with context.reading() as tx:
        folder = tx.home.resolve(tx.settings.export_dir)
        stem = f"instances-{local(tx.now, tx.settings.timezone):%Y%m%d-%H%M%S}"
    folder.mkdir(parents=True, exist_ok=True)
    names = (folder / f"{stem}{f'-{number}' if number > 1 else ''}.{form}" for number in itertools.count(1))
    return next(name for name in names if not name.exists())
