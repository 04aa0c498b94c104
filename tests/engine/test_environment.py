"""What a real node is given."""

import json

from support.shell import past, schedule


def test_the_environment_is_a_short_list(shell):
    shell.write("batchdeck.yaml", "pass_env: WANTED\ntimezone: Asia/Tokyo")
    shell.write("sub/keep")
    shell.job(
        "a",
        schedule(),
        "owner: me\nworkdir: sub\nenv: {A: env, B: env}\nparams: {B: '${yyyymmdd}'}",
        "run: env > ../trace",
    )
    shell.deploy()
    shell("serve", "--until-idle", env={"WANTED": "1", "UNWANTED": "1"})
    given = dict(line.split("=", 1) for line in shell.read())
    assert (given["A"], given["B"], given["WANTED"]) == ("env", past(-1).replace("-", ""), "1")
    assert (given["BATCHDECK_SCHEDULED_AT"], given["BATCHDECK_OWNER"]) == (f"{past()}T02:00:00+09:00", "me")
    assert not {"UNWANTED", "BATCHDECK_HOME", "BATCHDECK_BASE"} & given.keys()
    assert f"B={given['B']}" in shell("logs", f"a@{past()}").stdout


def test_a_failing_line_fails_the_node_and_when_has_three_outcomes(shell):
    nodes = [
        {"name": "lines", "run": "false\necho reached >> trace"},
        {"name": "bash", "shell": "bash", "run": "[[ 1 ]]"},
        *({"name": f"when{code}", "when": f"exit {code}", "run": "true"} for code in range(3)),
        {"name": "folder", "run": 'mkdir "$BATCHDECK_OUTPUT"'},
        {"name": "blanks", "run": 'printf "%9000s" done > "$BATCHDECK_OUTPUT"'},
        {"name": "chatty", "run": 'head -c 1100000 /dev/zero > "$BATCHDECK_OUTPUT"'},
    ]
    shell.job("a", f"nodes: {json.dumps(nodes)}")
    shell.deploy()
    done = shell.json("run", "a", "--wait", status=1)
    assert [node["status"] for node in done["nodes"]] == [
        "failed",
        "success",
        "success",
        "skipped",
        "failed",
        "failed",
        "failed",
        "failed",
    ]
    assert shell.read() == []


def test_a_python_file_runs_as_deployed_and_as_itself(shell):
    shell.write("lib/helper.py", "WORD = 'beside'")
    shell.write(
        "lib/main.py", "import sys, helper\nprint(helper.WORD, __name__, __file__[-11:], sys.argv[1:])\n1 / 0"
    )
    shell.job("a", "params: {v: a b}\nnodes: {name: n, python: {file: lib/main.py, args: ['$${v}']}}")
    shell.deploy()
    shell.write("lib/main.py", "print('edited, not deployed')")
    said = shell("run", "a", "--wait", status=1).stdout
    assert "beside __main__ lib/main.py ['$a b']" in said and "line 3, in <module>\n    1 / 0" in said


def test_no_secret_is_stored_from_an_output_or_a_connection(shell):
    shell.write("secrets.env", "KEY=tangerine-42\nDW=postgresql+psycopg://me:plum-77@127.0.0.1:1/x\n", 0o600)
    shell.write("batchdeck.yaml", "connections: {dw: {secret: DW}}")
    nodes = [
        {"name": "a", "run": 'echo "k=$KEY" >> "$BATCHDECK_OUTPUT"'},
        {"name": "b", "sql": {"connection": "dw", "query": "select 1"}},
    ]
    shell.job("a", f"secrets: KEY\nnodes: {json.dumps(nodes)}")
    shell.deploy()
    assert shell.json("run", "a", "--wait", status=1)["outputs"] == {}
    stored = b"".join(file.read_bytes() for file in (shell.path / ".batchdeck").rglob("*") if file.is_file())
    assert b"tangerine" not in stored and b"plum-77" not in stored


def test_run_with_wait_is_an_engine_for_that_instance_only(shell):
    shell.job("overdue", schedule(), "run: echo overdue >> trace")
    shell.job("child", "run: echo child >> trace; echo from the child")
    shell.job("a", schedule(), "nodes: {name: s, job: child}")
    shell.deploy()
    assert "from the child" in shell("run", "a", "--wait").stdout
    assert shell.read() == ["child"]
