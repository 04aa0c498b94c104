"""Writing job files from a crontab or a DataArts export."""

import os
from collections.abc import Sequence
from pathlib import Path

from batchdeck.home.paths import Home
from batchdeck.home.secrets_file import SECRETS_FILE, add_secrets, read_secrets_file
from batchdeck.jobfiles.defaults import Defaults
from batchdeck.jobfiles.importers import crontab, dataarts
from batchdeck.jobfiles.importers.existing import Existing, read_existing
from batchdeck.jobfiles.importers.result import Imported
from batchdeck.jobfiles.source_files import SourceFiles
from batchdeck.model.errors import InvalidInput
from batchdeck.model.locations import is_url, without_password
from batchdeck.model.people import Role
from batchdeck.model.records import record
from batchdeck.model.text import first_few
from batchdeck.operations.context import Context
from batchdeck.operations.request import Change, Plan, Refusal, Request, flag
from batchdeck.store import jobs
from batchdeck.store.transactions import Tx


@record
class Import(Request[Path]):
    words: tuple[str, ...]  # as they follow `import`
    imported: Imported

    action = "import"
    role = Role.OWNER
    needs_engine = False

    @classmethod
    def of_crontab(cls, context: Context, path: Path, *, system: bool | None) -> "Import":
        """Read a crontab or a folder of them. With `system` None, each file's format is recognised."""
        words = (
            "crontab",
            str(path),
            *flag("--system", system is True),
            *flag("--no-system", system is False),
        )
        return cls(words, crontab.convert(path, _existing(context), system=system))

    @classmethod
    def of_dataarts(
        cls, context: Context, path: Path, *, hosts: Sequence[str], buckets: Sequence[str] = ()
    ) -> "Import":
        """Read an export. Each of `hosts` is like `etl=ann@etl.example.com` or `etl=local`."""
        options = [f"--host={host}" for host in hosts] + [f"--bucket={bucket}" for bucket in buckets]
        imported = dataarts.convert(
            path, _existing(context), hosts=_parse_hosts(hosts), buckets=_parse_buckets(buckets)
        )
        return cls(("dataarts", str(path), *options), imported)

    def arguments(self) -> list[str]:
        return list(self.words)

    def prepare(self, tx: Tx, plan: Plan[Path]) -> None:
        files = self.imported.files
        new = [path for path in files if not _holds(tx.home.root / path, files[path])]
        clashes = [path for path in new if os.path.lexists(tx.home.root / path)]
        if clashes:  # a job must not be written with someone else's script in the place of its own
            reason = "it exists, so nothing is imported; move it away"
            plan.refused += [Refusal(path, reason) for path in clashes]
            return
        flaws = read_secrets_file(tx.home).flaws
        if self.imported.secrets and flaws:
            plan.refused.append(
                Refusal(SECRETS_FILE, f"it is to hold passwords, so mend it first: {flaws[0]}")
            )
            return
        plan.changes += [
            Change(subject=tx.home.root / path, key=path, name=path, after="written") for path in new
        ]
        if self.imported.secrets:
            detail = f"gains {first_few(list(self.imported.secrets), 8)}; keep it out of version control"
            file = tx.home.root / SECRETS_FILE
            plan.changes.append(
                Change(subject=file, key=file, name=SECRETS_FILE, after="written", detail=detail)
            )
        plan.notes += self.imported.notes
        plan.notes += _notes_on_defaults(tx.home, [path for path in new if path.startswith("jobs/")])
        plan.notes += [f"Step {number}: {step}" for number, step in enumerate(self.imported.steps, 1)]

    def carry_out(self, tx: Tx, changes: Sequence[Change[Path]]) -> None:
        for change in changes:
            if change.name == SECRETS_FILE:
                add_secrets(tx.home, self.imported.secrets)
                continue
            file = change.subject
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("x", encoding="utf-8") as out:
                out.write(self.imported.files[change.name])


def _notes_on_defaults(home: Home, paths: Sequence[str]) -> list[str]:
    """Warn that the new jobs may behave otherwise than they did, as they inherit like any other."""
    defaults = Defaults(SourceFiles(home))
    origins = sorted({origin for path in paths for origin in defaults.origins_for(path)})
    if not origins:
        return []
    return [
        f"What the new jobs leave out, they inherit from {first_few(origins)}. "
        "`job show` lists that after the deploy, and `KEY: null` in a job's file resets a value."
    ]


def _holds(file: Path, text: str) -> bool:
    """Say whether the file has exactly this text, as it has after an earlier import."""
    try:
        return file.is_file() and file.read_bytes() == text.encode()
    except OSError:
        return False


def _existing(context: Context) -> Existing:
    context.require(Role.OWNER, "import", "batchdeck import")
    with context.reading() as tx:
        deployed = {job.name: jobs.file_of(tx.db, job.id, job.version).text for job in jobs.matching(tx.db)}
    return read_existing(context.home, deployed)


def _parse_hosts(options: Sequence[str]) -> dict[str, str]:
    hosts: dict[str, str] = {}
    for option in options:
        connection, _, host = option.partition("=")
        if not connection or host.split() != [host]:
            raise InvalidInput(f'--host "{option}" is neither CONNECTION=USER@HOST nor CONNECTION=local.')
        if hosts.setdefault(connection, host) != host:
            raise InvalidInput(f"--host gives {connection} two hosts. Keep one.")
    return hosts


def _parse_buckets(options: Sequence[str]) -> dict[str, str]:
    places: dict[str, str] = {}
    for option in options:
        bucket, _, place = option.partition("=")
        if is_url(place) and without_password(place) != place:  # the audit keeps the command line
            raise InvalidInput(f"--bucket has a password for {bucket}. Leave it out of the command.")
        if not bucket or not place.strip():
            raise InvalidInput(f'--bucket "{option}" is neither BUCKET=FOLDER nor BUCKET=URL.')
        if places.setdefault(bucket, place) != place:
            raise InvalidInput(f"--bucket gives {bucket} two places. Keep one.")
    return places
