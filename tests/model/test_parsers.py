"""Date expressions, dates, durations, filters and REFs: what they mean, and that no text crashes them."""

from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from batchdeck.model.cron import parse_cron
from batchdeck.model.errors import InvalidInput
from batchdeck.model.expressions import evaluate
from batchdeck.model.filters import Term, check_filter, parse_filter, spell_filter
from batchdeck.model.refs import parse_ref
from batchdeck.model.text import printable
from batchdeck.model.times import Period, format_duration, iso, parse_date, parse_duration, parse_point
from support.world import at

NOW = at("2026-03-10T12:00")


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("${yyyy-mm-dd}", "2024-03-30"),
        ("$bizdate/$cyctime", "20240330/20240331031500"),
        ("${yyyymmdd-7*2}", "20240316"),
        ("${yyyymm-1}", "202402"),
        ("${yyyy+1}", "2025"),
        ("${yy/mm}/01", "24/03/01"),
        ("$[yyyy-mm-dd hh24:mi-1]", "2024-03-30 03:15"),
        ("$[hh24-1/24]", "01"),  # the clocks went forward at 02:00
        ("$[hh24mi-20/24/60]", "0155"),
        ("$[add_months(yyyymmdd,-1)]", "20240229"),
        ("$$5 and $${yyyy} and $HOME", "$5 and ${yyyy} and $HOME"),
    ],
)
def test_date_expressions(written, value):
    assert evaluate(written, at("2024-03-31T03:15+02:00"), date(2024, 3, 31), "Europe/Berlin") == value


@pytest.mark.parametrize(
    "written", ["${HOME}", "${YYYYMMDD}", "${yyyymmdd", "$[yyyy-1/7]", "${yyyy-999999}", "${}"]
)
def test_what_is_no_date_expression_is_refused(written):
    with pytest.raises(InvalidInput):
        evaluate(written, NOW, date(2026, 3, 10), "UTC")


@pytest.mark.parametrize("text", ["2026-03-07", "2026/3/7", "20260307", "-3d", " -3D "])
def test_dates(text):
    assert parse_date(text, date(2026, 3, 10)) == date(2026, 3, 7)


def test_a_date_with_the_year_last_is_ambiguous():
    with pytest.raises(InvalidInput, match="ambiguous"):
        parse_date("03/01/2026")


@pytest.mark.parametrize(
    ("text", "shown"), [("500ms", "500ms"), ("90", "1m30s"), ("1h 30m", "1h30m"), ("1.5d", "1d12h")]
)
def test_durations(text, shown):
    assert format_duration(parse_duration(text)) == shown


def test_business_dates_lie_a_day_before_their_slots():
    first, last = Period(biz="2026-03-01..2026-03-02").bounds("Asia/Tokyo", NOW)
    assert (iso(first, "Asia/Tokyo"), iso(last, "Asia/Tokyo")) == (
        "2026-03-02T00:00:00+09:00",
        "2026-03-03T23:59:59+09:00",
    )


def test_filter_terms():
    assert parse_filter('Orders !status:Failed,canceled owner:"data eng" o\'neil') == (
        Term("", ("Orders",)),
        Term("status", ("failed", "canceled"), negated=True),
        Term("owner", ("data eng",)),
        Term("", ("o'neil",)),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("staus:failed", '"status"'),
        ("status:broken", "choose from"),
        ('job:"a', "quote"),
        ("id:x", "number"),
        ("job:", "value"),
    ],
)
def test_filter_mistakes(text, message):
    with pytest.raises(InvalidInput, match=message):
        parse_filter(text)


def near(*pieces):
    return st.lists(st.one_of(st.sampled_from(pieces), st.text(max_size=3)), max_size=8).map("".join)


@given(
    near(
        "job:",
        "status:",
        "failed",
        "time:",
        "biz:",
        "id:",
        "..",
        "-24h",
        "9999",
        "2026-03-01",
        "T02:00",
        '"',
        "'",
        ",",
        "!",
        " ",
    )
)
def test_a_filter_is_refused_or_can_be_spelled_again(text):
    with suppress(InvalidInput):
        check_filter(text)
        terms = parse_filter(text)
        if not any({'"', "'"} <= {*value} for term in terms for value in term.values):
            assert parse_filter(spell_filter(terms)) == terms


@given(near("a", "@", "last", "2026-03-01", "T", "02:00", "+08:00", "Z", "#", "99999999999", "-", "d", "h"))
def test_a_ref_is_refused_or_names_a_time(text):
    with suppress(InvalidInput):
        ref = parse_ref(text)
        point = ref if isinstance(ref, int) else parse_point(ref.when, "UTC", NOW)
        assert isinstance(point, (int, date))


@given(
    near(
        "${",
        "$[",
        "}",
        "]",
        "yyyy",
        "mm",
        "dd",
        "hh24",
        "-",
        "+",
        "999999",
        "*",
        "/24",
        "/60",
        "add_months(",
        ",",
        ")",
        "$$",
    )
)
def test_an_expression_is_refused_or_gives_text(text):
    with suppress(InvalidInput):
        assert isinstance(evaluate(text, NOW, date(2026, 3, 10), "Europe/Berlin"), str)


@given(
    st.lists(near("*", "/", "-", ",", "5", "0", "31", "L", "#", "mon", "jan"), min_size=5, max_size=5).map(
        " ".join
    )
)
def test_a_cron_expression_is_refused_or_has_times(text):
    with suppress(InvalidInput):
        assert parse_cron(text).times


@given(near("\x1b", "[", "]", "31m", "2;x", "\x07", "\x9b", "\r", "\u202e"))
def test_printable_text_has_no_control_characters(text):
    assert all(letter >= " " or letter in "\n\t" for letter in printable(text))
    assert "\x9b" not in printable(text, colours=True)


def test_only_colours_survive_in_a_log():
    assert (
        printable("\x1b[31mred\x1b[0m \x1b]2;title\x07\x1b[2Jclear", colours=True)
        == "\x1b[31mred\x1b[0m clear"
    )
