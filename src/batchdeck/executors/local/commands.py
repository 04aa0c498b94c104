"""From a launch to the command, environment and log preamble of its process."""

import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from batchdeck.executors.local.large_values import with_files_for_large_values
from batchdeck.executors.local.processes import TRY_MARK
from batchdeck.executors.local.wrapper import PROGRESS, WRAPPER, asking
from batchdeck.home.paths import Home
from batchdeck.home.secrets import passwords_in, read_secrets, secrets_at_hand, url_of
from batchdeck.logs import HEADER_MARK
from batchdeck.model.errors import InvalidInput
from batchdeck.model.intervals import DATE_VARIABLES
from batchdeck.model.locations import FILE_VARIABLE, located
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import Launch
from batchdeck.model.outputs import LONGEST_VALUE_SHOWN, variable_prefix
from batchdeck.model.records import record
from batchdeck.model.settings import INHERITED_VARIABLES, Address
from batchdeck.model.shells import parse_shell
from batchdeck.model.text import count
from batchdeck.nodes import masker, start_masker
from batchdeck.nodes.base.spec import Spec
from batchdeck.nodes.registry import handler_of

_NEAREST_OUTPUTS_SHOWN = 20
_DEFAULTS = {"PYTHONUNBUFFERED": "1"}  # or a Python program that is stopped takes its last output with it


@record
class Command:
    argv: list[str]
    when: str  # the command line that asks its `when`, or empty
    env: dict[str, str]
    workdir: Path
    masked: list[str]  # the texts to hide in its log; if there are any, the masker runs it
    files: dict[str, str]  # the variables that name a file

    def under_wrapper(self) -> list[str]:
        """Return the command line of its wrapper, which finds these arguments by position."""
        python, masker_script = "", ""
        if self.masked:
            python, masker_script = sys.executable, start_masker.__file__
        return ["/bin/sh", "-c", WRAPPER, "batchdeck", python, masker_script, self.when, *self.argv]


def prepare(home: Home, launch: Launch, base: str) -> Command:
    """Return the command of a try, and write the files that it reads beside `base`.

    If the try cannot start, InvalidInput holds a sentence for its log.
    """
    if launch.refusal:
        raise InvalidInput(launch.refusal)
    workdir = home.resolve(launch.workdir)
    if not workdir.is_dir():
        raise InvalidInput(f"The working directory {workdir} does not exist; create it, or change `workdir`.")
    secrets = read_secrets(home, launch.secrets)
    urls = _connection_urls(home, launch)
    env = (
        _DEFAULTS
        | inherited_variables(tuple(launch.pass_env))
        | launch.env
        | launch.params
        | secrets
        | launch.builtins
        | _its_file(home, launch)
        | _paths(base)
    )
    if urls:
        env["BATCHDECK_CONNECTIONS"] = json.dumps(urls)
    masked = _secret_spellings(launch, secrets_at_hand(home, launch.other_secrets) | secrets, urls)
    if masked:
        env["BATCHDECK_MASK"] = masker.pack(masked)
    question = ""
    if launch.when:
        question = asking(parse_shell(launch.shell), launch.when)
    argv = _node_command(home, launch, base)
    fitting = with_files_for_large_values(env, launch, Path(f"{base}.values"))
    files = {name: path for name, path in fitting.items() if name not in env} | _its_file(home, launch)
    return Command(argv, question, fitting, workdir, list(masked), files)


def _connection_urls(home: Home, launch: Launch) -> dict[str, str]:
    urls = {}
    for name, (url, secret) in launch.connections.items():
        if not url and not secret:
            raise InvalidInput(f"The connection {name} is no longer in the settings; add it and deploy.")
        urls[name] = url_of(home, Address(url, secret))
    return urls


def _secret_spellings(launch: Launch, secrets: dict[str, str], urls: dict[str, str]) -> dict[str, str]:
    """Return each text that must be hidden, with the name of the secret that it gives away."""
    names = {value: name for name, value in secrets.items()}
    for connection, (_, secret) in launch.connections.items():
        if secret:
            names |= dict.fromkeys([urls[connection], *passwords_in(urls[connection])], secret)
    for value, name in list(names.items()):  # programs often print a value escaped, as JSON or Python does
        for quoted in (json.dumps(value), repr(value)):
            names.setdefault(quoted[1:-1], name)
    names.pop("", None)
    return names


def preamble(
    launch: Launch, base: str, scripts: Sequence[str] = (), files: Mapping[str, str] | None = None
) -> str:
    """Return the lines that open a try's log, with the values that it was given.

    Whoever sees the job reads them, so the outputs of other projects are only named.
    """
    shown = _params_to_show(launch)
    for name, value in shown.items():
        if len(value) > LONGEST_VALUE_SHOWN and name.startswith(variable_prefix()):
            shown[name] = f"({len(value):,} characters)"  # not its start, which could end within a secret
    for name in shown.keys() & launch.foreign:
        shown[name] = "(an output of another project)"
    lines = [
        f"version {launch.version}",
        *scripts,
        *(f"{name}={value}" for name, value in launch.builtins.items() if name != FILE_VARIABLE),
        f"BATCHDECK_OUTPUT={_paths(base)['BATCHDECK_OUTPUT']}",
        *(f"{name}={path}" for name, path in (files or {}).items()),
        *(f"{name}={value}" for name, value in shown.items()),
    ]
    left_out = len(launch.params) - len(shown)
    if left_out:
        lines.append(f"and {count(left_out, 'earlier output')}, which `batchdeck show` lists")
    return "".join(HEADER_MARK + line.replace("\n", "\n" + HEADER_MARK) + "\n" for line in lines)


def _params_to_show(launch: Launch) -> dict[str, str]:
    """Return the parameters, the outputs that the node's text names, and the nearest of the others.

    A node gets the outputs of all before it. If each log listed them, a chain's would grow with its square.
    """
    prefix = variable_prefix()
    unlisted = set(launch.unlisted)  # such as a query's row, which is not for the log
    outputs = [name for name in launch.params if name.startswith(prefix) and name not in unlisted]
    shown = {name: value for name, value in launch.params.items() if not name.startswith(prefix)}
    named = re.findall(rf"{prefix}\w+", f"{launch.config} {launch.when}", re.ASCII)
    for name in (*named, *outputs[-_NEAREST_OUTPUTS_SHOWN:]):
        if name in launch.params:
            shown[name] = launch.params[name]
    return shown


@cache
def inherited_variables(pass_env: tuple[str, ...]) -> dict[str, str]:
    """Return the variables of this process that nodes get too."""
    wanted = (*INHERITED_VARIABLES, *pass_env)
    return {name: value for name, value in os.environ.items() if name in wanted or name.startswith("LC_")}


def _its_file(home: Home, launch: Launch) -> dict[str, str]:
    if FILE_VARIABLE not in launch.builtins:
        return {}
    return {FILE_VARIABLE: located(launch.builtins[FILE_VARIABLE], str(home.root))}


def _paths(base: str) -> dict[str, str]:
    return {"BATCHDECK_OUTPUT": f"{base}.out", TRY_MARK: base}


def _node_command(home: Home, launch: Launch, base: str) -> list[str]:
    dates = {name: value for name, value in launch.builtins.items() if name in DATE_VARIABLES}
    spec = Spec(
        type=launch.type,
        home=home.root,
        config=launch.config,
        shell=launch.shell,
        params=launch.params | dates | _its_file(home, launch),
        param_types=launch.param_types,
        secrets=list(launch.secrets),
        other_secrets=launch.other_secrets,
        committed=launch.committed,
        given=launch.given,
        own_files=launch.own_files,
        progress=Path(PROGRESS),
        parts=launch.parts,
    )
    return handler_of(NodeType(launch.type)).command(spec, Path(f"{base}.script"))
