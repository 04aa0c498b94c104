"""Noticing that the files differ from what is deployed."""

from batchdeck.operations.context import Context
from batchdeck.store import jobs


class FileWatch:
    """Says whether the files differ from what is deployed. It reads them only when one was touched."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._touched: object = None
        self._fingerprint = ""

    def differ(self) -> bool:
        with self._context.reading() as tx:
            deployed = jobs.fingerprint(tx.db)
            scripts = {script for _, _, script in jobs.current_facets(tx.db, ["script"])}
        home = self._context.home
        try:
            stats = {file: file.stat() for file in home.source_files(scripts)}
            touched = [(file, stat.st_mtime_ns, stat.st_size) for file, stat in stats.items()]
            if touched != self._touched:
                self._fingerprint = home.fingerprint(scripts)
                self._touched = touched
        except OSError:  # an editor is replacing a file just now
            return True
        return self._fingerprint != deployed
