"""From a node's keys to dbt's command line. A parameter's value never becomes a flag or Jinja."""

import json
import os
import re
import shutil
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, Self

from batchdeck.model.errors import InvalidInput
from batchdeck.model.params import ParamType
from batchdeck.model.placeholders import PLACEHOLDER, fill, names_in, value_of
from batchdeck.model.records import record
from batchdeck.nodes.base.paths import fill_path
from batchdeck.nodes.base.spec import Spec

PROJECT_FILE = "dbt_project.yml"
JINJA = re.compile(r"\{[{%#]")
# The types of resource that each command runs.
COMMANDS = {
    "build": ("model", "seed", "snapshot", "test", "unit_test", "function", "exposure", "saved_query"),
    "run": ("model",),
    "test": ("test", "unit_test"),
    "seed": ("seed",),
    "snapshot": ("snapshot",),
}

# Flags beat both the environment and the project's own. Only at debug level does dbt say how a node
# ended, and why, at the time that it ends.
_READABLE = ("--log-format=json", "--log-level=debug", "--no-quiet", "--no-use-colors", "--write-json")
_LITERAL_TYPES = (ParamType.INT, ParamType.NUMBER, ParamType.BOOL)
_UNSAFE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_LONGEST_ARGUMENT = 130_000  # Linux takes 128 KB


@record
class Invocation:
    """The node's keys, filled in."""

    program: str
    project: Path
    command: str
    select: list[str]
    exclude: list[str]
    vars: str = "{}"  # as JSON
    target: str | None = None

    @classmethod
    def of(cls, spec: Spec) -> Self:
        config = spec.config
        command = fill(config["command"], spec.params)
        check_command(command)
        select = _selection(config["select"], spec.params)
        if config["select"] and not select:
            raise InvalidInput(f"select: {' '.join(config['select'])} is empty, so it matches nothing.")
        target = None
        if config["target"]:
            target = _without_jinja(config["target"], spec.params)
            if not target.strip():
                raise InvalidInput(f"target: {config['target']} is empty; give it a value.")
        variables = _as_json(config["vars"], spec)
        if len(os.fsencode(variables)) > _LONGEST_ARGUMENT:
            raise InvalidInput("vars are over 128 KB, which is more than a program can be given.")
        exclude = _selection(config["exclude"], spec.params)
        return cls(_program(spec), _project(spec), command, select, exclude, variables, target)

    def command_line(self, artifacts: Path, words: list[str]) -> list[str]:
        """`words` are a command of dbt, and its selection."""
        # Each value is joined to its flag, so that dbt cannot take it for another.
        words = [self.program, *words, *_READABLE]
        words += [f"--project-dir={self.project}", f"--target-path={artifacts}"]
        # Or dbt.log would follow the flags above.
        file_format = setting("LOG_FORMAT_FILE") or setting("LOG_FORMAT") or "debug"
        words.append(f"--log-format-file={file_format}")
        if self.vars != "{}":
            words.append(f"--vars={self.vars}")
        if self.target:
            words.append(f"--target={self.target}")
        return words


def setting(name: str) -> str | None:
    """Return what the environment says of one of dbt's flags, under its newer or its older name."""
    return os.environ.get(f"DBT_ENGINE_{name}") or os.environ.get(f"DBT_{name}")


def check_command(command: str) -> None:
    if command not in COMMANDS:
        raise InvalidInput(
            f'"{command}" is not a choice here; write one of {", ".join(COMMANDS)}. '
            "For dbt's other commands, use a `run` node."
        )


def _program(spec: Spec) -> str:
    template: str = spec.config["bin"]
    name = fill(template, spec.params)
    if "/" in name:
        name = str(fill_path(template, spec))
    elif names_in(template) & set(spec.given):
        raise InvalidInput(f"bin: a value given at run time cannot choose the program, as in {template}.")
    found = shutil.which(name)
    if not found:
        raise InvalidInput(f"The program {name} was not found; install dbt, or set `bin` to its path.")
    return os.path.abspath(found)


def _project(spec: Spec) -> Path:
    file = fill_path(f"{spec.config['project']}/{PROJECT_FILE}", spec)
    if not file.is_file():
        raise InvalidInput(f"There is no {PROJECT_FILE} in {file.parent}; set `project` to its folder.")
    return file.parent


def _selection(templates: list[str], params: Mapping[str, str]) -> list[str]:
    """Return the terms. A parameter that stands alone is a selection, and within a term it is one name."""
    terms = []
    for template in templates:
        for word in PLACEHOLDER.sub(r"${\1}", template).split():
            if not PLACEHOLDER.fullmatch(word):
                _check_names(word, params)
            terms += fill(word, params).split()
    return terms


def _check_names(term: str, params: Mapping[str, str]) -> None:
    for name in sorted(names_in(term)):
        value = value_of(name, params)
        if not re.fullmatch(r"[\w./-]+", value):
            raise InvalidInput(
                f'${{{name}}} is "{value}", but within {term} it must be one name, '
                "of letters, digits and _ . / -."
            )


def _without_jinja(template: str, params: Mapping[str, str]) -> str:
    text = fill(template, params)
    if names_in(template) and JINJA.search(text):
        raise InvalidInput(f'{template} is "{text}", which dbt would run as Jinja.')
    return text


def _as_json(value: Any, spec: Spec) -> str:
    """Return JSON that means the same when it is read as YAML, as dbt reads it."""
    if isinstance(value, Mapping):
        pairs = [f"{_string(fill(key, spec.params))}: {_as_json(item, spec)}" for key, item in value.items()]
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(_as_json(item, spec) for item in value) + "]"
    if isinstance(value, float):
        return _number(repr(value))
    if not isinstance(value, str):
        return json.dumps(value)
    text = _without_jinja(value, spec.params)
    alone = PLACEHOLDER.fullmatch(value)
    if not alone:
        return _string(text)
    param_type = ParamType(spec.param_types.get(alone[1], "text"))
    if param_type not in _LITERAL_TYPES:
        return _string(text)
    if not text:
        return "null"
    if param_type == ParamType.BOOL:
        return text
    return _number(text)


def _number(text: str) -> str:
    return format(Decimal(text), "f")  # YAML takes 1e5 for text


def _string(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)  # YAML does not join the two halves of an escaped emoji
    return _UNSAFE_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)
