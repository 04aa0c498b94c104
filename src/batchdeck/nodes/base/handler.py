"""What Batchdeck asks of a type of node.

The engine and plain commands import every type's own module, so that module must be quick to import.
Whatever needs pydantic, sqlglot, SQLAlchemy or httpx is imported inside the method that uses it.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from batchdeck.model.records import record
from batchdeck.nodes.base.spec import Spec

if TYPE_CHECKING:
    from batchdeck.model.definitions import Node
    from batchdeck.model.part_reports import PartReport
    from batchdeck.model.references import Reference
    from batchdeck.nodes.base.subject import Subject
    from batchdeck.parsing.problems import Problem

Config = Mapping[str, Any]  # a node's own keys, as a version stores them in JSON
Check = Callable[["Subject", "Node"], Iterable["Problem"]]

# The command of a type that needs no process, which still gets one for its `when`.
DO_NOTHING = ("/bin/sh", "-c", ":")


@record
class Schema:
    """What may follow a type's key in a job file."""

    annotation: Any  # for pydantic: a kind of value from `parsing.fields`, or a `Section`
    description: str  # which editors show
    default: bool | None = None  # False for a flag


@record
class Checks:
    """What a deploy looks for in a node, beyond its schema."""

    errors: Check | None = None  # these stop the deploy
    warnings: Check | None = None


@record
class Script:
    """A file in the home whose text is stored with the job's version."""

    path: str
    text: str
    language: str  # as Pygments names it


class Dataset(NamedTuple):
    name: str
    connection: str | None = None  # None for a file


class Datasets(NamedTuple):
    """The tables and files that a node uses."""

    sources: frozenset[Dataset] = frozenset()
    targets: frozenset[Dataset] = frozenset()

    @property
    def reads(self) -> set[str]:
        return {source.name for source in self.sources}

    @property
    def writes(self) -> set[str]:
        return {target.name for target in self.targets}


@record
class OutputRead:
    """A place where a node reads an `OUT_` variable."""

    reference: "Reference"
    keys: list[str]  # lead from the node to the text, in the job file
    line: int  # within that text; 0 stands for the line of the key
    is_assigned: bool = False  # the same text also gives the variable a value


class NodeHandler(ABC):
    """All that is particular to one type of node. The type's module holds an instance, named HANDLER."""

    key: ClassVar[str]  # gives a node this type in a job file
    fills_in_secrets: ClassVar[bool] = False  # `${name}` may name a secret, and not only a parameter
    # The keys of its section that are stored only if set. Older versions lack them, and still compare equal.
    optional_keys: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def schema(self) -> Schema:
        """Return what may follow the key."""

    def config(self, value: Any) -> dict[str, Any]:
        """Return what to store of the validated value: a section's keys, or a bare value under the key."""
        from batchdeck.parsing.fields import Section

        if isinstance(value, Section):
            unset = {key for key in self.optional_keys if not getattr(value, key)}
            return value.model_dump(by_alias=True, exclude=unset)
        return {self.key: value}

    @abstractmethod
    def command(self, spec: Spec, scratch: Path) -> list[str]:
        """Return the command of one try. What is too long for an argument may be written to `scratch`."""

    def shell_scripts(self, config: Config) -> dict[str, str]:
        """Return the texts that the node's shell runs, by their keys in the job file."""
        return {}

    def templates(self, config: Config) -> list[str]:
        """Return the texts in which `${name}` is filled in."""
        return []

    def paths(self, config: Config) -> list[str]:
        """Return the templates that name a file. A try fills each in with `fill_path`."""
        return []

    def outputs_read(self, config: Config) -> Iterable[OutputRead]:
        """Return where the node reads outputs, other than in its shell scripts and templates."""
        return ()

    def connections(self, config: Config) -> list[str]:
        """Return the names of the connections whose URLs a try is given."""
        return []

    def datasets(self, config: Config) -> Datasets:
        """Return what the node can be seen to read and write."""
        return Datasets()

    def expected_parts(self, config: Config, home: Path) -> list["PartReport"]:
        """Return the parts that a try should report, as far as files tell without running anything."""
        return []

    def script(self, config: Config) -> Script | None:
        """Return the file that the node's code came from, if it is not written in the job file."""
        return None

    def checks(self) -> Checks:
        """Return the type's own checks. Its shell scripts and templates are checked in any case."""
        return Checks()


class ProgramHandler(NodeHandler):
    """A type whose work is done by Batchdeck's own code, in a process of its own."""

    @abstractmethod
    def run(self, spec: Spec) -> None:
        """Do the work of one try. What it prints is the log, and a BatchdeckError fails the try."""

    def command(self, spec: Spec, scratch: Path) -> list[str]:
        spec.write(scratch)
        return [sys.executable, "-P", "-m", "batchdeck.nodes", spec.type, str(scratch)]

    def templates(self, config: Config) -> list[str]:
        return list(_texts_in(config))


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield key
            yield from _texts_in(item)
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from _texts_in(item)
