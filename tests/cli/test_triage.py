def test_with_no_engine_triage_says_so_first_and_blames_only_the_missing_file(shell):
    for name in ("here", "gone"):
        shell.job(name, f"schedule: '0 0 * * *'\nwait_for: {name}.csv\nrun: 'true'")
    (shell.path / "here.csv").write_text("1")
    shell("deploy", "-y", "--since", "today")
    first_line, rest = shell("triage").stdout.split("\n", 1)
    assert first_line.startswith("No engine is running")
    assert "gone.csv" in rest and "here.csv" not in rest
    assert [incident["cause"]["job"] for incident in shell.json("triage")] == ["gone"]
    assert "no engine is running to look at its file here.csv" in shell("why", "here@last").stdout
