"""Cuts a SQL script into statements and finds their `:name` parameters, changing nothing else."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from batchdeck.model.errors import InvalidInput
from batchdeck.nodes.placeholders import fill_sql, value_of
from batchdeck.nodes.quoted_parameters import quoted_parameters
from batchdeck.nodes.tokens import SqlMistake, Token, TokenKind, tokenize

PARAMETER = re.compile(r'(?<![\w"\])]):([^\W\d]\w*)')  # not the colon of `tags[1:n]` or `doc:field`
ROUTINES = {"TRIGGER", "FUNCTION", "PROCEDURE", "EVENT"}
NESTING = {"(": 1, "[": 1, ")": -1, "]": -1}
BLOCK_OPENING = ("BEGIN", "NOT", "ATOMIC")  # MariaDB's block of code, which is no transaction


@dataclass(frozen=True)
class Parameter:
    name: str
    value: str


@dataclass(frozen=True)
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

    def mistake(self, problem: str) -> SqlMistake:
        return SqlMistake(self.source, self.line, problem)


@dataclass(frozen=True)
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
    return [_statement(script, span, params, source) for span in _spans(script, tokens)]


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


def _spans(script: str, tokens: list[Token]) -> Iterator[_Span]:
    """Cut at each semicolon that is outside brackets and outside the body of a routine."""
    words = [token.text.upper() for token in tokens]
    first = start = depth = 0
    in_routine = False
    for index, word in enumerate(words):
        if word == ";" and depth <= 0:
            if index > first:
                yield _Span(tokens[first:index], start, tokens[index].start)
            first = index + 1
            start = tokens[index].end
            depth = 0
            in_routine = False
        elif word in NESTING:
            depth += NESTING[word]
        elif in_routine:
            depth += _block_nesting(words, index)
        elif index == first and tuple(words[index : index + 3]) == BLOCK_OPENING:
            in_routine = True
            depth = 1
        elif word in ROUTINES and depth == 0 and words[first] == "CREATE":
            in_routine = {"AS", "TABLE", "VIEW", "INDEX"}.isdisjoint(words[first:index])
    if first < len(tokens):
        yield _Span(tokens[first:], start, len(script))


def _block_nesting(words: list[str], index: int) -> int:
    """Return 1 if this word opens a block that END closes, -1 if it closes one, and otherwise 0."""
    before, word = words[index - 1], words[index]
    after = words[index + 1 : index + 2]
    if before in {".", ":"}:
        return 0
    if word == "END" and after not in (["IF"], ["LOOP"], ["WHILE"], ["REPEAT"], ["FOR"]):
        return -1
    if word == "BEGIN" or (word == "CASE" and before != "END"):
        return 1
    return 0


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
