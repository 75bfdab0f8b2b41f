"""What the `radiofix` and `radiofix-agent` commands share: environment, logs and errors."""

import contextlib
import io
import logging
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any, cast

import typer
from typer.core import TyperOption

from radiofix_schemas.errors import RadiofixError

WAKE_SECONDS = 0.5


def run(app: typer.Typer) -> None:
    """Run a command. An error that the user can fix ends it with one message and status 1."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    for package in ("", "_agent", "_broker", "_dashboard", "_site", "_store", "_worker"):
        logging.getLogger(f"radiofix{package}").setLevel(logging.INFO)
    cast("io.TextIOWrapper", sys.stdout).reconfigure(encoding="utf-8")  # whatever the locale
    command = typer.main.get_command(app)
    _read_environment(command)
    try:
        command()
    except RadiofixError as error:
        sys.exit(f"error: {describe(error)}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {where}{error.strerror or error}")


def describe(error: RadiofixError) -> str:
    """An error with its hint for the command line."""
    if error.hint and str(error).endswith("?"):
        return f"{error} {error.hint[0].upper()}{error.hint[1:]}"
    return f"{error}; {error.hint}" if error.hint else str(error)


class _WakefulEvent(threading.Event):
    """Waits in slices, since Python runs signal handlers only when the main thread is awake.

    A signal that lands on another thread, or just before the wait, does not wake it.
    """

    def wait(self, timeout: float | None = None) -> bool:
        until = math.inf if timeout is None else time.monotonic() + timeout
        while (left := until - time.monotonic()) > WAKE_SECONDS:
            if super().wait(WAKE_SECONDS):
                return True
        return super().wait(left)


def stop_on_signal() -> threading.Event:
    """An event that Ctrl-C or SIGTERM sets. A second signal ends the process at once."""
    stop = _WakefulEvent()

    def handle(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        # Not on this thread: it may have been interrupted while it held the event's lock.
        setter = threading.Thread(target=stop.set)
        setter.start()
        setter.join(0.1)

    signal.signal(signal.SIGINT, handle)
    signal.signal(signal.SIGTERM, handle)
    return stop


@contextlib.contextmanager
def stopping_on_signal() -> Iterator[threading.Event]:
    """As `stop_on_signal`, until the block ends."""
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop_on_signal()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _read_environment(command: Any) -> None:  # noqa: ANN401 (typer keeps the class private)
    for option in command.params:
        # Install scripts set RADIOFIX_VERSION to a release, which must not turn on --version.
        if isinstance(option, TyperOption) and "--version" not in option.opts:
            name = max(option.opts, key=len).lstrip("-")
            variable = f"RADIOFIX_{name.upper().replace('-', '_')}"
            # RADIOFIX_HISTORY is usually a URL, which `backup` must not read as its flag --history.
            if not (option.is_flag and "://" in os.environ.get(variable, "")):
                option.envvar = variable
    for subcommand in getattr(command, "commands", {}).values():
        _read_environment(subcommand)
