"""An HTTP proxy on loopback that refuses every other host, and notes its name. It never looks a name up.

It relays what is meant for loopback, because some programs honour HTTP_PROXY but not NO_PROXY, and must still reach the
scripted provider.
"""

import contextlib
import selectors
import signal
import socket
import socketserver
import threading
from collections.abc import Iterator
from urllib.parse import urlsplit

from ...drivers.environment import LOOPBACK

MAX_HOSTS = 50
_CHUNK = 1 << 16
_REFUSAL = b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\nacp-conform has closed the network; see --network.\n"


class RefusingProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, refused: list[str]) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.refused = refused


class _Connection(socketserver.StreamRequestHandler):
    server: RefusingProxy
    rbufsize = 0  # what follows the request's head must stay in the socket, to be relayed
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(OSError, ValueError):  # it hung up, or does not speak HTTP
            method, target, version = self.rfile.readline(_CHUNK).decode("ascii").split()
            headers = b""
            while (line := self.rfile.readline(_CHUNK)).strip() and len(headers) < _CHUNK:
                headers += line
            url = urlsplit(f"//{target}" if method == "CONNECT" else target)
            if url.hostname not in LOOPBACK:
                self._refuse(url.hostname)
                return
            with socket.create_connection((url.hostname, url.port or 80)) as server:
                if method == "CONNECT":
                    self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                else:
                    path = url._replace(scheme="", netloc="").geturl() or "/"
                    server.sendall(f"{method} {path} {version}\r\n".encode() + headers + b"\r\n")
                _relay(self.request, server)

    def _refuse(self, host: str | None) -> None:
        refused = self.server.refused
        if host and host not in refused and len(refused) < MAX_HOSTS:
            refused.append(host)
        self.request.sendall(_REFUSAL)
        self.request.shutdown(socket.SHUT_WR)
        while self.request.recv(_CHUNK):  # closing on an unread body would reset the connection, and lose the refusal
            pass


def _relay(one: socket.socket, other: socket.socket) -> None:
    """Until either end closes, so that the provider sees a hang-up at once."""
    with selectors.DefaultSelector() as selector:
        selector.register(one, selectors.EVENT_READ, (one, other))
        selector.register(other, selectors.EVENT_READ, (other, one))
        while True:
            for key, _ in selector.select():
                source, sink = key.data
                if not (data := source.recv(_CHUNK)):
                    return
                sink.sendall(data)


@contextlib.contextmanager
def refusing(refused: list[str]) -> Iterator[str]:
    """Serve in a thread, and yield the proxy's URL. Each host that it refuses is added to `refused`."""

    def serve() -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # the main thread chooses when to take it
        proxy.serve_forever(0.1)

    with RefusingProxy(refused) as proxy:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_address[1]}"
        finally:
            proxy.shutdown()
