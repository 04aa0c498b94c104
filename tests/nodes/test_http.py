import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from batchdeck.model.errors import BatchdeckError
from batchdeck.nodes.http import program as http
from support.postgres import free_port

TRICKY = 'a/b?c=d&e #", "admin": "ü<'


class Echo(BaseHTTPRequestHandler):
    """Answers /404 with that status, and anything with its own path and body."""

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        self.send_response(int(self.path[1:]) if self.path[1:].isdigit() else 200)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(self.path.encode() + self.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Echo) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def post(server, spec):
    def post(path, params=None, secrets=(), **config):
        http.run(spec({"url": server.url + path, "method": "POST", **config}, params, secrets))
        return server.requests[-1]

    return post


def test_a_value_stays_one_value(post):
    request = post(
        "/${up}/x?q=${v}", {"v": TRICKY, "up": ".."}, headers={"X-V": "${v}"}, body={"k": ["${v}"]}
    )
    assert request.path == "/%2E%2E/x?q=a%2Fb%3Fc%3Dd%26e%20%23%22%2C%20%22admin%22%3A%20%22%C3%BC%3C"
    assert request.headers["X-V"].encode("latin-1").decode() == TRICKY
    assert request.headers["Content-Type"] == "application/json"
    assert json.loads(request.body) == {"k": [TRICKY]}


def test_json_text_can_hold_numbers(post):
    request = post("/", {"v": TRICKY, "n": "42"}, body='{"a": "<${v}>", "b": ${n}, "c": ${v}}')
    assert json.loads(request.body) == {"a": f"<{TRICKY}>", "b": 42, "c": TRICKY}


@pytest.mark.parametrize(
    ("content_type", "sent"),
    [
        ("application/x-www-form-urlencoded", b"v=a%26+b"),
        ("text/xml", b"v=a&amp; b"),
        ("text/plain", b"v=a& b"),
    ],
)
def test_text_is_escaped_for_its_content_type(post, content_type, sent):
    assert post("/", {"v": "a& b"}, headers={"content-type": content_type}, body="v=${v}").body == sent


def test_a_line_break_never_reaches_a_header(post, server):
    with pytest.raises(BatchdeckError, match="line break"):
        post("/", {"v": "a\r\nX-Admin: 1"}, headers={"X-V": "${v}"})
    assert not server.requests


def test_the_status_decides(post):
    post("/404", expect=[200, 404])
    with pytest.raises(BatchdeckError, match="answered 200 OK, where 201 was expected"):
        post("/200", expect=[201])
    with pytest.raises(BatchdeckError, match=r"302 Found, where 2xx .* /elsewhere"):
        post("/302")


def test_an_encoded_secret_stays_out_of_the_log(post, monkeypatch, capsys):
    monkeypatch.setenv("TOKEN", 'hunter2/"ü')
    post("/?t=${TOKEN}", secrets=["TOKEN"], body={"t": "${TOKEN}"})
    assert "hunter2" not in capsys.readouterr().out


def test_a_secret_may_be_the_address(server, spec, monkeypatch):
    monkeypatch.setenv("HOOK", server.url + "/hook")
    http.run(spec({"url": "${HOOK}/x", "method": "POST"}, secrets=["HOOK"]))
    assert server.requests[0].path == "/hook/x"


def test_failures_say_what_to_do(server, spec):
    with pytest.raises(BatchdeckError, match="Check that the server is running"):
        http.run(spec({"url": f"http://127.0.0.1:{free_port()}/"}))
    with pytest.raises(BatchdeckError, match="URL cannot be used"):
        http.run(spec({"url": "127.0.0.1/x"}))
    with pytest.raises(BatchdeckError, match=r"Add ABSENT=\.\.\. to secrets.env"):
        http.run(spec({"url": server.url}, secrets=["ABSENT"]))


def test_a_password_that_is_written_in_the_url_is_not_logged(server, spec, capsys):
    http.run(spec({"url": server.url.replace("://", "://ada:hunter22@"), "method": "POST"}))
    assert "POST http://ada:***@" in capsys.readouterr().out
