"""One try of a `sync` node: joins a source to a target."""

import gc
import time
from contextlib import AbstractContextManager

from batchdeck.model.text import count
from batchdeck.nodes.base.spec import Spec
from batchdeck.nodes.database.client import Database
from batchdeck.nodes.sync.config import FromCsv, SyncConfig, ToCsv
from batchdeck.nodes.sync.csv_source import open_csv
from batchdeck.nodes.sync.csv_target import write_csv
from batchdeck.nodes.sync.query_source import open_query, open_query_ahead
from batchdeck.nodes.sync.rows import BATCH_ROWS, Source
from batchdeck.nodes.sync.table_target import TableTarget


def run(spec: Spec) -> None:
    gc.set_threshold(10 * BATCH_ROWS)  # or the collector would go through every batch several times
    started = time.monotonic()
    config = SyncConfig.read(spec)
    if isinstance(config.target, ToCsv):
        target_name = config.target.file.name
        with _open_source(spec, config, target=None) as source:
            tally = write_csv(source, config.target, config)
    else:
        target_name = config.target.table
        database = Database(config.target.connection, spec.home, spec.param_types)
        table = TableTarget(database, config.target, spec.params)
        with _open_source(spec, config, database) as source:
            tally = table.write(source, config)
    if tally.diverted:
        print(f"The triggers or conflict rules of {target_name} took over {count(tally.diverted, 'row')}.")
    read = count(tally.rows, "row")
    written = count(tally.rows - tally.diverted, "row")
    seconds = time.monotonic() - started
    print(f"Read {read} from {source.name} and wrote {written} to {target_name} in {seconds:.3f} s.")


def _open_source(spec: Spec, config: SyncConfig, target: Database | None) -> AbstractContextManager[Source]:
    if isinstance(config.source, FromCsv):
        return open_csv(config.source, config.notation)
    database = Database(config.source.connection, spec.home, spec.param_types)
    if target and target.shares_locks_with(database):  # the writer could wait for ever on the reader
        return open_query_ahead(database, config.source.query, spec.params)
    return open_query(database, config.source.query, spec.params)
