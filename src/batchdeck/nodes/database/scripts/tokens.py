"""Cuts SQL into tokens, with the quotes and comments of its database."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache

from sqlglot import Dialect, TokenError, Tokenizer, TokenType

from batchdeck.model.errors import InvalidInput
from batchdeck.model.records import record
from batchdeck.nodes.database.dialects import MYSQL_FAMILY

SQLGLOT_NAMES = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql"}
MYSQL_COMMENT = re.compile(r"(?:--|#)[^\n]*|/\*(?:M?!(?P<version>\d*)(?P<code>.*?)|.*?)\*/", re.DOTALL)
NO_SERVER_VERSION = "999999"  # marks a line of a dump that is meant for the command-line client


class SqlMistake(InvalidInput):
    """Something is wrong at one line of a script."""

    def __init__(self, source: str, line: int, problem: str) -> None:
        super().__init__(f"{source}:{line}: {problem}")
        self.line = line
        self.problem = problem


class TokenKind(Enum):
    PLAIN = auto()
    QUOTED = auto()  # a string or a quoted name
    EXECUTABLE_COMMENT = auto()  # MariaDB runs what stands in /*!40101 ... */


@record
class Token:
    kind: TokenKind
    text: str  # as written
    start: int
    line: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def words(self) -> list[str]:
        """Return the words that the server sees here, in upper case."""
        if self.kind is TokenKind.EXECUTABLE_COMMENT:
            code = self.text.partition("!")[2].lstrip("0123456789").removesuffix("*/")
            return re.findall(r"\w+|\S", code.upper()) or [self.text]
        if self.kind is TokenKind.QUOTED:
            return [self.text]
        return self.text.upper().split()  # sqlglot joins some pairs, such as LOCK TABLES


def tokenize(script: str, backend: str, source: str) -> list[Token]:
    """Return the tokens of a script for a SQLAlchemy backend. `source` names the script in messages."""
    tokens = []
    line = 1
    counted = 0
    for kind, start, end in _spans(script, backend, source):
        line += script.count("\n", counted, start)
        counted = start
        tokens.append(Token(kind, script[start:end], start, line))
    return tokens


def _spans(script: str, backend: str, source: str) -> Iterator[tuple[TokenKind, int, int]]:
    end = 0
    for kind, start, next_end in _sqlglot_spans(script, backend, source):
        if backend in MYSQL_FAMILY:
            yield from _executable_comments(script, end, start)
        end = next_end
        yield kind, start, end
    if backend in MYSQL_FAMILY:
        yield from _executable_comments(script, end, len(script))


def _sqlglot_spans(script: str, backend: str, source: str) -> Iterator[tuple[TokenKind, int, int]]:
    dialect = Dialect.get(SQLGLOT_NAMES.get(backend, backend)) or Dialect
    tokenizer = _thorough(dialect.tokenizer_class)(dialect=dialect())
    try:
        tokens = tokenizer.tokenize(script)
    except TokenError:
        understood = max((token.end + 1 for token in tokenizer.tokens), default=0)
        fault = len(script) - len(script[understood:].lstrip())
        line = script.count("\n", 0, fault) + 1
        raise SqlMistake(source, line, "a quote or comment is never closed.") from None
    for token in tokens:
        kind = TokenKind.PLAIN
        if script[token.end] in "'\"`" or token.token_type is TokenType.HEREDOC_STRING:
            kind = TokenKind.QUOTED
        yield kind, token.start, token.end + 1


@cache
def _thorough(tokenizer: type[Tokenizer]) -> type[Tokenizer]:
    """Return a tokenizer that does not take all that follows a command such as CALL for one token."""
    return type("Tokenizer", (tokenizer,), {"COMMANDS": set()})


def _executable_comments(script: str, start: int, end: int) -> Iterator[tuple[TokenKind, int, int]]:
    for comment in MYSQL_COMMENT.finditer(script, start, end):
        if comment["code"] is not None and comment["version"] != NO_SERVER_VERSION:
            yield TokenKind.EXECUTABLE_COMMENT, comment.start(), comment.end()
