"""The embedded broker in a process of its own, which ends with its parent.

On a thread it would wait for the GIL after each system call, so a busy worker would starve it.
The parent writes the worker's user name, and keeps the pipe open. The child answers with a line
once it listens, and then with each count of scans that it sheds.
"""

import logging
import os
import secrets
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Self

from radiofix_broker.hosting.ports import LOOPBACK, listen
from radiofix_broker.hosting.shedding import ADVICE, ShedLog
from radiofix_broker.mqtt import Broker, BrokerError

log = logging.getLogger(__name__)

RESTART_SECONDS = 1.0


class EmbeddedProcess:
    """Listens on loopback while in a `with` block, and is restarted if it dies.

    It accepts scans only while a client whose address is `worker` subscribes to them.
    """

    def __init__(self, port: int = 0) -> None:
        self._reserved = listen(LOOPBACK, port, "--mqtt-port")
        self.address = Broker(host=LOOPBACK, port=self._reserved.getsockname()[1])
        self.worker = replace(self.address, username=secrets.token_hex(8))
        self.on_shed: Callable[[str, int], None] = ShedLog()
        """Called with the cause, and how many more scans have been shed."""
        self._closing = threading.Event()
        self._supervisor = threading.Thread(target=self._supervise, name="broker", daemon=True)

    def __enter__(self) -> Self:
        self._reserved.close()
        self._start()
        if not (self._child.stdout and self._child.stdout.readline()):
            raise BrokerError("the embedded broker did not start, for the reason above")
        self._supervisor.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        while self._supervisor.is_alive():
            self._child.kill()  # it holds nothing that outlasts it
            self._supervisor.join(0.5)

    def _start(self) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(self.address.port)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="ascii",
            start_new_session=True,  # Ctrl-C must not reach it before its clients have left
        )
        print(self.worker.username, file=self._child.stdin, flush=True)

    def _supervise(self) -> None:
        while True:
            with self._child:
                for line in self._child.stdout or ():
                    if count := int(line):
                        self.on_shed(ADVICE, count)
            if self._closing.wait(RESTART_SECONDS):
                return
            log.warning("the embedded broker stopped, and is started again")
            self._start()


def _serve(port: int) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # a service manager may signal every process
        signal.signal(number, signal.SIG_IGN)
    from radiofix_broker.hosting.embedded import EmbeddedBroker

    def tell(_cause: str, count: int) -> None:
        print(count, flush=True)  # noqa: T201

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    with EmbeddedBroker(port, worker=sys.stdin.readline().strip(), on_shed=tell):
        tell("", 0)
        sys.stdin.read()
        os._exit(0)  # at once, however many sessions there are, so that the port is free


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
