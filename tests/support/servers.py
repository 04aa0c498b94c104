"""Servers on loopback: a webhook, SMTP and Redis."""

import json
import os
import shutil
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.postgres import free_port
from support.shell import wait_for


def program(name, package):
    found = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"{name} is not installed: apt-get install {package}"
        )
    return found


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _serving(server):
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    with server:
        yield server
        server.shutdown()


@contextmanager
def webhook():
    """`status` is what it answers, `messages` what it accepted, and clearing `answers` makes it hang."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            server.requests += 1
            if not server.answers.is_set():
                server.answers.wait()
                return
            if server.status == 200 and body:
                server.messages.append(json.loads(body))
            self.send_response(server.status)
            self.send_header("Location", "/login")  # for a status that redirects
            self.end_headers()
            self.wfile.write(b'{"requestId": "1"}')  # Opsgenie's plug-in wants one

        do_GET = do_POST

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.status, server.requests, server.messages, server.answers = 200, 0, [], threading.Event()
    server.url = f"json://127.0.0.1:{server.server_port}/"
    server.answers.set()
    with _serving(server):
        yield server
        server.answers.set()


@contextmanager
def smtp():
    """It refuses the recipients in `unknown`."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                if line.upper().startswith(b"RCPT") and any(name in line.decode() for name in server.unknown):
                    self.wfile.write(b"550 no such user\r\n")
                    continue
                if line.upper().startswith(b"DATA"):
                    self.wfile.write(b"354 go on\r\n")
                    server.mails.append(b"".join(iter(self.rfile.readline, b".\r\n")))
                self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")

    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    server.mails = []
    server.unknown = set()
    server.url = f"mailto://127.0.0.1:{server.server_address[1]}?from=deck@example.com&to=oncall@example.com&mode=insecure"
    with _serving(server):
        yield server


class Redis:
    """It keeps nothing on disk, so it restarts empty."""

    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [
            program("redis-server", "redis-server"),
            "--bind",
            "127.0.0.1",
            "--port",
            str(self.port),
            "--save",
            "",
        ]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port))

    def stop(self):
        self._process.kill()
        self._process.wait()
