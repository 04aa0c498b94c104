import contextlib
import os
import signal
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from batchdeck.nodes import masker, start_masker
from batchdeck.nodes.masker import Masker, mask


@pytest.fixture
def start(tmp_path):
    started = []

    def start(script, program="/bin/sh"):
        environment = {
            "PATH": os.defpath,
            "TMPDIR": str(tmp_path),
            "BATCHDECK_MASK": masker.pack({"hunter2": "KEY"}),
            "BATCHDECK_OUTPUT": str(tmp_path / "output"),
        }
        with (tmp_path / "log").open("ab") as log:
            command = [sys.executable, "-I", "-S", start_masker.__file__, program, "-c", script]
            started.append(
                subprocess.Popen(
                    command, cwd=tmp_path, env=environment, stdout=log, stderr=log, start_new_session=True
                )
            )
        return started[-1]

    os.mkfifo(tmp_path / "gate")
    yield start
    for process in started:
        with process, contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def log(tmp_path):
    return (tmp_path / "log").read_text


@pytest.mark.parametrize(
    ("text", "values", "masked"),
    [
        ("a sécret, sécret", ["sécret", ""], "a ***, ***"),
        ("<abcdef>", ["abcd", "cdef"], "<***>"),
        ("<abcd> <ab>", ["ab", "abcd"], "<***> <***>"),
        ("aaaaa", ["aa"], "***"),
        ("{\nfirst-line\n}, first-line }", ["{\nfirst-line\n}"], "***, *** }"),
    ],
)
def test_mask(text, values, masked):
    assert mask(text, values) == masked


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(st.text("ab\n", max_size=6)), st.lists(st.text("ab\n", min_size=1, max_size=5), max_size=3))
def test_how_the_stream_is_cut_makes_no_difference(pieces, values):
    stream = Masker(values)
    masked = (
        b"".join(stream.feed(piece.encode()) for piece in pieces) + stream.feed(b"", last=True)
    ).decode()
    assert masked == mask("".join(pieces), values)
    assert not any(value in masked for value in values)


def test_output_is_live_and_a_split_value_is_hidden(start, log, until, tmp_path):
    process = start("printf 'using hun'; read _ < gate; printf 'ter2 hunt' >&2; exit 3")
    until(lambda: log() == "using ")
    (tmp_path / "gate").write_text("\n")
    assert (process.wait(), log()) == (3, "using *** hunt")


def test_the_command_sees_an_ordinary_environment(start, log):
    assert start("echo ${BATCHDECK_MASK-unset} ${LC_CTYPE-unset}; yes | head -1; seq 99999").wait() == 0
    assert log().split() == ["unset", "unset", "y", *map(str, range(1, 100000))]


def test_exit_codes(start, log):
    assert start("kill -TERM $$").wait() == 143
    assert start("", program="no-such-shell").wait() == 127
    assert "Cannot run no-such-shell" in log()


def test_it_outlives_term_to_mask_the_last_words(start, log, until):
    process = start("trap 'echo bye hunter2; exit 7' TERM; echo ready; while :; do :; done")
    until(lambda: log() == "ready\n")
    os.killpg(process.pid, signal.SIGTERM)
    assert (process.wait(), log()) == (7, "ready\nbye ***\n")


def test_a_background_child_is_not_waited_for_and_stays_masked(start, log, until, tmp_path):
    assert start("(read _ < gate; echo late hunter2) & echo done").wait() == 0
    assert log() == "done\n"
    (tmp_path / "gate").write_text("\n")
    until(lambda: log() == "done\nlate ***\n")


def test_the_output_file_never_holds_a_secret(start, tmp_path):
    for line in ("a=plain", "b=1hunter2"):
        assert start(f'echo {line} >> "$BATCHDECK_OUTPUT"; ! grep -s hunter2 output').wait() == 0
    assert (tmp_path / "output").read_text() == f"a=plain\nb=1{masker.SECRET_IN_OUTPUT}KEY\0"


def test_a_killed_masker_leaves_no_raw_output_behind(start, log, until, tmp_path):
    process = start('echo a=hunter2 >> "$BATCHDECK_OUTPUT"; echo "$BATCHDECK_OUTPUT"; read _ < gate')
    until(lambda: log().endswith("\n"))
    process.kill()
    process.wait()
    assert not os.path.exists(log().strip())
    assert sorted(file.name for file in tmp_path.iterdir()) == ["gate", "log"]


def test_colours_inside_a_value_do_not_give_it_away_wherever_the_stream_is_cut():
    written = b"\x1b[31m\x1b[KBearer tops\x1b[m\x1b[Kecret \x1b[1mrejected\x1b[0m"
    for cut in range(len(written)):
        hiding = Masker(["topsecret"])
        masked = hiding.feed(written[:cut]) + hiding.feed(written[cut:], last=True)
        assert masked == b"\x1b[31m\x1b[KBearer *** \x1b[1mrejected\x1b[0m"


@given(st.dictionaries(st.text(st.characters(), min_size=1), st.just("KEY")))
def test_any_value_reaches_the_masker_as_it_is(names):
    packed = masker.pack(names)
    assert packed.isascii() and "\0" not in packed
    assert masker.unpack(packed) == names


def test_the_masker_loads_none_of_the_slow_modules():
    command = [sys.executable, "-I", "-S", "-X", "importtime", start_masker.__file__, "true"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "batchdeck.nodes.masker" in loaded
    assert not loaded & {"collections", "enum", "re", "typing"}
