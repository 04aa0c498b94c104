import pytest

from batchdeck.model.credentials import without_credentials
from batchdeck.model.locations import check_password_is_escaped, with_passwords_masked


@pytest.mark.parametrize(
    ("password", "shown"),
    [("hunter2", "***"), ("$ecret1", "***"), ("${half", "***"), ("${PW}", "${PW}"), ("$DB_PW", "$DB_PW")],
)
def test_a_written_password_is_masked_and_a_name_is_not(password, shown):
    assert with_passwords_masked(f"ftp://ada:{password}@host/in") == f"ftp://ada:{shown}@host/in"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("ftp://ada@example.com:hunter2@host/in", "ftp://ada@example.com:***@host/in"),
        ("ftp://ada:hun/ter 2@host/in", "ftp://ada:***@host/in"),
        ("https://host/a?day=1&X-Amz-Signature=f00&b=2", "https://host/a?day=1&X-Amz-Signature=***&b=2"),
    ],
)
def test_other_ways_to_write_a_credential_are_masked(text, shown):
    assert with_passwords_masked(text) == without_credentials(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        "sftp://ada@host:22/in/a@b.csv",
        "http://[::1]:8080/a@b",
        "http://host:${PORT}/a@b?token=${TOKEN}",
        "curl http://host:8080 -d ada@example.com",
        "see http://host: it names ada@example.com",
        "in/order_key=5?token=x",
    ],
)
def test_what_is_no_credential_stays(text):
    assert with_passwords_masked(text) == text


@pytest.mark.parametrize(
    "url",
    [
        "sftp://ada:pw@host:22/a@b",
        "sftp://host:/a@b",
        "http://[::1]:80?to=a@b",
        "zip://a::ftp://ada:pw@host/a",
    ],
)
def test_an_at_sign_further_on_is_no_broken_password(url):
    check_password_is_escaped(url)
