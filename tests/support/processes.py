"""Programs run in the background, with their output kept."""

import contextlib
import os
import re
import signal
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from tests.support.waiting import wait_until

SCRIPTS = Path(sysconfig.get_path("scripts"))


class Process:
    """Starts at once. As a context manager it is stopped at the end of the block."""

    def __init__(self, *command, env=None, **popen_options):
        self.command = [str(part) for part in command]
        self._folder = tempfile.TemporaryDirectory(prefix="radiofix-output-")
        self._stdout, self._stderr = (Path(self._folder.name, name) for name in ("out", "err"))
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("RADIOFIX_")}
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.popen = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=inherited | {name: str(value) for name, value in (env or {}).items()},
                **popen_options,
            )
        self.pid = self.popen.pid

    @property
    def stdout(self):
        return self._stdout.read_text("utf-8", errors="replace")

    @property
    def stderr(self):
        return self._stderr.read_text("utf-8", errors="replace")

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def running(self):
        return self.popen.poll() is None

    def wait_for(self, pattern, timeout=90.0):
        """The first match of a regular expression in its output. Fails if it ends without one."""

        def found():
            running = self.running
            match = re.search(pattern, self.output)
            assert match or running, f"{self.command} ended without {pattern!r}:\n{self.output}"
            return match

        return wait_until(found, lambda: f"{pattern!r} in:\n{self.output}", timeout)

    def wait(self, timeout=90.0):
        """Wait for it to end by itself, and return its exit status."""
        return self.popen.wait(timeout)

    def stop(self, signal_number=signal.SIGTERM):
        """Ask it to end, and return its exit status."""
        self.popen.send_signal(signal_number)
        try:
            return self.wait(30)
        finally:
            self.kill()

    def kill(self):
        """End it as a crash would."""
        self.popen.kill()
        self.popen.wait()

    @contextlib.contextmanager
    def frozen(self):
        """Keep it from running, while its connections stay open."""
        self.popen.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.popen.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


def start_radiofix(*arguments, **options):
    """A `radiofix` command in the background."""
    return Process(SCRIPTS / "radiofix", *arguments, **options)


def run_radiofix(*arguments, status=0, **options):
    """Run a `radiofix` command to its end, and check its exit status."""
    with start_radiofix(*arguments, **options) as process:
        assert process.wait() == status, process.output
        assert "Traceback" not in process.stderr, process.stderr
    return process
