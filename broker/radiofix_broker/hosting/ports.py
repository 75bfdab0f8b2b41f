"""Taking a port to listen on."""

import errno
import os
import socket

from radiofix_schemas.errors import RadiofixError

LOOPBACK = "127.0.0.1"


def listen(host: str, port: int, option: str) -> socket.socket:
    """A listening socket, on any free port if `port` is 0. `option` is how a user picks another."""
    try:
        return socket.create_server((host, port), backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise RadiofixError(
                f"port {port} is already in use: stop what listens there,"
                f" or choose another port with {option}"
            ) from error
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise RadiofixError(f"cannot listen on {host}, port {port}: {cause}") from error
