"""With real processes and default settings, work that went wrong is never a success."""

import json

from support.shell import past, schedule

A = f"a@{past()}"
OUT = '>> "$BATCHDECK_OUTPUT"'


def play(shell, nodes, *more):
    """Return each node's status."""
    listed = [{"name": name, **node} for name, node in nodes.items()]
    shell.job("a", schedule(), f"nodes: {json.dumps(listed)}", *more)
    shell.play()
    return {node["name"]: node["status"] for node in shell.json("show", A)["nodes"]}


def log(shell, node):
    return shell("logs", A, node).stdout


def test_the_default_shell_is_strict_and_says_how_to_mend_that(shell):
    broken_pipe = "no_such_dump | gzip > b.gz"
    nodes = {
        "pipe": {"run": broken_pipe},
        "bare": {"run": broken_pipe, "shell": "bash"},
        "old": {"run": broken_pipe, "shell": "/bin/sh"},
        "own": {"run": "false; true", "shell": "bash +e"},
        "unset": {"run": 'echo "data/$typo"'},
        "cut": {"run": "yes | head -1"},
    }
    statuses = play(shell, nodes)
    assert [name for name, status in statuses.items() if status == "success"] == ["old", "own"]
    assert "write ${typo:-}" in log(shell, "unset")
    assert "sed -n" in log(shell, "cut")


def test_when_skips_only_on_a_quiet_exit_1(shell):
    shell.write("nested.sh", "#!/bin/bash\nexit 1\n", 0o755)
    shell.write("noisy.rc", "echo welcome >&2")
    conditions = {
        "quiet": "test -e nothing",
        "stdout": "echo no; false",
        "nested": "./nested.sh",
        "last_decides": "grep -c x /dev/null; true",
        "chatty_yes": "echo note >&2",
        "crash": "python3 -c 'import nosuch'",
        "missing": "no_such_list | grep x",
        "unset": 'test -n "$typo"',
        "no_newline": "printf oops >&2; false",
    }
    nodes = {name: {"when": when, "run": "true"} for name, when in conditions.items()}
    nodes["traced"] = {"when": "false", "run": "true", "shell": "bash -eux"}
    nodes["startup"] = {"when": "false", "run": "true", "shell": "env BASH_ENV=noisy.rc bash"}
    statuses = play(shell, nodes, "env: {LC_ALL: xx_XX.UTF-8}")
    assert statuses == {
        **dict.fromkeys(("quiet", "stdout", "nested", "traced", "startup"), "skipped"),
        **dict.fromkeys(("last_decides", "chatty_yes"), "success"),
        **dict.fromkeys(("crash", "missing", "unset", "no_newline"), "failed"),
    }
    assert "ModuleNotFoundError" in log(shell, "crash")


def test_a_when_is_masked_and_still_tells_a_crash_from_a_no(shell):
    shell.write("secrets.env", "KEY=tangerine-42\n", 0o600)
    nodes = {"no": {"when": "false", "run": "true"}, "crash": {"when": "echo $KEY >&2; false", "run": "true"}}
    assert play(shell, nodes, "secrets: KEY") == {"no": "skipped", "crash": "failed"}
    assert "***\n" in log(shell, "crash")


def test_lists_and_why_say_that_nodes_were_skipped(shell):
    play(shell, {"load": {"when": "false", "run": "true"}, "other": {"run": "true"}})
    assert "skipped load" in shell("instances").stdout
    assert "skipped load" in shell("why", A).stdout
    assert shell.json("instances")[0]["skipped_nodes"] == ["load"]


def test_a_python_program_that_times_out_keeps_its_output(shell):
    program = "import os, signal; print('so far'); os.killpg(0, signal.SIGTERM); signal.pause()"
    assert play(shell, {"n": {"run": f'python3 -c "{program}"'}}) == {"n": "failed"}
    assert "so far\n" in log(shell, "n")


def test_an_output_arrives_whole_or_fails_its_node(shell):
    shell.write("secrets.env", "DB_PORT=5432\n", 0o600)
    nodes = {
        "block": {"run": rf"printf 'text<<END\none\n\nb=two\nEND\nb=1=2\r\n' {OUT}"},
        "read": {"after": "block", "run": 'printf "%s|%s" "$OUT_block_text" "$OUT_block_b" > trace'},
        "masked": {"run": f"echo last_id=9854321 {OUT}"},
        "second_line": {"run": rf"printf 'a=one\ntwo\n' {OUT}"},
        "overwrites": {"run": rf"printf 'b=1\na=one\nb=two\n' {OUT}"},
        "unclosed": {"run": rf"printf 'a<<END\none\n' {OUT}"},
        "bytes": {"run": rf"printf 'a=caf\351\n' {OUT}"},
    }
    statuses = play(shell, nodes, "secrets: DB_PORT")
    assert [name for name, status in statuses.items() if status == "success"] == ["block", "read"]
    assert shell.read() == ["one", "", "b=two|1=2"]
    causes = {
        "masked": "line 1: last_id holds the value of the secret DB_PORT",
        "second_line": 'line 2: "two" is not key=value',
        "overwrites": "line 3: b was already given another value",
        "unclosed": "never ends",
        "bytes": "not UTF-8",
    }
    assert [name for name, cause in causes.items() if cause not in log(shell, name)] == []


def test_two_outputs_never_share_a_name(shell):
    writers = {name: {"run": f"echo rows={name} {OUT}"} for name in ("load-a", "load_a", "订单", "用户")}
    readers = {
        "latin": {"after": ["load-a", "load_a"], "run": "true"},
        "chinese": {"after": ["订单", "用户"], "run": "true"},
        "apart": {"after": ["load-a", "订单"], "run": "echo $OUT_load_a_rows $OUT____rows > trace"},
    }
    statuses = play(shell, writers | readers)
    assert [statuses[name] for name in readers] == ["failed", "failed", "success"]
    assert "node load-a and" in log(shell, "latin") and shell.read() == ["load-a 订单"]


def test_a_mistyped_name_in_python_arguments_fails(shell):
    nodes = {
        str(place): {"python": {"code": "pass", "args": [argument]}}
        for place, argument in enumerate(("${dya}", "${day:-1}", "${ day }"))
    }
    assert list(play(shell, nodes, "params: {day: 1}").values()) == ["failed", "failed", "success"]
    assert 'did you mean "day"' in log(shell, "0")


def test_export_and_backup_replace_only_their_own_output_unasked(shell):
    play(shell, {"n": {"run": "true"}})
    for command, name in (("export -o", "out.csv"), ("export -o", "out.jsonl"), ("backup", "out.zip")):
        precious = shell.write(name, "id,amount\n1,2\n")
        assert "-y to replace it" in shell(*command.split(), name, status=2).stderr
        assert precious.read_text() == "id,amount\n1,2\n"
        shell(*command.split(), name, "-y")
        shell(*command.split(), name)
        assert precious.read_bytes() != b"id,amount\n1,2\n"
    with (shell.path / "out.csv").open("a") as edited:
        edited.write("my own note\n")
    shell("export", "-o", "out.csv", status=2)
    shell("backup", ".batchdeck/batchdeck.db", "-y", status=2)
