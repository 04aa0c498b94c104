"""What file triggers keep: each job's watch, the files that it has handled, and those that a deploy found."""

import hashlib
import json
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select, tuple_

from batchdeck.model.arrivals import Handled, Version
from batchdeck.model.records import record
from batchdeck.store.rows import chunks, insert_all, insert_one, select_as
from batchdeck.store.tables import file_watches, found_files, handled_files

_FILES_PER_LINE = 1000  # parsing a line keeps every other thread waiting


@record
class FileWatch:
    job_id: int
    revision: int  # of the commit that last changed its files
    error: str | None  # of the last look
    settling: int  # files
    held_back: int  # settled files, for which the job has no room


class Found(NamedTuple):
    """The files that were there when a trigger began, as one value, since its deploy is one short commit."""

    packed: bytes
    not_before: int | None  # if they could not all be listed: older files do not fire either

    @classmethod
    def of(cls, files: Mapping[str, Version], not_before: int | None) -> "Found":
        lines = [json.dumps(part) for part in chunks(list(files.items()), _FILES_PER_LINE)]
        return cls(zlib.compress("\n".join(lines).encode(), level=1), not_before)

    def files(self) -> list[Handled]:
        lines = zlib.decompress(self.packed).splitlines()
        return [Handled(name, tuple(version)) for line in lines for name, version in json.loads(line)]


def all_watches(db: Connection) -> list[FileWatch]:
    rows = db.execute(select_as(FileWatch, file_watches).order_by(file_watches.c.job_id))
    return [FileWatch(*row) for row in rows]


def find(db: Connection, job_id: int) -> FileWatch | None:
    row = db.execute(select_as(FileWatch, file_watches).where(file_watches.c.job_id == job_id)).first()
    return FileWatch(*row) if row else None


def begin(db: Connection, job_id: int, revision: int, found: Found) -> None:
    db.execute(file_watches.delete().where(file_watches.c.job_id == job_id))
    db.execute(file_watches.insert().values(job_id=job_id, revision=revision, settling=0, held_back=0))
    insert_one(db, found_files, {"job_id": job_id, **found._asdict()})


def pass_over_older(db: Connection, job_id: int, revision: int, moment: int) -> None:
    """Keep the files that arrived before the moment from firing, if the job watches any."""
    if find(db, job_id):
        insert_one(db, found_files, {"job_id": job_id, **Found.of({}, moment)._asdict()})
        update(db, job_id, revision=revision, error=None, settling=0, held_back=0)


def end(db: Connection, job_id: int) -> None:
    """End the watch. Its handled files are left to the clean-up."""
    for table in (file_watches, found_files):
        db.execute(table.delete().where(table.c.job_id == job_id))


def update(db: Connection, job_id: int, **changes: int | str | None) -> None:
    db.execute(file_watches.update().where(file_watches.c.job_id == job_id).values(changes))


def found_by_deploys(db: Connection, job_id: int) -> list[Found]:
    query = select(found_files.c.packed, found_files.c.not_before).where(found_files.c.job_id == job_id)
    return [Found(*row) for row in db.execute(query.order_by(found_files.c.id))]


def replace_found(db: Connection, job_id: int, not_before: int | None) -> None:
    """Drop what deploys found, once it is among the handled files, and keep only this limit."""
    db.execute(found_files.delete().where(found_files.c.job_id == job_id))
    if not_before:
        insert_one(db, found_files, {"job_id": job_id, **Found.of({}, not_before)._asdict()})


def _key(name: str) -> bytes:
    """Return what stands for a name, which may be too long for an index, and need not be valid text."""
    return hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=16).digest()


def handled(db: Connection, job_id: int) -> list[Handled]:
    query = select(handled_files.c.file, handled_files.c.gone_at).where(handled_files.c.job_id == job_id)
    return [Handled(name, tuple(version), gone_at) for (name, *version), gone_at in db.execute(query)]


def find_handled(db: Connection, job_id: int, name: str) -> Handled | None:
    is_it = (handled_files.c.job_id == job_id) & (handled_files.c.key == _key(name))
    row = db.execute(select(handled_files.c.file, handled_files.c.gone_at).where(is_it)).first()
    return Handled(name, tuple(row.file[1:]), row.gone_at) if row else None


def take_over(db: Connection, job_id: int, revision: int, file: Handled) -> None:
    """Mark a file as handled behind the back of the job's watch, which then reads its files again."""
    save(db, job_id, [file])
    update(db, job_id, revision=revision)


def save(db: Connection, job_id: int, files: Sequence[Handled]) -> None:
    forget(db, job_id, [file.name for file in files])
    rows = [
        {"job_id": job_id, "key": _key(name), "file": [name, *version], "gone_at": gone_at}
        for name, version, gone_at in files
    ]
    insert_all(db, handled_files, rows)


def forget(db: Connection, job_id: int, names: Sequence[str]) -> None:
    for part in chunks(names):
        keys = [_key(name) for name in part]
        db.execute(
            handled_files.delete().where(handled_files.c.job_id == job_id, handled_files.c.key.in_(keys))
        )


def unwatched_job_ids(db: Connection) -> list[int]:
    """Return the jobs that have handled files, and no file trigger any more."""
    is_unwatched = handled_files.c.job_id.not_in(select(file_watches.c.job_id))
    return list(db.scalars(select(handled_files.c.job_id).distinct().where(is_unwatched)))


def forget_some(db: Connection, job_id: int, most: int) -> int:
    key = (handled_files.c.job_id, handled_files.c.key)
    some = select(*key).where(handled_files.c.job_id == job_id).limit(most)
    return db.execute(handled_files.delete().where(tuple_(*key).in_(some))).rowcount
