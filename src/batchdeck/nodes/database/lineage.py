"""The tables and files that a node reads and writes. SQL that cannot be parsed gives what can be found."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby

from sqlglot import Dialect, TokenError, TokenType, exp
from sqlglot.tokenizer_core import Token

from batchdeck.model.placeholders import PLACEHOLDER
from batchdeck.nodes.base.handler import Dataset, Datasets
from batchdeck.nodes.database.scripts.trees import parse

# A connection's URL may be a secret, so the dialect is unknown: the first that can parse a statement wins.
DIALECTS = ("postgres", "sqlite", "mysql")

IDENTIFIER = r'"[^"]+"|`[^`]+`|[\w${}]+'
MENTION = re.compile(
    r"\b(?:(?P<write>into(?: table)?|delete from|^update|^copy|^truncate(?: table)?|table|view)|from|join) "
    rf"(?:if (?:not )?exists )?(?P<name>(?:{IDENTIFIER})(?:\.(?:{IDENTIFIER}))*)",
    re.IGNORECASE,
)
STRING_OR_COMMENT = re.compile(r"'[^']*'|--.*|/\*[\s\S]*?\*/")
CTE_NAME = re.compile(r"\b(\w+)\s+as\s*\(", re.IGNORECASE)
HIDDEN_PLACEHOLDER = re.compile(r"__param((?:[0-9a-f]{2})+)__")


@dataclass
class Lineage:
    """Collects the data sets that one node uses through one connection, or its files."""

    connection: str | None = None
    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)
    temporary: set[str] = field(default_factory=set)

    def datasets(self) -> Datasets:
        return Datasets(self._lasting(self.reads), self._lasting(self.writes))

    def _lasting(self, names: set[str]) -> frozenset[Dataset]:
        return frozenset(Dataset(name, self.connection) for name in names - self.temporary if name)

    def add_script(self, script: str) -> None:
        script = _hide_placeholders(script)
        for tokens in _statements(script):
            statement = script[tokens[0].start : tokens[-1].end + 1]
            tree = _parse(statement)
            if tree:
                self._add_tables(tree)
            else:
                self._add_mentions(statement)

    def _add_tables(self, tree: exp.Expr) -> None:
        targets = list(_targets(tree))
        for table in tree.find_all(exp.Table):
            if not isinstance(table.this, exp.Identifier):  # a function, such as generate_series
                continue
            name = _name_of(table)
            if any(table is target for target in targets):
                self.writes.add(name)
                if _is_temporary(table, tree):
                    self.temporary.add(name)
            elif not _is_cte(table) and not _is_only_named(table):
                self.reads.add(name)

    def _add_mentions(self, statement: str) -> None:
        """Add the names that follow words such as FROM and INTO, in a statement that cannot be parsed."""
        bare = STRING_OR_COMMENT.sub(" ", statement)
        ctes = {dataset_name(name) for name in CTE_NAME.findall(bare)}
        for mention in MENTION.finditer(" ".join(bare.split())):
            name = dataset_name(mention["name"])
            if mention["write"]:
                self.writes.add(name)
            elif name not in ctes and name not in {"stdin", "select"}:
                self.reads.add(name)


def dataset_name(text: str) -> str:
    """Return the name of a table as SQL writes it, without quotes and in lower case where it had none."""
    parts = []
    for part in re.findall(IDENTIFIER, _hide_placeholders(text)):
        parts.append(_normal_form(part.strip('"`'), quoted=part[0] in '"`'))
    return ".".join(parts)


def _statements(script: str) -> Iterator[list[Token]]:
    for dialect in DIALECTS:
        tokenizer = Dialect.get_or_raise(dialect).tokenizer()
        with suppress(TokenError):  # the tokens before the error remain
            tokenizer.tokenize(script)
            break
    for is_end, tokens in groupby(tokenizer.tokens, lambda token: token.token_type is TokenType.SEMICOLON):
        if not is_end:
            yield list(tokens)


def _parse(statement: str) -> exp.Expr | None:
    for dialect in DIALECTS:
        tree = parse(statement, dialect)
        if tree is not None:
            return tree
    return None


def _targets(tree: exp.Expr) -> Iterator[exp.Expr]:
    """Yield the parts of a statement that name what it changes."""
    for part in tree.walk():
        if _changes_no_table(part):
            continue
        if isinstance(part, exp.TruncateTable):
            yield from part.expressions
        elif isinstance(part, exp.Drop):
            yield from part.find_all(exp.Table)
        elif isinstance(part, (exp.DML, exp.Create, exp.Alter, exp.AlterRename, exp.Into)):
            target = part.this
            if isinstance(target, exp.Schema):  # a table with a list of its columns
                target = target.this
            yield target


def _changes_no_table(part: exp.Expr) -> bool:
    if isinstance(part, (exp.Create, exp.Drop, exp.Alter)):
        return part.kind not in {"TABLE", "VIEW"}
    return isinstance(part, exp.Copy) and not part.args.get("kind")  # COPY ... TO


def _is_temporary(table: exp.Table, statement: exp.Expr) -> bool:
    if statement.find(exp.TemporaryProperty):
        return True
    return table.parent is not None and bool(table.parent.args.get("temporary"))


def _is_only_named(table: exp.Table) -> bool:
    """Say whether the table stands where none of its rows are read, as in a foreign key."""
    return table.find_ancestor(exp.Reference, exp.Index, exp.Drop, exp.Lock) is not None


def _is_cte(table: exp.Table) -> bool:
    """Say whether a WITH in scope defines this name."""
    if table.db:
        return False
    part: exp.Expr = table
    while part.parent:
        if any(cte.alias.lower() == table.name.lower() for cte in _ctes_for(part, part.parent)):
            return True
        part = part.parent
    return False


def _ctes_for(part: exp.Expr, parent: exp.Expr) -> list[exp.Expr]:
    """Return the CTEs that the parent defines and the part can see.

    A CTE sees only the earlier ones: in `WITH t AS (SELECT * FROM t)` the inner t is a table.
    """
    if isinstance(parent, exp.With):
        if parent.recursive:
            return parent.expressions
        return parent.expressions[: part.index]
    with_clause = parent.args.get("with_")
    if with_clause is None or isinstance(part, exp.With):
        return []
    return list(with_clause.expressions)


def _name_of(table: exp.Table) -> str:
    return ".".join(_normal_form(part.name, quoted=bool(part.args.get("quoted"))) for part in table.parts)


def _normal_form(identifier: str, *, quoted: bool) -> str:
    if not quoted:
        identifier = identifier.lower()
    return _restore_placeholders(identifier)


def _hide_placeholders(script: str) -> str:
    """Spell each `${name}` as part of an identifier, in a way that survives lower-casing."""
    return PLACEHOLDER.sub(lambda found: f"__param{found[1].encode().hex()}__", script)


def _restore_placeholders(identifier: str) -> str:
    def restore(found: re.Match[str]) -> str:
        name = bytes.fromhex(found[1]).decode(errors="replace")
        return "${" + name + "}"

    return HIDDEN_PLACEHOLDER.sub(restore, identifier)
