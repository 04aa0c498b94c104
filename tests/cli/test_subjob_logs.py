"""`logs` of a node that runs a subjob."""


def test_a_subjob_node_gives_the_logs_of_its_child(shell):
    shell.job("scoring", "run: echo no model; exit 3")
    shell.job("sales", "nodes: [{name: score, job: scoring}]")
    shell.deploy()
    parent = shell.json("run", "sales")["id"]
    shell.drain()
    done = shell("logs", parent, "score")
    assert "no model" in done.stdout and "scoring@" in done.stderr
    assert "has run" not in shell("logs", parent).stderr
