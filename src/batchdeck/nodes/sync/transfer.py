"""Joins a source to a target, and reports on the way."""

import gc
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from batchdeck.nodes.database import Database
from batchdeck.nodes.placeholders import fill_path
from batchdeck.nodes.spec import Spec
from batchdeck.nodes.sync.csv_source import read_csv
from batchdeck.nodes.sync.csv_target import write_csv
from batchdeck.nodes.sync.query_source import read_query, read_query_ahead
from batchdeck.nodes.sync.rows import BATCH_ROWS, Batch, Source
from batchdeck.nodes.sync.table_target import write_table

REPORT_EVERY_SECONDS = 10


class Tally:
    def __init__(self) -> None:
        self.rows = 0

    def count(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        reported = time.monotonic()
        for batch in batches:
            self.rows += len(batch.rows)
            if time.monotonic() - reported >= REPORT_EVERY_SECONDS:
                print(f"{self.rows:,} rows so far")
                reported = time.monotonic()
            yield batch


def run(spec: Spec) -> None:
    gc.set_threshold(10 * BATCH_ROWS)  # or the collector would go through every batch several times
    started, tally = time.monotonic(), Tally()
    to, append = spec.config["to"], spec.config["mode"] == "append"
    target = None if to.get("csv") else Database(to["connection"], spec.home)
    with _open(spec, target) as opened:
        source = replace(opened, batches=tally.count(opened.batches))
        if target:
            name = write_table(source, target, to["table"], to.get("before"), spec.params, append=append)
        else:
            path, name = _file(spec, to)
            write_csv(source, path, name, to.get("delimiter"), to.get("encoding"), append=append)
    rows = f"{tally.rows:,} row{'' if tally.rows == 1 else 's'}"
    print(f"Read {rows} from {source.name} and wrote {rows} to {name} in {time.monotonic() - started:.3f} s.")


def _open(spec: Spec, target: Database | None) -> AbstractContextManager[Source]:
    origin = spec.config["from"]
    if origin.get("csv"):
        path, name = _file(spec, origin)
        return read_csv(path, name, origin.get("delimiter"), origin.get("encoding"), origin.get("skip_rows"))
    database = Database(origin["connection"], spec.home)
    # Within one database, the writer could wait for ever on the reader's locks.
    read = read_query_ahead if target and target.is_same_as(database) else read_query
    return read(database, origin["query"], spec.params)


def _file(spec: Spec, end: dict[str, Any]) -> tuple[Path, str]:
    name = fill_path(end["csv"], spec.params)
    return spec.home / (Path(name).expanduser() if end["csv"].startswith("~/") else name), name
