"""Finding a home, and where things lie in it."""

import glob
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from batchdeck.model.errors import InvalidInput
from batchdeck.model.records import record
from batchdeck.model.words import Word

SETTINGS_FILE = "batchdeck.yaml"
STATE_FOLDER = ".batchdeck"
ENGINE_LOG = "engine.log"  # in the state folder
_LEAST_FREE_BYTES = 16 << 20
_HOW_TO_GET_ONE = "Make one with `batchdeck init`, try `batchdeck demo`, or name one with --home."
_DEFAULTS_FILES = ("_defaults.yaml", "_defaults.yml")


class FileKind(Word):
    """The kinds of YAML file that people write."""

    JOB = "job"
    DEFAULTS = "defaults"
    SETTINGS = "settings"


@record
class Home:
    root: Path
    scratch: Path | None = None  # a temporary folder that stands in for .batchdeck, with its own store

    @classmethod
    def find(cls, named: str | None = None) -> "Home":
        """Return the home that is named, or else the nearest one at or above the working folder."""
        named = named or os.environ.get("BATCHDECK_HOME")
        if named:
            root = Path(named).expanduser().resolve()
            if not (_is_marked(root) or (root / "jobs").is_dir()):
                raise InvalidInput(f"{root} is not a Batchdeck home. {_HOW_TO_GET_ONE}")
            return cls(root)
        here = Path.cwd()
        for folder in (here, *here.parents):
            if _is_marked(folder):
                return cls(folder)
        if (here / "jobs").is_dir():
            return cls(here)
        raise InvalidInput(f"There is no Batchdeck home here. {_HOW_TO_GET_ONE}")

    @staticmethod
    def named_or_here(named: str | None) -> Path:
        """Return the folder in which a new home is to be made."""
        return Path(named or os.environ.get("BATCHDECK_HOME") or ".").expanduser()

    @property
    def settings_file(self) -> Path:
        return self.root / SETTINGS_FILE

    @cached_property
    def state(self) -> Path:
        return self.scratch or self.root / STATE_FOLDER

    @cached_property
    def logs(self) -> Path:
        return self.state / "logs"

    @property
    def markers(self) -> Path:
        return self.state / "run"

    @property
    def demo_mark(self) -> Path:
        """Return the file whose presence keeps a demo on its own SQLite, whatever the environment says."""
        return self.state / "demo"

    def log_of(self, try_id: int) -> Path:
        return self.logs / f"{try_id // 1000}/{try_id}.log"

    def resolve(self, path: str) -> Path:
        return self.root / os.path.expanduser(path)

    def check_writable(self, file: Path) -> None:
        """Refuse a path that a command cannot write its output to, or that lies among the home's state."""
        if file.is_dir() or not file.parent.is_dir():
            raise InvalidInput(f"{file} cannot be written; name a file in a folder that exists.")
        if self.state in file.resolve().parents:
            raise InvalidInput(f"{file} cannot be written, as {STATE_FOLDER} is Batchdeck's own.")

    def job_files(self) -> list[Path]:
        return [file for file in self._files_under_jobs() if not holds_defaults(file)]

    def has_job_files(self) -> bool:
        return any(not holds_defaults(file) for file in self._yaml_among(self._names_under_jobs("*.*")))

    def defaults_files(self) -> list[Path]:
        return [file for file in self._files_under_jobs("_*.*") if holds_defaults(file)]

    def _files_under_jobs(self, pattern: str = "*.*") -> list[Path]:
        return list(self._yaml_among(sorted(self._names_under_jobs(pattern))))

    def _names_under_jobs(self, pattern: str) -> Iterator[str]:
        """Follow links. Hidden files and folders are editors' and tools' own."""
        return glob.iglob(f"**/{pattern}", root_dir=self.root / "jobs", recursive=True)

    def _yaml_among(self, names: Iterable[str]) -> Iterator[Path]:
        folder = self.root / "jobs"
        files = (folder / name for name in names if name.lower().endswith((".yaml", ".yml")))
        return (file for file in files if not file.is_dir())

    def source_files(self, scripts: Iterable[str]) -> list[Path]:
        """Return all the files that a deploy reads."""
        files = {self.settings_file, *self._files_under_jobs(), *map(self.resolve, scripts)}
        return sorted((file for file in files if file.is_file()), key=lambda file: file.parts)

    def source_folders(self) -> list[Path]:
        """Return the folders in which a new file would be one that a deploy reads."""
        folder = self.root / "jobs"
        return [folder, *(folder / name for name in glob.iglob("**/", root_dir=folder, recursive=True))]

    def fingerprint(self, scripts: Iterable[str]) -> str:
        return self.fingerprint_of({file: file.read_bytes() for file in self.source_files(scripts)})

    def fingerprint_of(self, contents: Mapping[Path, bytes]) -> str:
        digest = hashlib.sha256()
        folders_matter = any(map(holds_defaults, contents))
        for file in sorted(contents, key=lambda file: file.parts):
            name = str(file).removeprefix(str(self.root)) if folders_matter else file.name
            digest.update(os.fsencode(name) + b"\0" + contents[file])
        return digest.hexdigest()

    def prepare(self) -> None:
        if not (self.state / ".gitignore").exists():
            self.state.mkdir(mode=0o700, exist_ok=True)
            self.state.chmod(0o700)
            (self.state / ".gitignore").write_text("*\n")

    def identity(self) -> str | None:
        """Return the id of the store that this home deployed to."""
        file = self.state / "id"
        return file.read_text().strip() if file.exists() else None

    def claim(self, identity: str) -> None:
        """Record the id of the store that this home deploys to."""
        with drafting(self.state / "id") as draft, draft.open("w") as file:
            file.write(identity + "\n")
            file.flush()
            os.fsync(file.fileno())

    def disk_is_full(self) -> bool:
        space = os.statvfs(self.state)
        return space.f_bavail * space.f_frsize < _LEAST_FREE_BYTES


def holds_defaults(file: Path) -> bool:
    return file.name.lower() in _DEFAULTS_FILES


def _is_marked(folder: Path) -> bool:
    return (folder / SETTINGS_FILE).is_file() or (folder / STATE_FOLDER).is_dir()


def shipped(folder: str) -> Path:
    """Return `styles` or `sample_data`: inside the package when installed, else at the checkout's root."""
    package = Path(__file__).resolve().parents[1]
    if (package / folder).is_dir():
        return package / folder
    return package.parents[1] / folder


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces the target if all goes well and is deleted otherwise."""
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
