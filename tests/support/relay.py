"""A TCP relay on loopback, which stands for a network link that can fail."""

import socket
import threading
from contextlib import suppress


class Relay:
    """Passes connections from its own `port` to the server's. Use it in a `with`."""

    def __init__(self, server_port):
        self._server_port = server_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = []
        self._is_cut = False
        self._flowing = threading.Event()
        self._flowing.set()
        self._fatal_request = None
        self._fatal_after = b""
        self._hung = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cut()
        _hang_up(self._listener)

    def reroute(self, url):
        """Return the server's URL, changed so that it leads through the relay."""
        return url.replace(f":{self._server_port}", f":{self.port}")

    def cut(self):
        """End every connection, and each new one at once, as when the server is down."""
        self._is_cut = True
        sockets, self._sockets = self._sockets, []
        for connection in sockets:
            _hang_up(connection)
        self._flowing.set()

    def silence(self):
        """Keep connections open, but pass nothing in either direction, not even their end."""
        self._flowing.clear()

    def hang(self):
        """Swallow all that the open connections send, but serve new ones, as a proxy that hangs may."""
        self._hung.update(self._sockets)

    def mend(self):
        self._is_cut = False
        self._flowing.set()

    def cut_before_answer_to(self, request, after=b""):
        """Cut the link once the server has answered these bytes, which come later than the bytes `after`.

        The server has then done what was asked, and the client never hears so.
        """
        self._fatal_after = after
        self._fatal_request = request

    @property
    def is_cut(self):
        return self._is_cut

    def _accept(self):
        with suppress(OSError):  # the listener has been closed
            while True:
                self._connect(self._listener.accept()[0])

    def _connect(self, client):
        server = socket.socket()
        self._sockets += [client, server]
        if self._is_cut or server.connect_ex(("127.0.0.1", self._server_port)):
            _hang_up(client, server)
            return
        is_doomed = threading.Event()
        for source, target, inspect in (
            (client, server, self._inspect_request),
            (server, client, self._inspect_answer),
        ):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(
                target=self._pump, args=[source, target, inspect, is_doomed], daemon=True
            ).start()

    def _pump(self, source, target, inspect, is_doomed):
        with suppress(OSError):  # either end may go at any time
            while data := source.recv(65536):
                self._flowing.wait()
                inspect(data, is_doomed)
                if source not in self._hung:
                    target.sendall(data)
        self._flowing.wait()
        _hang_up(source, target)

    def _inspect_request(self, data, is_doomed):
        if self._fatal_after in data:
            self._fatal_after = b""
        if self._fatal_request and not self._fatal_after and self._fatal_request in data:
            self._fatal_request = None
            is_doomed.set()

    def _inspect_answer(self, _data, is_doomed):
        if is_doomed.is_set():
            self.cut()


def _hang_up(*sockets):
    for connection in sockets:
        with suppress(OSError):  # it is not connected any more
            connection.shutdown(socket.SHUT_RDWR)
        connection.close()
