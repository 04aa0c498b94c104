"""A job's parameters. DataArts evaluates variables anywhere, and Batchdeck only in `params`.

Text is *carried* once each variable in it is a `${name}` of the job file's `params`.
"""

import re
from collections.abc import Collection, Mapping
from datetime import date

from batchdeck.jobfiles.importers.dataarts import dates
from batchdeck.jobfiles.importers.names import first_free
from batchdeck.model.errors import InvalidInput
from batchdeck.model.expressions import evaluate

REFERENCE = re.compile(r"\$\{([^{}\s]+)\}")
NAMED = re.compile(r"\$\{([^\W\d]\w*)\}")  # a reference that is not shell syntax, as ${x:-1} and ${1} are
GET_PARAM = re.compile(r"""#\{\s*Job\.getParam\(\s*["']([^"']+)["']\s*\)\s*\}""")
VARIABLE = re.compile(
    r"#\{(?P<expression>[^{}]*)\}"  # such as #{Job.planTime}
    r"|(?P<unreadable>#\{)"
    r"|\$\{(?:dlf\.)?(?P<name>[^{}\n]+)\}"  # a parameter, or a date such as ${yyyymmdd}
    r"|\$\[(?P<of_slot>[^\[\]\n]+)\]"  # such as $[hh24]
    r"|\$(?P<id>job_id|instance_id)\b"
)
VENDOR_IDS = {"job_id", "instance_id"}
# A parameter is an environment variable here, and these would steer the programs that a node starts.
STEERING_NAME = re.compile(
    r"(BATCHDECK_|OUT_|BASH|LD_|LC_|PYTHON).*|PATH|HOME|USER|LANG|TZ|TMPDIR|IFS|SHELL|PWD|UID|RANDOM|SECONDS"
)
LONGEST_VALUE = 1 << 16


class Parameters:
    def __init__(self, originals: Mapping[str, str], names_in_use: Collection[str]) -> None:
        """Work out the parameters. No new name is one of `names_in_use`, which the job's scripts have."""
        self.values: dict[str, str] = {}  # the job file's `params`
        self.problems: dict[str, str] = {}  # why a parameter was left out, by its original name
        self.originals = originals
        self._names_in_use = {*names_in_use, *originals}
        self._new_names: dict[str, str] = {}  # by original name
        self._shared: dict[str, str] = {}  # the names of the added parameters, by value
        self._evaluated: dict[str, str | None] = {}  # None while under way, and after a failure
        for name in originals:
            try:
                value = self._value_of(name)
            except InvalidInput as error:
                self.problems[name] = str(error)
                continue
            self._new_names[name] = self._fit_name(name)
            self.values[self._new_names[name]] = value

    def carry(self, text: str, own_names: Collection[str] = ()) -> str:
        """Return the text carried. An unknown `${name}` stays, as do a script's `own_names`."""

        def carry_variable(found: re.Match[str]) -> str:
            name = found["name"]
            if name in self.problems:
                raise InvalidInput(f"it needs the parameter {name}, where {self.problems[name]}")
            if name in self._new_names:
                new_name = self._new_names[name]
            elif (name or found["id"]) in own_names:
                return found[0]
            else:
                value = _date_of(found)
                if value is None:
                    return found[0]
                new_name = self.share("date", value)
            if found.string.endswith("$", 0, found.start()):
                raise InvalidInput(f"it has a dollar sign right before {found[0]}, which hides that value.")
            return f"${{{new_name}}}"

        return VARIABLE.sub(carry_variable, with_plain_references(text))

    def carry_whole(self, text: str) -> str:
        """Return the text carried, and refuse it if a variable in it is unknown."""
        return self.require_known(self.carry(text))

    def require_known(self, carried: str) -> str:
        """Return carried text, and refuse it if a `${name}` in it is not a parameter."""
        for name in REFERENCE.findall(carried):
            if name not in self.values:
                raise not_a_parameter(name)
        return carried

    def used_in(self, carried: str) -> list[str]:
        """Return the parameters that carried text uses."""
        return [name for name in dict.fromkeys(REFERENCE.findall(carried)) if name in self.values]

    def sample(self, name: str) -> str:
        """Return a parameter's value on some day. On any other, only its digits differ."""
        return evaluate(self.values[name], slot=1_700_000_000_000, day=date(2023, 11, 14), zone="UTC")

    def share(self, stem: str, value: str) -> str:
        """Return the name of an added parameter that has this value."""
        if value not in self._shared:
            self._shared[value] = self._unused_name(stem)
            self.values[self._shared[value]] = value
        return self._shared[value]

    def _value_of(self, name: str) -> str:
        if name not in self._evaluated:
            self._evaluated[name] = None
            self._evaluated[name] = self._evaluate(self.originals[name])
        value = self._evaluated[name]
        if value is None or len(value) > LONGEST_VALUE:
            raise InvalidInput(f"${{{name}}} has no value that can be worked out.")
        return value

    def _evaluate(self, text: str) -> str:
        def evaluate_variable(found: re.Match[str]) -> str:
            if found["name"] in self.originals:
                return self._value_of(found["name"])
            value = _date_of(found)
            if value is not None:
                return value
            if found["name"]:
                raise not_a_parameter(found["name"])
            return found[0].replace("$", "$$")

        variable_or_dollar = VARIABLE.pattern + r"|\$"
        return re.sub(variable_or_dollar, evaluate_variable, with_plain_references(text))

    def _fit_name(self, original: str) -> str:
        name = re.sub(r"[^A-Za-z0-9_]", "_", original)
        if not name or name[0].isdigit() or STEERING_NAME.fullmatch(name):
            name = f"_{name}"
        if name == original:
            return name
        return self._unused_name(name)

    def _unused_name(self, stem: str) -> str:
        return first_free(stem, lambda name: name in self.values or name in self._names_in_use)


def with_plain_references(text: str) -> str:
    """Return the text with each `#{Job.getParam("dt")}` as `${dt}`, which means the same."""
    return GET_PARAM.sub(r"${\1}", text)


def not_a_parameter(name: str) -> InvalidInput:
    """Return the refusal of a variable that has no value in the export."""
    return InvalidInput(
        f"${{{name}}} has no value in the export. If it is a variable of the workspace, make it a parameter "
        "of the job."
    )


def _date_of(variable: re.Match[str]) -> str | None:
    """Return the date expression for one of the vendor's own variables, or None if it is not one."""
    if variable["unreadable"]:
        raise InvalidInput("an expression, opened by #{, cannot be read.")
    if variable["expression"] is not None:
        return dates.translate_expression(variable["expression"])
    if variable["id"] or variable["name"] in VENDOR_IDS:
        raise InvalidInput(f"{variable[0]} is an id that only DataArts has.")
    if dates.is_simple_variable(variable["name"] or variable["of_slot"] or ""):
        return dates.translate_simple_variable(variable[0])
    return None
