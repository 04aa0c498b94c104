"""A job's nodes beside their graph, on the command line."""

DIAMOND = """
nodes:
  - {name: a, run: "true"}
  - {name: b, after: a, for_each: [p], run: "true"}
  - {name: c, after: a, run: "true"}
  - {name: d, after: [b, c], run: "true"}
"""


def test_a_terminal_gets_the_lines_and_a_pipe_only_the_columns(shell):
    shell.write("jobs/x.yaml", DIAMOND)
    shell("deploy", "-y")
    shell("run", "x", "--wait")
    assert "\n  b[p]  " in shell("show", "x@last").stdout

    shell.env |= {"FORCE_COLOR": "1", "TERM": "dumb"}
    shown = shell("--ascii", "show", "x@last").stdout
    assert all(f"\n  {line} " in shown for line in ("*-.  a", "* |  b", "| |  b[p]", "| *  c", "*-'  d"))
    assert "*-'  d" in shell("--ascii", "job", "show", "x").stdout
