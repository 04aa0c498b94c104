"""Cuts a SQL script into statements and finds their `:name` parameters, changing nothing else."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date
from decimal import Decimal

from batchdeck.model.errors import InvalidInput
from batchdeck.model.params import ParamType
from batchdeck.model.placeholders import fill_sql, value_of
from batchdeck.model.records import record
from batchdeck.nodes.database.dialects import MYSQL_FAMILY
from batchdeck.nodes.database.scripts.blocks import BLOCK_OPENING, NESTING, statement_ends
from batchdeck.nodes.database.scripts.quoted_parameters import quoted_parameters
from batchdeck.nodes.database.scripts.tokens import SqlMistake, Token, TokenKind, tokenize

PARAMETER = re.compile(r'(?<![\w"\])]):([^\W\d]\w*)')  # not the colon of `tags[1:n]` or `doc:field`

OPENS_A_QUERY = {"SELECT", "WITH", "VALUES", "TABLE", "("}
CHANGES_ROWS = {"INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE"}
GIVES_NO_ROWS = {
    *("CREATE", "ALTER", "DROP", "TRUNCATE", "RENAME", "COMMENT", "GRANT", "REVOKE", "REFRESH"),
    *("SAVEPOINT", "RELEASE", "ROLLBACK", "LOCK", "UNLOCK", "VACUUM", "REINDEX", "DO"),
    *("SET", "RESET", "USE", "ATTACH", "DETACH"),
}
UPKEEP = {"ANALYZE", "OPTIMIZE", "REPAIR", "FLUSH", "CHECKPOINT", "CLUSTER", "NOTIFY"}
UPKEEP_PRAGMAS = {"OPTIMIZE", "WAL_CHECKPOINT", "INCREMENTAL_VACUUM", "SHRINK_MEMORY"}
REPORTING_PRAGMA = re.compile(r"\w+_(?:CHECK|X?INFO|LIST)")  # its argument says what to report on


@record
class Parameter:
    name: str
    value: str
    type: ParamType = ParamType.TEXT

    @property
    def typed_value(self) -> str | bool | int | Decimal | date | None:
        """Return the value as a driver takes it. One with a type and no value is NULL."""
        if self.type == ParamType.TEXT:
            return self.value
        if not self.value:
            return None
        if self.type == ParamType.INT:
            return int(self.value)
        if self.type == ParamType.NUMBER:
            return Decimal(self.value)
        if self.type == ParamType.DATE:
            return date.fromisoformat(self.value)
        return self.value == "true"


@record
class Statement:
    source: str  # "load.sql"
    line: int
    text: str  # without the comments around it
    words: tuple[str, ...]  # its tokens, in upper case
    pieces: tuple[str, ...]  # the text as written, cut at each parameter
    parameters: tuple[Parameter, ...]  # what goes between the pieces

    @property
    def place(self) -> str:
        return f"{self.source}:{self.line}"

    @property
    def values(self) -> tuple[str, ...]:
        return tuple(parameter.value for parameter in self.parameters)

    @property
    def parameters_by_key(self) -> dict[str, Parameter]:
        """Return a key for each mention of a parameter, as two mentions of one may need different types."""
        return {f"p{index}": parameter for index, parameter in enumerate(self.parameters)}

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.text, self.values]).encode()).hexdigest()

    @property
    def opens_transaction(self) -> bool:
        if self.words[0] == "BEGIN":
            return self.words[:3] != BLOCK_OPENING
        return self.words[:2] == ("START", "TRANSACTION")

    @property
    def ends_transaction(self) -> bool:
        return self.words[0] in {"COMMIT", "END", "ROLLBACK", "ABORT"} and "TO" not in self.words[:3]

    @property
    def sets_up_session(self) -> bool:
        return self.words[0] in {"SET", "RESET", "USE", "PRAGMA", "ATTACH", "DETACH"}

    def with_types(self, types: Mapping[str, ParamType]) -> "Statement":
        parameters = [
            replace(parameter, type=types.get(parameter.name, ParamType.TEXT))
            for parameter in self.parameters
        ]
        return replace(self, parameters=tuple(parameters))

    def text_with(self, marks: Iterable[str]) -> str:
        """Return its text, with these in the places of its parameters."""
        first, *rest = self.pieces
        return first + "".join(mark + piece for mark, piece in zip(marks, rest, strict=True))

    def with_casts(self, type_name_of: Callable[[Parameter], str | None]) -> list[str]:
        """Return its pieces, with a cast around each parameter for which the function names a type."""
        pieces = list(self.pieces)
        for index, parameter in enumerate(self.parameters):
            if type_name := type_name_of(parameter):
                pieces[index] += " CAST("
                pieces[index + 1] = f" AS {type_name}){pieces[index + 1]}"
        return pieces

    @property
    def is_upkeep(self) -> bool:
        """Say whether it tends the database or the session. Any rows that it gives are only a receipt."""
        if self.words[0] != "PRAGMA":
            return self.words[0] in UPKEEP or self.words[:2] == ("SHOW", "WARNINGS")
        if any(REPORTING_PRAGMA.fullmatch(word) for word in self.words):
            return False
        return not {"=", "(", *UPKEEP_PRAGMAS}.isdisjoint(self.words)

    @property
    def may_give_rows(self) -> bool:
        """Say whether it could be a query. Of a statement such as CALL, only the database knows."""
        if self.words[0] in CHANGES_ROWS:
            return "RETURNING" in self.words
        if self.opens_transaction or self.ends_transaction or self.is_upkeep:
            return False
        return self.words[0] not in GIVES_NO_ROWS

    @property
    def is_plain_query(self) -> bool:
        """Say whether it is certain to give one set of rows."""
        writes = {"INTO", "UPDATE", "DELETE"}  # INSERT and MERGE have an INTO
        return self.words[0] in OPENS_A_QUERY and writes.isdisjoint(self.words)

    def mistake(self, problem: str) -> SqlMistake:
        return SqlMistake(self.source, self.line, problem)


@record
class _Span:
    """The tokens of one statement, and where its text lies, with the comments around it."""

    tokens: list[Token]
    start: int
    end: int


def split(script: str, params: Mapping[str, str], *, backend: str, source: str) -> list[Statement]:
    """Return the statements of a script for a SQLAlchemy backend. `source` names the script in messages."""
    script = fill_sql(script.removeprefix("\ufeff"), params)
    tokens = tokenize(script, backend, source)
    for quoted in quoted_parameters(tokens, params):
        if quoted.is_certain:
            raise SqlMistake(source, quoted.token.line, quoted.problem)
    return [_statement(script, span, params, source) for span in _spans(script, tokens, backend)]


def _statement(script: str, span: _Span, params: Mapping[str, str], source: str) -> Statement:
    pieces = []
    parameters = []
    start = span.start
    for colon, name in _parameter_names(script, span.tokens, params):
        try:
            parameters.append(Parameter(name, value_of(name, params)))
        except InvalidInput as error:
            raise SqlMistake(source, colon.line, str(error)) from None
        pieces.append(script[start : colon.start])
        start = colon.end + len(name)
    pieces.append(script[start : span.end])
    first, last = span.tokens[0], span.tokens[-1]
    if first.text.upper() == "DELIMITER":
        problem = "DELIMITER is a command of the mariadb client. Remove it, and end each statement with ;."
        raise SqlMistake(source, first.line, problem)
    return Statement(
        source=source,
        line=first.line,
        text=script[first.start : last.end],
        words=_words(span.tokens),
        pieces=tuple(pieces),
        parameters=tuple(parameters),
    )


def _words(tokens: list[Token]) -> tuple[str, ...]:
    """Return a statement's words, without MariaDB's prefix `SET STATEMENT option = value FOR`."""
    words = tuple(word for token in tokens for word in token.words)
    if words[:2] == ("SET", "STATEMENT") and "FOR" in words[:-1]:
        return words[words.index("FOR") + 1 :]
    return words


def _spans(script: str, tokens: list[Token], backend: str) -> Iterator[_Span]:
    words = [token.text.upper() for token in tokens]
    first = start = 0
    for index in statement_ends(words, has_control_flow=backend in MYSQL_FAMILY):
        if index > first:
            yield _Span(tokens[first:index], start, tokens[index].start)
        first = index + 1
        start = tokens[index].end
    if first < len(tokens):
        yield _Span(tokens[first:], start, len(script))


def _parameter_names(
    script: str, tokens: list[Token], params: Mapping[str, str]
) -> Iterator[tuple[Token, str]]:
    """Yield the colon and the name of each parameter."""
    brackets = 0
    for token in tokens:
        if token.text in ("[", "]"):
            brackets += NESTING[token.text]
        if token.kind is not TokenKind.PLAIN or token.text != ":":
            continue
        found = PARAMETER.match(script, token.start)
        if found and (found[1] in params or not brackets):  # `tags[:n]` may be a slice
            yield token, found[1]
