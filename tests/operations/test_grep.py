"""Searching logs."""

from itertools import chain

import pytest

from batchdeck.model.errors import InvalidInput
from batchdeck.model.people import Role
from batchdeck.operations.changes.manual_runs import RunTest
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.queries.details import logs_of
from batchdeck.operations.queries.grep.matcher import Pattern
from batchdeck.operations.queries.grep.search import search
from batchdeck.store import people, tables
from support.world import refs

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA=="


def grep(context, text, where="", **options):
    return list(chain.from_iterable(search(context, Pattern(text, **options), where)))


def with_log(world, data):
    world.daily("a", "run: echo replaced")
    world.deploy()
    world.run_for("3h")
    logs_of(world.context, "a@last").tries[0].log.path.write_bytes(data)


def test_every_try_is_searched_newest_first_within_what_the_person_may_read(world, monkeypatch):
    monkeypatch.setattr("batchdeck.operations.queries.grep.search._TRIES_AT_ONCE", 2)
    monkeypatch.setattr("batchdeck.operations.queries.grep.search._IDS_AT_ONCE", 3)
    world.daily("a", "project: shop", "run: echo Disk full; exit 1", "retries: 1")
    world.daily("b", "project: office", "run: echo disk [sda] is fine", cron="0 3 * * *")
    world.deploy()
    world.run_for("4h")
    world.act(Rerun(refs("b@last")))
    world.do(Rerun(refs("a@last")))

    def found(*arguments, context=world.context, **options):
        lines = grep(context, *arguments, **options)
        return [(line.row.job.name, line.attempt.run, line.attempt.number) for line in lines]

    assert found("disk", ignore_case=True) == [("b", 2, 1), ("b", 1, 1), ("a", 1, 2), ("a", 1, 1)]
    assert found("^Disk .*l$") == found("sk", "project:shop") == [("a", 1, 2), ("a", 1, 1)]
    assert len(found("k [sda", fixed=True)) == 2

    with world.transactions.write() as tx:
        people.put(tx.db, people.User("dev", Role.DEVELOPER, ["office"], KEY))
        people.put(tx.db, people.User("other", Role.OPERATOR, ["office"], KEY))
    world.do(RunTest("b", biz="yesterday"), context=world.as_user("dev"))
    world.settle()
    assert len(found("sk", context=world.as_user("dev"))) == 3
    assert found("sk", context=world.as_user("other")) == [("b", 2, 1), ("b", 1, 1)]


def test_a_log_that_a_worker_sent_is_searched(world):
    with_log(world, b"")
    data = b"".join(b"row %d\n" % number for number in range(1, 30_001))
    with world.transactions.write() as tx:
        try_id = tx.db.scalar(tables.tries.update().values(executor="celery").returning(tables.tries.c.id))
        for start in range(0, len(data), 50_000):
            part = data[start : start + 50_000]
            tx.db.execute(
                tables.log_chunks.insert().values(try_id=try_id, ends_at=start + len(part), data=part)
            )
    assert [line.number for line in grep(world.context, "0000$")] == [10_000, 20_000, 30_000]


@pytest.mark.sqlite_only
def test_lines_are_found_in_logs_of_any_content(world):
    long_line = b"\x00\xff" * 32_765 + b"the needle" + b"x" * 300_000 + b"the needle"
    lines = [
        "#│ the needle".encode(),
        b"the \x1b[1mneedle\x1b[0m \x1b]0;title\x07in colour\r",
        *[b"hay"] * 50_000,
        long_line,
        b"the needle 10%\rthe needle 99%\rdone",
        b"the needle, unfinished",
    ]
    data = b"\n".join(lines)
    with_log(world, data)
    coloured, long, progress, last = grep(world.context, "the needle")
    assert [line.number for line in (coloured, long, progress, last)] == [2, 50_003, 50_004, 50_005]
    assert (coloured.text, progress.text) == ("the needle in colour", "the needle 99%")
    assert long.text[long.start : long.end] == "the needle" and len(long.text) < 1100
    assert data[last.offset :] == b"the needle, unfinished"
    assert grep(world.context, "^$") == []


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("pattern", "words"),
    [("", "empty"), ("a(", "not a regular"), ("[[:digit:]]", "class"), ("(a+)+$", "takes too long")],
)
def test_a_bad_pattern_is_refused(world, monkeypatch, pattern, words):
    monkeypatch.setattr("batchdeck.operations.queries.grep.matcher.SECONDS_FOR_A_BLOCK", 0.05)
    with_log(world, b"a" * 60 + b"!\n")
    with pytest.raises(InvalidInput, match=words):
        grep(world.context, pattern)


@pytest.mark.sqlite_only
def test_only_the_opening_lines_are_left_out_and_a_long_line_is_searched_whole(world):
    lines = ["#│ " + "h" * 20_000 + "mark", "#│ mark", "output", "#│ mark", "BEGIN" + "z" * 70_000 + " FIN"]
    with_log(world, "\n".join([*lines, "y" * 1_200_000 + " mark"]).encode())
    assert [line.number for line in grep(world.context, "mark")] == [4, 6]
    assert [line.number for line in grep(world.context, "BEGIN.*FIN")] == [5]
