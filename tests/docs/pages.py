"""Reading the manual: its blocks, tables and command lines."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt
from typer.core import TyperGroup

from batchdeck.cli.commands import load_all
from batchdeck.cli.main import split_globals

ROOT = Path(__file__).parents[2]
NAMES = [
    "README.md",
    "CHANGELOG.md",
    *sorted(str(file.relative_to(ROOT)) for file in ROOT.glob("docs/**/*.md")),
]


@dataclass(frozen=True)
class Block:
    heading: str
    language: str
    text: str

    @property
    def file(self):
        """The file that a block names in a comment on its first line."""
        found = re.match(r"# (\S+\.yaml)\n", self.text)
        return found and found[1]

    @property
    def lines(self):
        return self.text.replace("\\\n", " ").splitlines()


class Page:
    def __init__(self, name):
        self.path = ROOT / name
        self.headings, self.blocks, self.links, self.spans = [], [], [], []
        self._rows = []
        tokens = MarkdownIt().enable("table").parse(self.path.read_text(encoding="utf-8"))
        for before, token in zip([None, *tokens], tokens, strict=False):
            if token.type == "fence":
                self.blocks.append(Block(self.headings[-1], token.info, token.content))
            elif token.type == "tr_open":
                self._rows.append([])
            elif token.type == "inline":
                self._read_inline(token, before.type)

    def _read_inline(self, token, inside):
        if inside == "heading_open":
            self.headings.append(token.content)
        elif inside in ("th_open", "td_open"):
            self._rows[-1].append((inside, token.content))
        self.spans += [one.content for one in token.children if one.type == "code_inline"]
        self.links += filter(None, (one.attrGet("href") or one.attrGet("src") for one in token.children))

    @property
    def anchors(self):
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in self.headings}

    def table(self, first_column):
        """The rows of the table whose first column has this title, without their backticks."""
        rows, is_it = [], False
        for row in self._rows:
            if row[0][0] == "th_open":
                is_it = row[0][1] == first_column
            elif is_it:
                rows.append([text.strip("`") for _, text in row])
        assert rows, f"{self.path.name} has no table that starts with {first_column}"
        return rows


def words_of(line):
    """What follows `batchdeck` on a line, up to a pipe or redirection; None if it is another program's."""
    found = re.match(r"(?:\$ )?(?:sudo -u \S+ |[A-Z_]+=\S+ )*batchdeck(?: |$)(.*?)(?: [|>&].*)?$", line)
    return found and shlex.split(found[1], comments=True)


@cache
def _application():
    return load_all()


def command_of(words):
    """The command that these words name, and the words left for it."""
    command, rest = _application(), split_globals(words)[0]
    while isinstance(command, TyperGroup) and rest and not rest[0].startswith("-"):
        assert rest[0] in command.commands, f"there is no command {rest[0]}"
        command, rest = command.commands[rest[0]], rest[1:]
    return command, rest


def options_of(command):
    return {"-h", "--help", *(spelling for one in command.params for spelling in one.opts)}
