"""Finding date expressions in text where nothing evaluates them."""

import re
from collections.abc import Iterator

from batchdeck.model.expressions import DATE_ALIASES, is_date_expression
from batchdeck.model.records import record

# Wider than a placeholder, since a date is also written as $[...] or $name.
_CANDIDATE = re.compile(
    r"(?<![\\$])\$(?:\{\s*(?P<braced>\w+)[^{}\n]*\}"
    r"|\[\s*(?P<bracketed>\w+)[^\[\]\n]*\]"
    r"|(?P<bare>\w+))",
    re.ASCII,
)


@record
class DateMention:
    text: str
    offset: int
    expression: str  # as `params` takes it
    variable: str | None  # the variable that it would be, if something defined one

    def advice(self, usage: str) -> str:
        """Say how to get the date. `usage` shows how this text reads the parameter called {name}."""
        name = self.variable if self.variable in DATE_ALIASES else "dt"
        return (
            f"{self.text} is a date only in `params`; write "
            f'`params: {{{name}: "{self.expression}"}}`, and use {usage.format(name=name)} here.'
        )


def date_mentions(text: str) -> Iterator[DateMention]:
    for found in _CANDIDATE.finditer(text):
        written = found[0]
        name = found["braced"] or found["bracketed"] or found["bare"]
        expression = written.lower()
        if name in DATE_ALIASES:
            yield DateMention(written, found.start(), f"${name}", name)
        elif found["bare"]:
            if "yy" in expression and is_date_expression(f"${{{name.lower()}}}"):
                yield DateMention(written, found.start(), f"${{{name.lower()}}}", name)
        elif is_date_expression(expression):
            yield DateMention(written, found.start(), expression, _variable_of(written, name))


def _variable_of(written: str, name: str) -> str | None:
    """Return the variable that the text could be meant as.

    `${dd-1}` can be a variable with a default. `${yyyy-mm-dd}` is never meant as one.
    """
    rest = written.partition(name)[2]
    if name == "add_months" or re.search("[a-zA-Z]", rest):
        return None
    return name
