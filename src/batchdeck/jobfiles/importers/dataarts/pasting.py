"""For places in a node where a parameter cannot be passed as a value, so that the import must fix it."""

import re
import shlex
from collections.abc import Callable

from batchdeck.jobfiles.importers.dataarts.parameters import REFERENCE, Parameters
from batchdeck.jobfiles.importers.drafts import failing_command

DATE_OR_DOLLAR = re.compile(r"\$\$|\$\{[^}]*\}|\$\[[^\]]*\]")
# A date whose fields can be worked out apart. In ${...} an offset counts in the last field, so it has none.
SEPARABLE_DATE = re.compile(
    r"\$\{(?P<of_day>(?:[ymd]+[-/:. ]+)+[ymd]+)\}"
    r"|\$\[(?P<of_slot>(?:(?:hh24|[ymdhis])+[-/:. ]+)+(?:hh24|[ymdhis])+)(?P<offset>[-+][0-9][-+*/0-9]*)?\]"
)


class Pasting:
    """Pastes parameters into one node's text, and keeps `--param` from being ignored in silence."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._equal_to: dict[str, str] = {}  # by parameter, the carried text that it must equal

    def paste(self, carried: str, *, unless: Callable[[str], object], split_dates: bool = False) -> str:
        """Write out each parameter, unless its value passes a test. The dates in it stay parameters.

        With `split_dates`, each field of a date is a parameter, and what separates them is written out.
        """

        def paste_reference(reference: re.Match[str]) -> str:
            name = reference[1]
            value = self._parameters.values.get(name)
            if value is None or unless(self._parameters.sample(name)):
                return reference[0]
            if split_dates:
                value = SEPARABLE_DATE.sub(_in_fields, value)
            if value != "$$" and DATE_OR_DOLLAR.fullmatch(value):  # a date has nothing to write out
                return reference[0]
            self._equal_to[name] = DATE_OR_DOLLAR.sub(self._carry_date, value)
            return self._equal_to[name]

        return REFERENCE.sub(paste_reference, carried)

    def name_for(self, carried: str) -> str:
        """Return a parameter whose value is the whole of some carried text, such as "${dt} 00:00"."""
        whole = REFERENCE.fullmatch(self._parameters.require_known(carried))
        if whole:
            return whole[1]
        value = rewrite(carried, lambda text: text.replace("$", "$$"), self._parameters.values.__getitem__)
        name = self._parameters.share("text", value)
        self._equal_to[name] = carried
        return name

    def check(self) -> str | None:
        """Return a `when` command that fails the node if what was fixed no longer matches the parameters."""
        lines = []
        for name, carried in self._equal_to.items():
            others = self._parameters.used_in(carried)
            advice = "Its value is written into this node, so change it there and in `when` too."
            if others:
                advice = f"It goes together with {', '.join(others)}, so give them all matching values."
            refusal = failing_command(
                f"The parameter {name} is not what this node expects. {advice}", status=2
            )
            lines.append(f'[ "${name}" = {shell_word(carried)} ] || {{ {refusal}; }}')
        return "\n".join(lines) or None

    def _carry_date(self, found: re.Match[str]) -> str:
        if found[0] == "$$":
            return "$"
        return f"${{{self._parameters.share('date', found[0])}}}"


def _in_fields(date: re.Match[str]) -> str:
    if date["of_day"]:
        return re.sub(r"\w+", r"${\g<0>}", date["of_day"])
    offset = date["offset"] or ""
    return re.sub(r"\w+", lambda field: f"$[{field[0]}{offset}]", date["of_slot"])


def rewrite(carried: str, plain: Callable[[str], str], parameter: Callable[[str], str]) -> str:
    """Return carried text with one function applied to its plain parts, and one to its parameters' names."""
    pieces = []
    for place, part in enumerate(REFERENCE.split(carried)):
        if place % 2:
            pieces.append(parameter(part))
        elif part:
            pieces.append(plain(part))
    return "".join(pieces)


def shell_word(carried: str) -> str:
    """Return one shell word that expands to carried text."""
    return rewrite(carried, shlex.quote, lambda name: f'"${{{name}}}"') or "''"
