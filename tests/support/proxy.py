"""A TCP link on loopback that can be cut or stalled."""

import contextlib
import socket
import threading
from urllib.parse import urlsplit

from tests.support.servers import free_port

HOST = "127.0.0.1"


class Proxy:
    """Stands before a local server. Use `url` in place of the server's."""

    def __init__(self, url):
        parts = urlsplit(url)
        self._target = (HOST, parts.port)
        self._listener = socket.create_server((HOST, free_port()))
        self.url = f"{parts.scheme}://{HOST}:{self._listener.getsockname()[1]}"
        self._links = []
        self._down = False
        self._flowing = threading.Event()
        self._flowing.set()

    def cut(self):
        """Break every connection. New ones can be made."""
        while self._links:
            link = self._links.pop()
            with contextlib.suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)
            link.close()

    @contextlib.contextmanager
    def down(self):
        """Break every connection, losing what a stall holds, and break each new one too."""
        self._down = True
        self.cut()
        try:
            yield
        finally:
            self._down = False

    @contextlib.contextmanager
    def stalled(self):
        """Pass nothing on, while both ends believe that they are connected."""
        self._flowing.clear()
        try:
            yield
        finally:
            self._flowing.set()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                if self._down:
                    near.close()
                    continue
                try:
                    far = socket.create_connection(self._target)
                except OSError:
                    near.close()
                    continue
                for end in (near, far):  # before `cut` can close it, which would end this loop
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._links += [near, far]
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=self._pump, args=pair, daemon=True).start()

    def alter(self, data, *, to_server):
        """What to pass on in place of some bytes. Raising OSError breaks the connection."""
        return data

    def _pump(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self._flowing.wait()
                sink.sendall(self.alter(data, to_server=sink.getpeername() == self._target))
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()
