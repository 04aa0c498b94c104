"""Cuts a SQL script into statements and finds their `:name` parameters, changing nothing else."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sqlglot import Dialect, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from batchdeck.model.errors import InvalidInput
from batchdeck.nodes.placeholders import fill_sql, value_of

SQLGLOT_NAMES = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql"}
PARAMETER = re.compile(r'(?<![\w"\])]):([^\W\d]\w*)')  # not the colon of `tags[1:n]` or `doc:field`
ROUTINES = {"TRIGGER", "FUNCTION", "PROCEDURE"}
NESTING = {"(": 1, "[": 1, ")": -1, "]": -1}


@dataclass(frozen=True)
class Statement:
    place: str  # "load.sql:12"
    text: str  # without the comments around it
    words: tuple[str, ...]  # its first tokens, in upper case
    pieces: tuple[str, ...]  # the text as written, cut at each parameter
    values: tuple[str, ...]  # what goes between the pieces

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.text, self.values]).encode()).hexdigest()

    @property
    def opens_transaction(self) -> bool:
        return self.words[0] == "BEGIN" or self.words[:2] == ("START", "TRANSACTION")

    @property
    def ends_transaction(self) -> bool:
        return self.words[0] in {"COMMIT", "END", "ROLLBACK", "ABORT"} and "TO" not in self.words

    @property
    def sets_up_session(self) -> bool:
        return self.words[0] in {"SET", "RESET", "USE", "PRAGMA", "ATTACH", "DETACH"}


def split(script: str, params: Mapping[str, str], *, backend: str, source: str) -> list[Statement]:
    """The statements of `script`, for a SQLAlchemy `backend`. `source` names the script in messages."""
    script = fill_sql(script.removeprefix("\ufeff"), params)
    statements = []
    for tokens, start, end in _groups(script, _tokenize(script, backend, source)):
        pieces, values = [], []
        for found in _parameters(script, tokens, params):
            try:
                values.append(value_of(found[1], params))
            except InvalidInput as error:
                raise InvalidInput(f"{source}:{_line(script, found.start())}: {error}") from None
            pieces.append(script[start : found.start()])
            start = found.end()
        statements.append(
            Statement(
                place=f"{source}:{tokens[0].line}",
                text=script[tokens[0].start : tokens[-1].end + 1],
                words=tuple(_word(script, token) for token in tokens[:3]),
                pieces=(*pieces, script[start:end]),
                values=tuple(values),
            )
        )
    return statements


def _tokenize(script: str, backend: str, source: str) -> list[Token]:
    dialect = Dialect.get(SQLGLOT_NAMES.get(backend, backend)) or Dialect
    # By default, all that follows a command such as CALL is one token, parameters included.
    thorough = type("Tokenizer", (dialect.tokenizer_class,), {"COMMANDS": set()})
    tokenizer = thorough(dialect=dialect())
    try:
        tokens: list[Token] = tokenizer.tokenize(script)
    except TokenError:
        rest = script[tokenizer.tokens[-1].end + 1 :] if tokenizer.tokens else script
        line = _line(script, len(script) - len(rest.lstrip()))
        raise InvalidInput(f"{source}:{line}: a quote or comment is never closed.") from None
    return tokens


def _groups(script: str, tokens: list[Token]) -> Iterator[tuple[list[Token], int, int]]:
    """Each statement's tokens, and where its text starts and ends."""
    words = [_word(script, token) for token in tokens]
    first = start = depth = 0
    in_routine = False
    for index, word in enumerate(words):
        if word == ";" and depth <= 0:
            if index > first:
                yield tokens[first:index], start, tokens[index].start
            first, start, depth, in_routine = index + 1, tokens[index].end + 1, 0, False
        elif word in NESTING:
            depth += NESTING[word]
        elif in_routine:
            depth += _block_nesting(words, index)
        elif word in ROUTINES and depth == 0:
            in_routine = words[first] == "CREATE" and "AS" not in words[first:index]
    if first < len(tokens):
        yield tokens[first:], start, len(script)


def _block_nesting(words: list[str], index: int) -> int:
    """The body of a trigger or procedure has semicolons of its own, between BEGIN and END."""
    before, word, after = words[index - 1], words[index], words[index + 1 : index + 2]
    if before in {".", ":"}:
        return 0
    if word == "END":
        return 0 if after in (["IF"], ["LOOP"], ["WHILE"], ["REPEAT"]) else -1
    return int(word == "BEGIN" or (word == "CASE" and before != "END"))


def _parameters(script: str, tokens: list[Token], params: Mapping[str, str]) -> Iterator[re.Match[str]]:
    brackets = 0
    for token in tokens:
        brackets += (token.token_type is TokenType.L_BRACKET) - (token.token_type is TokenType.R_BRACKET)
        found = PARAMETER.match(script, token.start) if token.token_type is TokenType.COLON else None
        if found and (found[1] in params or not brackets):  # `tags[:n]` may be a slice
            yield found


def _word(script: str, token: Token) -> str:
    return script[token.start : token.end + 1].upper()


def _line(script: str, offset: int) -> int:
    return script.count("\n", 0, offset) + 1
