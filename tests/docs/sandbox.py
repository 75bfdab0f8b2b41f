"""A scratch machine on which the examples run.

Examples run as written, apart from the tables below. PATH holds only radiofix, a simulated `iw`,
a few harmless programs and the stand-ins of `stand_ins.py`, so no other tool can run by accident.
`redirect.py` translates the ports of default addresses, and refuses addresses that are not ours.

These blocks rest on stand-ins. All others run for real, except for a `pip install` line.

- README.md, `make demo`: the recipe of `demo` runs for real, and that of `test` is only looked up.
- agents.md and deploying.md, with systemd: packages, users and installs are only recorded. Files
  are written for real, and each unit's command is started with the unit's variables.
- deploying.md, Compose and Kubernetes: no container runs. Names are checked against deploy/, and
  the `radiofix` commands run for real beside a plain `radiofix up`.
"""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import sys
import time
from pathlib import Path

import httpx

from tests.docs import stand_ins
from tests.docs.pages import CHECKOUT
from tests.support.live import Client, office_scan
from tests.support.processes import SCRIPTS, Process
from tests.support.radios import Tools, iw_scan
from tests.support.servers import HOST, free_port, need_program
from tests.support.waiting import wait_until

PORTS = (1880, 1883, 8883, 6379, 8080, 8081, 8443, 9101, 9102, 9103)  # each stands for a free one
SUBSTITUTIONS = {
    r"https://map\.example\.org(:8443)?": f"https://{HOST}:8443",
    r"\b(site\.local|homeassistant\.local|localhost|HOST|0\.0\.0\.0)\b": HOST,
    r"\bmosquitto_sub\b": f"mosquitto_sub -h {HOST} -p 1883",
    rf"\b({'|'.join(map(str, PORTS))})\b": "{port}",
    r"(?<![\w./*})])/(?=\w)": "{root}/",  # every absolute path
}
ENVIRONMENT = {
    "HOME": "{root}/home",  # and with it the user's data and state folders
    "TMPDIR": "{root}/tmp",
    "MPLCONFIGDIR": "{root}/../../matplotlib",  # tests share its font cache
    "CURL_CA_BUNDLE": "map.crt",
    "RADIOFIX_SCANNER": "iw",
    "RADIOFIX_INTERVAL": "0.1",
    "PYTHONUNBUFFERED": "1",
    "PYTHONFAULTHANDLER": "1",
    "TZ": "UTC",
    "TERM": "xterm",
    "COLUMNS": "160",
}
LAN = {"RADIOFIX_BIND": HOST}  # for Mosquitto; plain `up` refuses it

INHERITED = ("PYTHONPATH", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LD_LIBRARY_PATH")
SAVE_STATE = """
for V in $(compgen -v); do case $V in RADIOFIX_* | [[:lower:]]*) declare -p "$V";; esac; done
declare -f
printf 'cd %q' "$PWD"
"""
HERE = Path(__file__).parent


def get(url, verify=False, **options):
    """The response of a server that the test started, once it listens. HTTPS takes `verify`."""

    def response():
        with contextlib.suppress(httpx.ConnectError):
            return httpx.get(url, timeout=60, trust_env=False, verify=verify, **options)

    return wait_until(response, url)


class Job(Process):
    """A shell command. Signals go to its whole process group, as they do from a terminal."""

    def __init__(self, script, env, **options):
        variables = [f"{name}={value}" for name, value in env.items()]
        bash = need_program("bash"), "--norc", "-euo", "pipefail", "-c", f"trap : TERM\n{script}"
        super().__init__("env", "-i", *variables, *bash, start_new_session=True, **options)

    def stop(self, signal_number=signal.SIGTERM):
        try:
            self._signal(signal_number)
            wait_until(self._has_ended, self._describe_hang, 30)
        finally:
            self._signal(signal.SIGKILL)
        return self.wait()

    def _describe_hang(self):
        self._signal(signal.SIGABRT)  # with PYTHONFAULTHANDLER, Python prints each thread's stack
        time.sleep(1)
        return f"the end of:\n{self.output}"

    def _has_ended(self):
        _ = self.stdout  # a terminal that nobody reads blocks its writer
        return not self.running

    def _signal(self, number):
        if self.running:
            os.killpg(self.pid, number)


class TerminalJob(Job):
    """A command whose input and output are a terminal."""

    def __init__(self, script, env, **options):
        self._near, self._far = os.openpty()
        self._shown = b""
        os.set_blocking(self._near, False)
        script = f"exec <&{self._far} >&{self._far}\n{script}"
        super().__init__(script, env, pass_fds=[self._far], **options)

    @property
    def stdout(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                self._shown += os.read(self._near, 1 << 16)
        return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]|\r", "", self._shown.decode(errors="replace"))

    def press_enter(self):
        os.write(self._near, b"\n")

    def __exit__(self, *_):
        self.stop()
        os.close(self._near)
        os.close(self._far)


class Sandbox(contextlib.ExitStack):
    """`folder` is the working directory, and `root` stands for `/`. Jobs stop when it closes."""

    def __init__(self, scratch):
        super().__init__()
        self.folder, self.root = scratch / "work", scratch / "root"
        self.ports = {port: free_port() for port in PORTS}
        self._state = scratch / "state.sh"
        self._state.touch()
        self._tools = Tools(scratch / "bin")
        for path in ("home", "tmp", "etc/systemd/system", "etc/redis"):
            (self.root / path).mkdir(parents=True)
        shutil.copytree(CHECKOUT / "deploy", self.folder / "deploy")
        (self.folder / "agents").mkdir()
        for file in ("Makefile", "pyproject.toml", "agents/pyproject.toml"):
            shutil.copy(CHECKOUT / file, self.folder / file)
        for name in ("radiofix", "radiofix-agent"):
            self._add_script(name, HERE / "redirect.py", SCRIPTS / name)
        self._add_script("python", HERE / "redirect.py")
        for name in stand_ins.TOOLS:
            self._add_script(name, HERE / "stand_ins.py", name)
        self.allow("sh", "cat", "cp", "tee")
        self.carry_to(4, 3)

    def allow(self, *programs):
        """Put real programs on PATH."""
        for name in programs:
            (self._tools.folder / name).symlink_to(need_program(name))

    def carry_to(self, x, y, floor="1"):
        """Have the radio hear what it would at a point of the simulated office."""
        self._tools.install_iw(*(iw_scan(office_scan(x, y, floor, seed)) for seed in range(12)))

    def wait_for_scans(self, count):
        """Wait until the radio has been read this many more times."""
        enough = len(self._tools.calls) + count
        wait_until(lambda: len(self._tools.calls) >= enough, f"{count} scans")

    def wait_for_device(self, name):
        """A device's location, once the dashboard on the default port shows it."""
        url = f"{self.url('http', 8080)}/api/sites/default/devices"
        found = wait_until(lambda: [one for one in get(url).json() if one["device"] == name], name)
        return found[0]

    def wait_for_worker(self):
        """Wait until the worker on the default broker has a model."""
        with Client(self.url("mqtt", 1883)) as client:
            wait_until(
                lambda: [
                    s for s in client.got("status/worker") if s["online"] and not s.get("problem")
                ]
            )

    def serve(self, port, server):
        """Let a server of the test be the one at a port that the examples use."""
        self.ports[port] = server.port

    @property
    def store_url(self):
        """The default store, once a command has made it."""
        (file,) = self.root.glob("home/**/store.db")
        return f"sqlite:///{file}"

    def url(self, scheme, port):
        return f"{scheme}://{HOST}:{self.ports[port]}"

    def records(self, kind):
        """The text of what the stand-ins have recorded, by name."""
        folder = self.root / "records" / kind
        files = sorted(filter(Path.is_file, folder.rglob("*")))
        return {str(file.relative_to(folder)): file.read_text() for file in files}

    def run(self, command, status=0, **env):
        """Run a command to its end. Later ones inherit its variables, functions and directory."""
        save = f"unset {' '.join(env)}\n{{ {SAVE_STATE} }} > {shlex.quote(str(self._state))}"
        check = "(exit $?)"  # bash -e overlooks a failure on the left of &&
        job = self._start(Job, f"{self.redirect(command)}\n{check}\n{save}", env)
        assert job.wait() == status, f"{command}\n{job.output}"
        assert "Traceback" not in job.stderr, job.stderr
        return job

    def start(self, command, *, terminal=False, **env):
        """Start a command in the background."""
        return self._start(TerminalJob if terminal else Job, self.redirect(command), env)

    def up(self, command="radiofix up", **env):
        """Start a `radiofix up`, and wait until it prints its addresses."""
        job = self.start(command, **env)
        job.page, job.broker = job.wait_for(r"Dashboard +(\S+)\s+Broker +(\S+)").groups()
        return job

    def python(self, source):
        """Save a program, and return the command that runs it."""
        (self.folder / "example.py").write_text(self.redirect(source))
        return "python example.py"

    def redirect(self, text):
        text = text.replace(str(self.root), "")  # in a command that the product printed
        for pattern, replacement in SUBSTITUTIONS.items():
            text = re.sub(pattern, lambda found, new=replacement: self._fill(new, found[0]), text)
        ours = {f"{HOST}:{port}" for port in self.ports.values()}
        foreign = set(re.findall(r"https?://([^/\s]+)", text)) - ours
        assert not foreign, f"SUBSTITUTIONS has nothing for {foreign}"
        return text

    def _fill(self, template, found=""):
        return template.format(root=self.root, port=found.isdigit() and self.ports[int(found)])

    def _start(self, kind, script, extra):
        env = {name: os.environ[name] for name in INHERITED if name in os.environ}
        env |= {name: self._fill(value) for name, value in ENVIRONMENT.items()}
        env |= {"PATH": self._tools.folder, "SANDBOX_ROOT": self.root}
        env |= {"SANDBOX_PORTS": json.dumps(self.ports)} | extra
        script = f"{self._state.read_text()}\n{script}"
        return self.enter_context(kind(script, env, cwd=self.folder))

    def _add_script(self, name, *arguments):
        command = shlex.join([sys.executable, "-P", *map(str, arguments)])
        script = self._tools.folder / name
        script.write_text(f'#!/bin/sh\nCALLED_AS="$0" exec {command} "$@"\n')
        script.chmod(0o755)
