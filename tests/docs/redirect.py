"""Runs a Python program with its sockets kept to the sandbox: `redirect.py PROGRAM ARGUMENT...`.

A default address, as in `radiofix watch` or `Subscriber()`, leaves no text to substitute, so
default ports are translated here. Any address that is not the sandbox's is refused.
"""

import json
import os
import runpy
import socket
import sys

HOST = "127.0.0.1"
PORTS = {int(port): free for port, free in json.loads(os.environ["SANDBOX_PORTS"]).items()}
allowed_ports = {0, *PORTS.values()}
real_bind, real_connect, real_lookup = socket.socket.bind, socket.socket.connect, socket.getaddrinfo


def translate(host, port):
    port = PORTS.get(port, port)
    if host not in (HOST, "localhost") or port not in allowed_ports:
        raise PermissionError(f"{host}:{port} is outside the sandbox")
    return HOST, port


def bind(self, address):
    is_client = address == ("", 0)  # paho binds this before it connects
    real_bind(self, (HOST, 0) if is_client else translate(*address[:2]))
    allowed_ports.add(self.getsockname()[1])


def connect(self, address):
    real_connect(self, translate(*address[:2]))


def lookup(host, port, *arguments, **options):
    return real_lookup(*translate(host, port), *arguments, **options)


if __name__ == "__main__":
    socket.socket.bind, socket.socket.connect, socket.getaddrinfo = bind, connect, lookup
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
