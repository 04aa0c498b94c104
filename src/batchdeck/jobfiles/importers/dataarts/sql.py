"""SQL nodes. DataArts pastes parameters into the script, whereas Batchdeck binds or splices them."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from batchdeck.jobfiles.importers.dataarts.parameters import REFERENCE, with_plain_references
from batchdeck.jobfiles.importers.dataarts.records import pairs_in
from batchdeck.jobfiles.importers.dataarts.sources import NodeSource
from batchdeck.jobfiles.importers.drafts import NodeDraft, SqlDraft
from batchdeck.model.errors import InvalidInput

COMMENT = r"(?P<comment>--[^\n]*|/\*(?![+!]).*?\*/)"
OTHER_PIECES = (
    r"(?P<end>;)"
    r"""|"[^"]*"|`[^`]*`"""  # a name in quotes
    r"|(?P<tag>\$\w*\$).*?(?P=tag)"  # a body such as $$ ... $$
    r"|\$\{[^{}\s]+\}|\w+|."
)
# The typed literal `date '...'` is one piece. Only DWS takes a backslash in a string as it is.
TYPE = r"(?i:date|interval|time(?:stamp)?(?:tz)?(?:\s*\([0-9]\))?(?:\s+with(?:out)?\s+time\s+zone)?)"
STRING = rf"(?:(?P<type>{TYPE})\s*)?'(?P<string>(?:%s|'')*)'"
STANDARD_PIECE = re.compile("|".join([COMMENT, STRING % r"[^']", OTHER_PIECES]), re.DOTALL)
ESCAPING_PIECE = re.compile("|".join([COMMENT, STRING % r"[^'\\]|\\.", OTHER_PIECES]), re.DOTALL)

DATA_STATEMENTS = {"select", "insert", "update", "delete", "with", "merge", "replace", "values", "call"}
SCHEMA_STATEMENTS = {"create", "drop", "alter", "truncate", "analyze", "comment", "grant", "revoke", "do"}
CREATE_AS = re.compile(r"\s*create\s+(?:\w+\s+)*?table\b.*\b(?:select|values)\b", re.IGNORECASE | re.DOTALL)
# A string after any other word is a literal of that type, or belongs to a clause that takes no value.
WORDS_BEFORE_VALUES = {
    *("select", "distinct", "where", "having", "on", "and", "or", "not", "between", "like", "ilike", "rlike"),
    *("regexp", "case", "when", "then", "else", "from", "to", "in", "by", "limit", "offset"),
}
INTERVAL_UNIT = re.compile(r"\s*(?:year|quarter|month|week|day|hour|minute|second)", re.IGNORECASE)
# PostgreSQL cannot tell the type of a value that is bound in these places, and takes a string there as text.
FUNCTION_OF_ANY_TYPE = re.compile(
    r"concat|concat_ws|format|count|num_(?:non)?nulls|jsonb?_(?:build_object|build_array|object_agg)"
)
NULL_TEST = re.compile(r"[\s)]*(?:is\s+(?:not\s+)?null|isnull|notnull)\b", re.IGNORECASE)
CLAUSE_WORDS = {"select", "where", "having", "group", "order", "limit", "update"}
DLI_CONNECTION = "dli"  # DataArts reaches DLI without a connection
SPLICEABLE = re.compile(r"[A-Za-z0-9_]+")


def translate_sql(source: NodeSource, node: NodeDraft) -> None:
    """Make the node run its script on its connection."""
    script = source.parameters.carry(_with_arguments(source.code(), source))
    # A value with a quote in it ends or opens a string, so it is part of the script's own syntax.
    script = source.pasting.paste(script, unless=lambda value: not re.search(r"""['"\\]""", value))
    rewriter = _Rewriter(source)
    path = source.keep(rewriter.rewrite(script), ".sql")
    node.sql = SqlDraft(_connection(source), path, _commit(source.kind, rewriter.first_words))


def _with_arguments(script: str, source: NodeSource) -> str:
    """Fill in the script's arguments. A parameter of the job outranks an argument of the same name."""
    arguments = pairs_in(source.properties.text("scriptArgs"), "=", "scriptArgs")
    parameters = source.parameters.originals

    def fill(reference: re.Match[str]) -> str:
        name = reference[1].removeprefix("dlf.")
        argument = arguments.get(name, "")
        if not argument:  # the editor lists every variable, so a blank one has its value elsewhere
            return reference[0]
        if name not in parameters:
            return argument
        if not parameters[name].strip() and with_plain_references(argument) != f"${{{name}}}":
            raise InvalidInput(f"the job's blank parameter {name} hides its script argument. Remove one.")
        return reference[0]

    return REFERENCE.sub(fill, script)


class _Rewriter:
    """Goes through a carried script, and gives each parameter the form that its place allows."""

    def __init__(self, source: NodeSource) -> None:
        self.first_words: set[str] = set()  # of its statements, in lower case
        self._source = source
        self._statement: list[str] = []  # the pieces of this statement so far, but for comments and blanks
        self._grouping_strings: set[str] = set()

    def rewrite(self, script: str) -> str:
        """Return the script as a `sql` node takes it."""
        pattern = ESCAPING_PIECE
        if self._source.kind == "DWSSQL":
            pattern = STANDARD_PIECE
        self._grouping_strings = _grouping_strings(pattern.finditer(script))
        return pattern.sub(self._rewrite_piece, script)

    def _rewrite_piece(self, piece: re.Match[str]) -> str:
        text = piece[0]
        if piece["comment"]:
            return REFERENCE.sub(r"\1", text)
        if piece["end"]:
            self._statement = []
            return text
        if REFERENCE.search(text):
            text = self._with_values(piece)
        if text.strip():
            if not self._statement:
                self.first_words.add(text.lower())
            self._statement.append(text.lower())
        return text

    def _with_values(self, piece: re.Match[str]) -> str:
        parameters = self._source.parameters
        names = parameters.used_in(parameters.require_known(piece[0]))
        if not self._takes_bound_value(piece):
            return self._spliced(piece[0])
        is_plain_value = REFERENCE.fullmatch(piece["string"]) and not piece["type"]
        if not is_plain_value and all(SPLICEABLE.fullmatch(parameters.sample(name)) for name in names):
            return piece[0]
        return self._bound(piece)

    def _takes_bound_value(self, piece: re.Match[str]) -> bool:
        if not piece["string"] or "\\" in piece["string"] or not self._statement:
            return False
        if piece["string"] in self._grouping_strings:
            return False
        if self._statement[0] not in DATA_STATEMENTS and not CREATE_AS.match(" ".join(self._statement)):
            return False
        if piece["type"]:
            return not INTERVAL_UNIT.match(piece.string, piece.end())
        previous = self._statement[-1]
        return previous in WORDS_BEFORE_VALUES or not re.search(r"[\w']$", previous)

    def _bound(self, piece: re.Match[str]) -> str:
        value = ":" + self._source.pasting.name_for(piece["string"].replace("''", "'"))
        type_name = (piece["type"] or "").lower()
        if type_name == "date":
            value = f"date({value})"  # SQLite would cast the text to a number
        elif type_name:
            value = f"cast({value} as {type_name})"
        elif self._source.kind == "DWSSQL" and self._has_no_type(piece):
            value = f"cast({value} as text)"
        # Spaces keep `like'${x}'and` from becoming `like:xand`.
        if re.search(r'[\w"\]):]', piece.string[piece.start() - 1]):
            value = f" {value}"
        if re.match(r"\w", piece.string[piece.end() : piece.end() + 1]):
            value = f"{value} "
        return value

    def _has_no_type(self, piece: re.Match[str]) -> bool:
        """Say whether nothing around a string tells PostgreSQL its type."""
        after = piece.string[piece.end() :].lstrip()
        previous = self._statement[-1]
        if NULL_TEST.match(after):
            return previous in WORDS_BEFORE_VALUES or previous in ("(", ",")
        if previous not in ("(", ",") or not after.startswith((",", ")")):
            return False
        return bool(FUNCTION_OF_ANY_TYPE.fullmatch(_word_before_bracket(self._statement)))

    def _spliced(self, text: str) -> str:
        parameters = self._source.parameters
        text = self._source.pasting.paste(text, unless=SPLICEABLE.fullmatch, split_dates=True)
        for name in parameters.used_in(text):
            if not SPLICEABLE.fullmatch(parameters.sample(name)):
                raise InvalidInput(
                    f"its script has a date like {parameters.sample(name)} where no value can be bound, and "
                    "only letters, digits and _ can be spliced in. Use a parameter for each part of the date."
                )
        return text


def _grouping_strings(pieces: Iterator[re.Match[str]]) -> set[str]:
    """Return the strings in expressions that must be repeated exactly, as those of GROUP BY must.

    To a server, two bound values are never the same expression.
    """
    strings = set()
    statement: list[str] = []
    for piece in pieces:
        if piece["end"]:
            statement = []
        elif piece["string"] and REFERENCE.search(piece["string"]):
            clause = next((word for word in _backwards(statement) if word in CLAUSE_WORDS), "")
            if clause == "group" or (clause == "order" and "distinct" in statement):
                strings.add(piece["string"])
        else:
            statement.append(piece[0].lower())
    return strings


def _backwards(statement: list[str]) -> Iterator[str]:
    """Yield an unfinished statement's pieces backward, without the brackets that it has closed."""
    depth = 0
    for piece in reversed(statement):
        if piece == ")":
            depth += 1
        elif not depth:
            yield piece
        elif piece == "(":
            depth -= 1


def _word_before_bracket(statement: list[str]) -> str:
    """Return the name of the function whose arguments an unfinished statement ends in."""
    pieces = _backwards(statement)
    for piece in pieces:
        if piece == "(":
            return next(pieces, "")
    return ""


def _connection(source: NodeSource) -> str:
    """Return the node's connection. One here names its database, so each database needs its own."""
    connection = source.setting("connectionName")
    database = source.setting("database")
    if not connection and source.kind == "DLISQL":
        connection = DLI_CONNECTION
    if not connection:
        raise InvalidInput("it has no connectionName.")
    if re.search(r"[$#][{\[]", connection + database):
        raise InvalidInput("a variable chooses its connection or its database, which are fixed here.")
    url = source.surroundings.connections.get(connection, "")
    if not database or _leads_to(url, database):
        return connection
    return f"{connection}_{database}"


def _leads_to(url: str, database: str) -> bool:
    """Say whether the URL ends in that database, as postgresql://host/shop and sqlite:///shop.db do."""
    host_and_path = url.partition("://")[2]
    path = PurePosixPath(host_and_path.partition("/")[2].partition("?")[0])
    return database in (path.name, path.stem)


def _commit(kind: str, first_words: set[str]) -> str | None:
    """Return `each` for a script that one transaction cannot hold. Only DWS can roll back a schema change."""
    transactional = {*DATA_STATEMENTS, "set", "("}
    if kind == "DWSSQL":
        transactional |= SCHEMA_STATEMENTS
    if first_words <= transactional:
        return None
    return "each"
