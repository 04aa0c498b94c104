"""Writing job files from a crontab or a DataArts export."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from batchdeck.jobfiles.importers import crontab, dataarts
from batchdeck.jobfiles.importers.result import Imported
from batchdeck.jobfiles.project import names_in_files
from batchdeck.lifecycle.transactions import Tx
from batchdeck.model.people import Role
from batchdeck.operations.context import Context
from batchdeck.operations.plans import Change, Plan, Refusal, Request, flag
from batchdeck.store import jobs


@dataclass(frozen=True)
class Import(Request):
    words: tuple[str, ...]
    imported: Imported

    action = "import"
    role = Role.OWNER
    needs_engine = False

    @classmethod
    def of_crontab(cls, context: Context, file: Path, *, system: bool) -> "Import":
        words = ("crontab", str(file), *flag("--system", system))
        return cls(words, crontab.convert(file, system=system, taken=_taken(context)))

    @classmethod
    def of_dataarts(cls, context: Context, file: Path) -> "Import":
        return cls(("dataarts", str(file)), dataarts.convert(file, taken=_taken(context)))

    def arguments(self) -> list[str]:
        return list(self.words)

    def prepare(self, tx: Tx, plan: Plan) -> None:
        # A job must not be written with someone else's script in the place of its own.
        if clashes := [path for path in self.imported.files if os.path.lexists(tx.home.root / path)]:
            plan.refused += [
                Refusal(path, "it exists, so nothing is imported; move it away") for path in clashes
            ]
            return
        plan.changes += [Change(path, path, None, "written") for path in self.imported.files]
        plan.notes += self.imported.notes
        plan.notes += [f"Step {number}: {step}" for number, step in enumerate(self.imported.steps, 1)]

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        for change in changes:
            file = tx.home.root / change.name
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("x", encoding="utf-8") as out:
                out.write(self.imported.files[change.name])


def _taken(context: Context) -> set[str]:
    context.require(Role.OWNER, "import", "batchdeck import")
    with context.reading() as tx:
        deployed = jobs.values_of_column(tx.db, "name")
    return {*deployed, *names_in_files(context.home), *(file.stem for file in context.home.job_files())}
