"""The text of a shell script. DataArts pastes parameters into it, whereas Batchdeck passes values."""

import re

from batchdeck.jobfiles.checks.shell_tree import without_comments
from batchdeck.jobfiles.importers.dataarts.parameters import Parameters, not_a_parameter
from batchdeck.jobfiles.importers.dataarts.shell_variables import is_surely_set, runs_other_code, settings_in
from batchdeck.jobfiles.importers.shell_syntax import Quoting, ShellText
from batchdeck.model.errors import InvalidInput

# A whole ${name}, where DataArts allows more names than the shell does, or the start of ${name:0:4},
# ${name%.csv} and the like. A form that provides for an unset variable, such as ${name:-1}, is neither.
USE = re.compile(
    r"\$\{(?P<whole>[^\W\d]\w*(?:[.-]\w+)*)\}|\$\{#?(?P<changed>[A-Za-z_]\w*)(?=[}/#%^,@]|:[^-=?+])"
)
VENDOR_EXPRESSION = re.compile(r"#\{[^{}]*\}")
SET_BY_BASH = re.compile(r"BASH\w*|FUNCNAME|LINENO|OPTARG|OPTIND|REPLY|OLDPWD|PIPESTATUS|IFS|_")
SHELL_SYNTAX = re.compile(r"""[`"'\\]|\$[\w({]""")
PARAMETER_FORMS = {
    Quoting.NONE: "{}",
    Quoting.DOUBLE: "{}",
    Quoting.SINGLE: "'\"{}\"'",
    Quoting.DOLLAR_SINGLE: "'\"{}\"$'",
}
PLACES_WITHOUT_VALUES = {
    Quoting.LITERAL_DOCUMENT: "inside a quoted here-document",
    Quoting.ESCAPED: "right after a backslash",
    Quoting.UNCLEAR: "among quotes that the import cannot follow",
}
LITERAL = {Quoting.SINGLE, Quoting.DOLLAR_SINGLE, Quoting.LITERAL_DOCUMENT}
UNSET_ADVICE = "is not set. If it was a DataArts variable, add it to params."
# Inside $(...) or a pipe, ${name?} ends only that subshell, so this ends the script too.
STOP_FUNCTION = f'_stop_unset() {{ echo "$1: {UNSET_ADVICE}" >&2; kill $$; }}'


def carry_script(code: str, arguments: list[str], parameters: Parameters) -> str:
    """Return a script that reads from its environment what DataArts pasted into it."""
    settings = settings_in(ShellText(VENDOR_EXPRESSION.sub("_", code)))
    own_names = {setting.name for setting in settings if not setting.needs_earlier_value}
    script = ShellText(parameters.carry(code, own_names))
    active = without_comments(script.text)
    refuse_shell_syntax_in_values(active, parameters)
    _refuse_changed_parameters(script, parameters.used_in(active), arguments)
    return _Rewriter(script, parameters, own_names).rewrite()


def refuse_shell_syntax_in_values(carried: str, parameters: Parameters) -> None:
    """Refuse a value that the shell would have read as code, had it been pasted in."""
    for name in parameters.used_in(carried):
        if SHELL_SYNTAX.search(parameters.sample(name)):
            raise InvalidInput(f"the value of {name} holds shell syntax. Move that into the node's script.")


class _Rewriter:
    """Makes each parameter expand where it stands, and each other variable fail the script if unset.

    Any `${name}` may have been a variable of the workspace, which the export does not list.
    """

    def __init__(self, script: ShellText, parameters: Parameters, own_names: set[str]) -> None:
        self._script = script
        self._parameters = parameters
        self._own_names = own_names
        self._runs_other_code = runs_other_code(script)
        self._opening: list[str] = []  # lines to put before the script's own

    def rewrite(self) -> str:
        """Return the script, rewritten."""
        lines = USE.sub(self._rewrite_use, self._script.text).split("\n")
        after_shebang = int(lines[0].startswith("#!"))
        lines[after_shebang:after_shebang] = dict.fromkeys(self._opening)
        return "\n".join(lines)

    def _rewrite_use(self, use: re.Match[str]) -> str:
        name = use["whole"] or use["changed"]
        quoting = self._script.quoting_at(use.start())
        if quoting is Quoting.COMMENT or SET_BY_BASH.fullmatch(name):
            return use[0]
        if name in self._parameters.values:
            return _parameter(use, name, quoting)
        if quoting is Quoting.ESCAPED:
            return use[0]
        if quoting in LITERAL or quoting is Quoting.UNCLEAR:
            if use["whole"] and name not in self._own_names:
                raise not_a_parameter(name)
            return use[0]
        if not (name.isascii() and name.isidentifier()):
            raise not_a_parameter(name)
        return self._required(use, name)

    def _required(self, use: re.Match[str], name: str) -> str:
        """Check a variable before the script starts, or where it is used if the script may set it."""
        if name not in self._own_names and not self._runs_other_code:
            self._opening.append(f': "${{{name}?{UNSET_ADVICE}}}"')
            return use[0]
        if is_surely_set(name, self._script.part_at(use.start())):
            return use[0]
        self._opening.append(STOP_FUNCTION)
        checked = f"${{{name}?$(_stop_unset {name})}}"
        if use["whole"]:
            return checked
        return f'$(: "{checked}"){use[0]}'


def _parameter(use: re.Match[str], name: str, quoting: Quoting) -> str:
    if use["changed"]:  # DataArts pastes only a whole ${name}
        return use[0]
    if quoting in PLACES_WITHOUT_VALUES:
        raise InvalidInput(f"its script has the parameter {name} {PLACES_WITHOUT_VALUES[quoting]}.")
    return PARAMETER_FORMS[quoting].format(use[0])


def _refuse_changed_parameters(script: ShellText, used: list[str], arguments: list[str]) -> None:
    """Refuse a script that gives a parameter another value, since `${name}` could then mean either."""
    for setting in settings_in(script):
        name = setting.name
        if name in used and setting.value not in _copies_of(name, arguments):
            raise InvalidInput(f"its script sets {name}, which is also a parameter of the job. Rename one.")


def _copies_of(name: str, arguments: list[str]) -> set[str]:
    """Return the shell words that stand for a parameter's own value."""
    places = [place for place, argument in enumerate(arguments, 1) if argument == f"${{{name}}}"]
    copies = {f"'${{{name}}}'"}
    for source in (name, *places):
        copies |= {f"${source}", f"${{{source}}}", f'"${source}"', f'"${{{source}}}"'}
    return copies
