"""Finds `:name` inside quotes, where it is mere text and matches nothing."""

import re
from collections.abc import Container, Iterable, Iterator

from batchdeck.model.records import record
from batchdeck.nodes.database.scripts.tokens import Token, TokenKind

NAME_AFTER_COLON = re.compile(r'(?<![\w:"\])]):([^\W\d]\w*)')
OPENING_QUOTE = re.compile(r"""[A-Za-z&]*['"]""")


@record
class QuotedParameter:
    name: str
    token: Token
    # True for ':dt', '%:word%' and ':n days'. A name further on, as in 'see :dt', may be meant as text.
    is_certain: bool

    @property
    def problem(self) -> str:
        parameter = f":{self.name}"
        fix = f"write {parameter} without the quotes"
        if self.token.text[1:-1] != parameter:
            fix = f"write {parameter} outside the quotes, and join it to the rest with || or concat()"
        return f"{parameter} is inside quotes, where it is text and not the parameter's value; {fix}."


def quoted_parameters(tokens: Iterable[Token], names: Container[str]) -> Iterator[QuotedParameter]:
    """Yield each mention of one of these parameters, or of an output, in a quoted token."""
    for token in tokens:
        opening = OPENING_QUOTE.match(token.text)
        if token.kind is not TokenKind.QUOTED or not opening:
            continue
        content = token.text[opening.end() : -1]
        for found in NAME_AFTER_COLON.finditer(content):
            name = found[1]
            if name in names or name.startswith("OUT_"):
                text_before = content[: found.start()].strip("% ")
                yield QuotedParameter(name, token, is_certain=not text_before)
