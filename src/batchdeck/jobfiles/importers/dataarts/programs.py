"""Shell and Python nodes, with their arguments and their host."""

import re
import shlex
from pathlib import PurePosixPath

from batchdeck.jobfiles.importers.dataarts.parameters import NAMED, REFERENCE, Parameters
from batchdeck.jobfiles.importers.dataarts.pasting import shell_word
from batchdeck.jobfiles.importers.dataarts.shell_scripts import carry_script, refuse_shell_syntax_in_values
from batchdeck.jobfiles.importers.dataarts.sources import NodeSource
from batchdeck.jobfiles.importers.drafts import NodeDraft, PythonDraft
from batchdeck.jobfiles.importers.shell_syntax import Quoting, ShellText
from batchdeck.model.errors import InvalidInput

LOCAL = "local"
INTERPRETERS = {"PYTHON 3": "python3", "PYTHON3": "python3", "PYTHON 2": "python2", "PYTHON2": "python2"}
# What the syntax tree of a command holds if it is only words, quotes and parameters.
PLAIN_PARTS = {
    *("program", "command", "command_name", "word", "number", "concatenation"),
    *("string", "string_content", "raw_string", '"', "$", "expansion", "${", "variable_name", "}"),
}


def translate_shell(source: NodeSource, node: NodeDraft) -> None:
    """Make the node run its script with bash, on its host."""
    code = source.code()
    arguments = _arguments(source)
    path = source.keep(carry_script(code, arguments, source.parameters), ".sh")
    bash = shlex.join(["bash", *_shebang_flags(code)])
    host = _host(source)
    if host == LOCAL:
        node.run = " ".join([bash, shlex.quote(path), *map(shell_word, arguments)])
    else:
        node.run = _over_ssh(host, bash, path, [path, *arguments], source.parameters)


def translate_python(source: NodeSource, node: NodeDraft) -> None:
    """Make the node run its script with Python, on its host."""
    code = source.code()
    arguments = _arguments(source)
    interpreter = source.properties.choice("pythonVersion", INTERPRETERS)
    path = source.keep(code, ".py")
    _refuse_pasted_values(code, source.parameters)
    host = _host(source)
    if host != LOCAL:
        node.run = _over_ssh(host, interpreter, path, arguments, source.parameters)
    elif interpreter == "python3":
        node.python = PythonDraft(path, arguments)
    else:
        node.run = " ".join([interpreter, shlex.quote(path), *map(shell_word, arguments)])


def _shebang_flags(code: str) -> list[str]:
    """Return the flags in a script's #! line, and refuse one that names no shell that bash can stand for."""
    first_line = code.partition("\n")[0]
    if not first_line.startswith("#!"):
        return []
    words = first_line[2:].partition("#")[0].split()
    while words and PurePosixPath(words[0]).name in ("env", "-S"):
        del words[0]
    if not words or PurePosixPath(words[0]).name not in ("bash", "sh", "dash"):
        raise InvalidInput(f"its script starts with {first_line}, but a Shell node runs under bash.")
    return [flag for flag in words[1:] if flag not in ("-", "--")]


def _host(source: NodeSource) -> str:
    connection = source.setting("connectionName")
    if not connection:
        return LOCAL
    if connection not in source.surroundings.hosts:
        raise InvalidInput(
            f"it runs on the host of the connection {connection}, whose address is not in the export. Import "
            f"with --host {connection}=USER@HOST to use ssh, or --host {connection}={LOCAL} to run it here."
        )
    return source.surroundings.hosts[connection]


def _over_ssh(host: str, program: str, path: str, arguments: list[str], parameters: Parameters) -> str:
    """Return a command that sends the script, its arguments and the parameters to bash on another host."""
    variables = [f'{name}="${name}"' for name in parameters.values]
    words = ["exec", "env", *variables, program, "-c", '"$_script"', *map(shell_word, arguments)]
    return (
        f"_script=$(cat {shlex.quote(path)})\n"
        f"printf '%q ' {' '.join(words)} |\n"
        f"  ssh -o BatchMode=yes -- {shlex.quote(host)} bash"
    )


def _arguments(source: NodeSource) -> list[str]:
    """Return the node's arguments, carried, unless a shell would have made something else of them."""
    parameters = source.parameters
    carried = parameters.carry_whole(source.properties.text("arguments"))
    refuse_shell_syntax_in_values(carried, parameters)
    try:
        arguments = shlex.split(carried)
    except ValueError:
        raise InvalidInput("its arguments have a quote that is never closed.") from None
    command = ShellText("script " + carried.replace("\n", " "))
    if any(part.type not in PLAIN_PARTS for part in command.parts):
        raise InvalidInput("its arguments hold shell syntax. Move that into its script.")
    for reference in REFERENCE.finditer(command.text):
        name = reference[1]
        value = parameters.sample(name)
        if value.split() != [value] and command.quoting_at(reference.start()) is Quoting.NONE:
            raise InvalidInput(f"{name} is blank or has spaces, so put it in quotes in the node's arguments.")
    return arguments


def _refuse_pasted_values(code: str, parameters: Parameters) -> None:
    # In f"${amount}", the name is one of the code's own.
    own_names = set(re.findall(r"(?<![\w{])\w+", code))
    carried = parameters.carry(code, own_names)
    for name in NAMED.findall(carried):
        if name in parameters.values or name not in own_names:
            raise InvalidInput(
                f'its script has a value pasted into the code. Read it as os.environ["{name}"] instead.'
            )
