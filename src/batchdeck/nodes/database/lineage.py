"""The tables and files that a `sql` or `sync` node reads and writes."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING

from batchdeck.model.placeholders import PLACEHOLDER
from batchdeck.nodes.base.handler import Datasets

if TYPE_CHECKING:
    from sqlglot import exp
    from sqlglot.tokenizer_core import Token

# A connection's URL may be a secret, so the dialect is unknown: the first that can parse a statement wins.
DIALECTS = ("postgres", "sqlite", "mysql")

IDENTIFIER = r'"[^"]+"|`[^`]+`|[\w${}]+'
MENTION = re.compile(
    r"\b(?:(?P<write>into(?: table)?|delete from|^update|^copy|^truncate(?: table)?|table|view)|from|join) "
    rf"(?:if (?:not )?exists )?(?P<name>(?:{IDENTIFIER})(?:\.(?:{IDENTIFIER}))*)",
    re.IGNORECASE,
)


@dataclass
class Lineage:
    """Collects the data sets of one node."""

    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)
    temporary: set[str] = field(default_factory=set)

    def datasets(self) -> Datasets:
        unwanted = self.temporary | {""}
        return Datasets(frozenset(self.reads - unwanted), frozenset(self.writes - unwanted))

    def add_script(self, script: str) -> None:
        if not script:
            return
        script = _hide_placeholders(script)
        for tokens in _statements(script):
            text = script[tokens[0].start : tokens[-1].end + 1]
            if tree := _parse(text):
                self._add_tables(tree)
            else:
                self._add_mentions(text)

    def _add_tables(self, tree: exp.Expr) -> None:
        from sqlglot import exp

        targets = list(_targets(tree))
        for table in tree.find_all(exp.Table):
            if not isinstance(table.this, exp.Identifier):  # a function, such as generate_series
                continue
            name = ".".join(_spell(part.name, quoted=bool(part.args.get("quoted"))) for part in table.parts)
            if any(table is target for target in targets):
                self.writes.add(name)
                if tree.find(exp.TemporaryProperty) or (table.parent and table.parent.args.get("temporary")):
                    self.temporary.add(name)
            elif not _is_cte(table) and not table.find_ancestor(exp.Reference, exp.Index, exp.Drop, exp.Lock):
                self.reads.add(name)

    def _add_mentions(self, statement: str) -> None:
        bare = re.sub(r"'[^']*'|--.*|/\*[\s\S]*?\*/", " ", statement)
        ctes = {dataset_name(name) for name in re.findall(r"(?i)\b(\w+)\s+as\s*\(", bare)}
        for mention in MENTION.finditer(" ".join(bare.split())):
            name = dataset_name(mention["name"])
            if mention["write"]:
                self.writes.add(name)
            elif name not in ctes and name not in {"stdin", "select"}:
                self.reads.add(name)


def _statements(script: str) -> Iterator[list[Token]]:
    from sqlglot import Dialect, TokenError, TokenType

    for dialect in DIALECTS:
        tokenizer = Dialect.get_or_raise(dialect).tokenizer()
        with suppress(TokenError):  # the tokens before the error remain
            tokenizer.tokenize(script)
            break
    for is_end, tokens in groupby(tokenizer.tokens, lambda token: token.token_type is TokenType.SEMICOLON):
        if not is_end:
            yield list(tokens)


def _parse(statement: str) -> exp.Expr | None:
    from sqlglot import exp, parse_one

    logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of each statement that it cannot parse
    for dialect in DIALECTS:
        with suppress(Exception):  # on odd input the parser raises more than its own errors
            tree = parse_one(statement, dialect=dialect)
            if not isinstance(tree, exp.Command):
                return tree
    return None


def _targets(tree: exp.Expr) -> Iterator[exp.Expr]:
    """The nodes of `tree` that name what it changes."""
    from sqlglot import exp

    for node in tree.walk():
        if isinstance(node, exp.TruncateTable):
            yield from node.expressions
        elif isinstance(node, (exp.Create, exp.Drop, exp.Alter)) and node.kind not in {"TABLE", "VIEW"}:
            continue
        elif isinstance(node, exp.Drop):
            yield from node.find_all(exp.Table)
        elif isinstance(node, exp.Copy) and not node.args.get("kind"):  # COPY ... TO
            continue
        elif isinstance(node, (exp.DML, exp.Create, exp.Alter, exp.AlterRename, exp.Into)):
            yield node.this.this if isinstance(node.this, exp.Schema) else node.this


def _is_cte(table: exp.Table) -> bool:
    """Whether a WITH in scope defines this name. In `WITH t AS (SELECT * FROM t)` the inner t is a table."""
    from sqlglot import exp

    inner: exp.Expr = table
    while not table.db and (outer := inner.parent):
        visible = []
        if isinstance(outer, exp.With):
            visible = outer.expressions if outer.recursive else outer.expressions[: inner.index]
        else:
            visible = (
                [] if isinstance(inner, exp.With) else getattr(outer.args.get("with_"), "expressions", [])
            )
        if any(cte.alias.lower() == table.name.lower() for cte in visible):
            return True
        inner = outer
    return False


def _hide_placeholders(script: str) -> str:
    """Spells each `${name}` as part of an identifier, in a way that survives lower-casing."""
    return PLACEHOLDER.sub(lambda found: f"__param{found[1].encode().hex()}__", script)


def _spell(identifier: str, *, quoted: bool) -> str:
    name = identifier if quoted else identifier.lower()
    return re.sub(
        r"__param((?:[0-9a-f]{2})+)__",
        lambda found: "${" + bytes.fromhex(found[1]).decode(errors="replace") + "}",
        name,
    )


def dataset_name(text: str) -> str:
    parts = re.findall(IDENTIFIER, _hide_placeholders(text))
    return ".".join(_spell(part.strip('"`'), quoted=part[0] in '"`') for part in parts)
