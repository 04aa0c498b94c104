"""The values that a node passes on: how it writes them, and the names under which others read them."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from batchdeck.model.definitions import Node
from batchdeck.model.errors import InvalidInput
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import NodeState
from batchdeck.model.parts import is_part
from batchdeck.model.records import record

ANY_KEY = "*"  # which no node can write; its value stands for every key that its node lacks
FILE_SUFFIX = "_FILE"  # of the variable that names the file with a value
LONGEST_VALUE_SHOWN = 2000
_HOW_TO_WRITE = "Write key=value, or for a value of several lines: key<<END, the lines, and END."


def parse_outputs(text: str) -> dict[str, str]:
    """Read what a node wrote to $BATCHDECK_OUTPUT. Whatever could lose part of a value is an error."""
    outputs: dict[str, str] = {}
    lines = enumerate(re.split(r"\r?\n", text), 1)
    for number, line in lines:
        if not line.strip():
            continue
        key, value, end = _entry_in(line, number)
        if end:
            value = _lines_until(end, lines, number)
        if "\0" in value:
            raise _mistake(number, f"{key} holds a NUL character, which no variable can carry.")
        if outputs.setdefault(key, value) != value:
            raise _mistake(number, f"{key} was already given another value. {_HOW_TO_WRITE}")
    return outputs


def _entry_in(line: str, number: int) -> tuple[str, str, str | None]:
    """Return the line's key and value, and the word that ends the value if it has several lines."""
    before_equals, _, _ = line.partition("=")
    opens_lines = "<<" in before_equals
    key, sign, rest = line.partition("<<" if opens_lines else "=")
    key = key.strip()
    if not key or not sign or (opens_lines and len(rest.split()) != 1):
        raise _mistake(number, f'"{line[:80]}" is not key=value. {_HOW_TO_WRITE}')
    if "\0" in key or key.endswith(ANY_KEY):
        raise _mistake(number, f"a key can neither end in {ANY_KEY} nor hold a NUL character. Rename it.")
    if opens_lines:
        return key, "", rest.strip()
    return key, rest, None


def leading_outputs(lines: Iterable[str]) -> dict[str, str]:
    """Return the values of these lines, up to the first that is no sound `key=value`."""
    outputs: dict[str, str] = {}
    with suppress(InvalidInput):
        for line in lines:
            if not line.strip() or "\ufffd" in line:  # which stands for a byte that was not UTF-8
                break
            outputs |= parse_outputs(line.removesuffix("\r"))
    return outputs


def _lines_until(end: str, lines: Iterator[tuple[int, str]], opened_at: int) -> str:
    value_lines: list[str] = []
    for _, line in lines:
        if line == end:
            return "\n".join(value_lines)
        value_lines.append(line)
    raise _mistake(opened_at, f"this value never ends. Close it with a line that holds only {end}.")


def _mistake(line: int, cause: str) -> InvalidInput:
    return InvalidInput(f"$BATCHDECK_OUTPUT line {line}: {cause}")


@record
class Output:
    job: str | None  # None within the same job
    node: str
    key: str
    value: str
    is_implicit: bool = False  # no one wrote it out: it is a query's column, or came back from a subjob

    @cached_property
    def variable(self) -> str:
        return variable_prefix(self.job, self.node) + _for_variable(self.key)

    @property
    def is_fallback(self) -> bool:
        """Say whether its key is `ANY_KEY`, by itself or behind the name of a subjob's node."""
        return self.key.endswith(ANY_KEY)

    @property
    def origin(self) -> str:
        if self.job:
            return f'"{self.key}" of node {self.node} of job {self.job}'
        return f'"{self.key}" of node {self.node}'


def outputs_of(
    states: Iterable[NodeState], job: str | None = None, *, implicit: Collection[str] = ()
) -> Iterator[Output]:
    """Yield what these nodes pass on. The outputs of a part travel within those of its node.

    `implicit` names the nodes whose outputs no one wrote out.
    """
    for state in states:
        if is_part(state.name):
            continue
        for key, value in (state.outputs or {}).items():
            yield Output(job, state.name, key, value, state.name in implicit)


def with_implicit_outputs(nodes: Iterable[Node]) -> set[str]:
    """Return the names of the nodes that pass values on without being told to."""
    return {node.name for node in nodes if node.type in (NodeType.SQL, NodeType.SUBJOB)}


def variable_prefix(*names: str | None) -> str:
    """Return how the variables that carry the outputs of this node, job, or node of a job begin."""
    return "OUT_" + "".join(f"{_for_variable(name)}_" for name in names if name)


def as_variables(outputs: Iterable[Output]) -> dict[str, str]:
    return {output.variable: output.value for output in outputs if not output.is_fallback}


def value_in_brief(value: str) -> str:
    """Return a value for a person to read: whole, or the start of a long one."""
    if len(value) <= LONGEST_VALUE_SHOWN:
        return value
    return f"{value[:200]}… ({len(value):,} characters; `batchdeck show --json` has them all)"


class Inputs:
    """The outputs that reach one node, by the names under which it reads them, the nearest last.

    A job does not ask for its implicit outputs, so their names must not get in its way. One gives way to a
    written output, and two of one name are both withheld.
    """

    def __init__(self, outputs: Iterable[Output] = ()) -> None:
        self.variables: dict[str, str] = {}
        self.nodes: set[str] = set()  # of its own run, whose outputs are in
        self.clash: str | None = None  # says which two would arrive under one name
        self.implicit: set[str] = set()  # among the variables
        self.withheld: dict[str, str] = {}  # each name that two implicit outputs have, with their clash
        self._first_by_variable: dict[str, Output] = {}
        self._fallbacks: dict[str, str] = {}  # by the start of a variable's name
        self._add(outputs)

    def fallbacks_for(self, names: Iterable[str]) -> dict[str, str]:
        """Return a value for each of these names that would come from a for-each node which ran no item."""
        found = {}
        for name in names:
            for prefix, value in self._fallbacks.items():
                if name.startswith(prefix) and name not in self.variables:
                    found[name] = value
        return found

    @property
    def has_fallbacks(self) -> bool:
        return bool(self._fallbacks)

    def clash_for(self, names: Iterable[str]) -> str | None:
        """Say why a node that reads these names might get a wrong value, if it might."""
        if self.clash:
            return self.clash
        return next((self.withheld[name] for name in sorted(names) if name in self.withheld), None)

    def values_for(self, names: Collection[str]) -> dict[str, str]:
        """Return the variables for filling in these names, or raise InvalidInput if one might be wrong."""
        clash = self.clash_for(names)
        if clash:
            raise InvalidInput(clash)
        return self.variables | self.fallbacks_for(names)

    def add_node(self, state: NodeState, implicit: Collection[str] = ()) -> None:
        self.nodes.add(state.name)
        self._add(outputs_of([state], implicit=implicit))

    def _add(self, outputs: Iterable[Output]) -> None:
        for output in outputs:
            if output.is_fallback:
                self._fallbacks[output.variable[: -len(ANY_KEY)]] = output.value
            elif output.is_implicit:
                self._add_implicit(output)
            else:
                self._add_written(output)

    def _add_written(self, output: Output) -> None:
        name = output.variable
        self.variables[name] = output.value
        first = self._first_by_variable.setdefault(name, output)
        if first.is_implicit:
            self._first_by_variable[name] = output
            self.implicit.discard(name)
            self.withheld.pop(name, None)
        elif first is not output and not self.clash:
            self.clash = _describe_clash(first, output)

    def _add_implicit(self, output: Output) -> None:
        name = output.variable
        first = self._first_by_variable.setdefault(name, output)
        if first is output:
            self.variables[name] = output.value
            self.implicit.add(name)
        elif first.is_implicit:
            self.variables.pop(name, None)
            self.implicit.discard(name)
            self.withheld[name] = _describe_clash(first, output)


def _describe_clash(*pair: Output) -> str:
    first, second = sorted(pair, key=lambda output: (output.job is None, output.node))
    return (
        f"The outputs {first.origin} and {second.origin} would both arrive as {first.variable}. "
        "Rename one, so that they differ in an ASCII letter or digit."
    )


def _for_variable(name: str) -> str:
    """Return the name as part of a variable's, where a shell takes only ASCII letters, digits and _."""
    return re.sub("[^A-Za-z0-9]", "_", name)
