"""The text of a shell script. DataArts pastes parameters into it, whereas Batchdeck passes values."""

import re

from batchdeck.jobfiles.importers.dataarts.parameters import NAMED, Parameters, not_a_parameter
from batchdeck.model.errors import InvalidInput

# A here-document, an escaped letter, a comment, or a text in quotes.
PIECE = re.compile(
    r"""<<-?[ \t]*(?P<quote>['"\\]?)(?P<marker>\w+)['"]?(?s:.*?)\n\t*(?P=marker)$"""
    r"""|\\.|(?P<comment>(?<!\S)\#(?!\{).*)|"(?:[^"\\]|\\[\s\S])*"|(?P<single>'[^']*')""",
    re.MULTILINE,
)
ASSIGNMENT = re.compile(r"(?<![\w$./-])(?P<name>\w+)(?:\[[^\]\n]*\])?\+?=(?P<value>[^\s;]*)")
# Loops, `read`, arithmetic and the like, with the names that they set.
BINDING = re.compile(
    r"\b(?:for|select) +(\w+)|\b(?:read|mapfile|readarray|getopts|local|declare|let|printf -v) ([^;|&<\n]*)"
    r"|\(\((.*?)\)\)|\$\{(\w+):?="
)
SOURCING = re.compile(r"(?:^|[;&|]|\bthen)\s*(?:source|\.) ", re.MULTILINE)
SET_BY_BASH = re.compile(r"BASH\w*|FUNCNAME|LINENO|OPTARG|OPTIND|REPLY|OLDPWD|PIPESTATUS|IFS|_")
SHELL_SYNTAX = re.compile(r"""[`"'\\]|\$[\w({]""")
# The end of what stands before a command, where name=value is an assignment.
BEFORE_ASSIGNMENT = re.compile(
    r"(?:^|[;&|({)]|\b(?:then|do|else|export|local|readonly|declare)(?: -\w+)*|=\S*)\s*$"
)
LOOP_VARIABLES = re.compile(r"\b(?:for|read(?: -\w+)*) ([\w ]+?)(?: in\b|;| <|$)", re.MULTILINE)


def carry_script(code: str, arguments: list[str], parameters: Parameters) -> str:
    """Return a script that reads from its environment what DataArts pasted into it."""
    own_names = _names_set_by(code)
    script = parameters.carry(code, own_names)
    active = PIECE.sub(_unless_comment, script)
    refuse_shell_syntax_in_values(active, parameters)
    _refuse_changed_parameters(active, arguments, parameters)
    unknown = [
        name
        for name in dict.fromkeys(NAMED.findall(active))
        if name not in parameters.values and name not in own_names and not SET_BY_BASH.fullmatch(name)
    ]

    def open_quotes(piece: re.Match[str]) -> str:
        text = piece[0]
        if not piece["single"] and not piece["quote"]:
            return text
        for name in NAMED.findall(text):
            if name in unknown:
                raise not_a_parameter(name)
        for name in parameters.used_in(text):
            if piece["quote"]:
                raise InvalidInput(f"its script has the parameter {name} inside a quoted here-document.")
            text = text.replace(f"${{{name}}}", f"'\"${{{name}}}\"'")
        return text

    return _requiring(PIECE.sub(open_quotes, script), unknown)


def refuse_shell_syntax_in_values(carried: str, parameters: Parameters) -> None:
    """Refuse a value that the shell would have read as code, had it been pasted in."""
    for name in parameters.used_in(carried):
        if SHELL_SYNTAX.search(parameters.sample(name)):
            raise InvalidInput(f"the value of {name} holds shell syntax. Move that into the node's script.")


def _unless_comment(piece: re.Match[str]) -> str:
    if piece["comment"]:
        return ""
    return piece[0]


def _without_text(script: str) -> str:
    """Return a script's commands, without its comments and without the text in its quotes."""

    def strip(piece: re.Match[str]) -> str:
        if re.fullmatch(r'"\$\{?\w+\}?"', piece[0]):
            return piece[0].strip('"')
        if piece["comment"]:
            return ""
        return "_"

    return PIECE.sub(strip, script)


def _names_set_by(script: str) -> set[str]:
    commands = _without_text(script)
    return {assignment["name"] for assignment in _assignments(commands)} | _names_bound_by(commands)


def _assignments(commands: str) -> list[re.Match[str]]:
    """Return the assignments, but not an argument that looks like one, such as `-d dt=1`."""
    assignments = []
    for line in commands.splitlines():
        for found in ASSIGNMENT.finditer(line):
            if BEFORE_ASSIGNMENT.search(line[: found.start()]):
                assignments.append(found)
    return assignments


def _names_bound_by(commands: str) -> set[str]:
    """Return the names that loops, `read` and arithmetic may set."""
    lists = " ".join(part for found in BINDING.findall(commands) for part in found)
    return set(re.findall(r"(?<![\w${-])\w+", lists))


def _refuse_changed_parameters(script: str, arguments: list[str], parameters: Parameters) -> None:
    """Refuse a script that gives a parameter another value, since `${name}` could then mean either."""
    used = parameters.used_in(script)
    commands = _without_text(script)
    changed = " ".join(LOOP_VARIABLES.findall(commands)).split()
    for assignment in _assignments(commands):
        name = assignment["name"]
        value = re.sub(r"[{}]", "", assignment["value"])
        places = [place for place, argument in enumerate(arguments, 1) if argument == f"${{{name}}}"]
        if value not in [f"${source}" for source in (name, *places)]:
            changed.append(name)
    for name in changed:
        if name in used:
            raise InvalidInput(f"its script sets {name}, which is also a parameter of the job. Rename one.")


def _requiring(script: str, names: list[str]) -> str:
    """Make a script fail on a variable that nothing has set, which may have been one of the workspace."""
    checks = {
        name: f"${{{name}?is not set. If it was a DataArts variable, add it to params.}}" for name in names
    }
    if SOURCING.search(script):  # the other file may set them, so each is checked where it is used
        return NAMED.sub(lambda found: checks.get(found[1], found[0]), script)
    lines = script.split("\n")
    after_shebang = int(script.startswith("#!"))
    lines[after_shebang:after_shebang] = [f': "{check}"' for check in checks.values()]
    return "\n".join(lines)
