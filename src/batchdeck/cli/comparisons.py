"""`diff`."""

from typing import Annotated

import typer

from batchdeck.cli import options as o
from batchdeck.cli.diff_text import print_diffs
from batchdeck.cli.indicator import until_output
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import heading, print_command, print_json, print_log_line, say, status, table
from batchdeck.model.diffs import MOST_LINES
from batchdeck.operations.queries.comparisons import comparing
from batchdeck.operations.queries.comparisons.wording import Section, opening, sections

app = typer.Typer()


@app.command()
@until_output("Comparing")
def diff(
    ref: o.Ref, full: Annotated[bool, typer.Option("--full", help="Cut no diff or list short.")] = False
) -> None:
    """Show what changed since an instance's job last succeeded."""
    row, comparison = comparing.diff(invocation.context, ref)
    most_lines = None if full else MOST_LINES
    if invocation.as_json:
        print_json({"instance": row.to_json(), **comparison.to_json(most_lines)})
        return
    say((comparison.this.name, "bold"), "  ", status(row.status_word))
    say(opening(comparison))
    for section in sections(comparison, most_lines):
        _print_section(section)


def _print_section(section: Section) -> None:
    heading(section.title)
    table(None, section.rows, indent="  ", wrap=True)
    for command in section.commands:
        print_command(command)
    if section.excerpt:
        print_diffs(section.excerpt, "--full shows all.")
    for line in section.log_lines:
        print_log_line(line)
    if section.remark:
        say(f"  {section.remark}")
