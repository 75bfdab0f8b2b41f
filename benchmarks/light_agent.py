"""The memory and CPU of `radiofix-agent`, freshly installed, at a scan every 2 s over TLS.

A stand-in for iw prints a synthetic scan of 60 access points, as long as real ones are.
"""

import subprocess
import tempfile
import time
import venv
from pathlib import Path

import psutil

from radiofix_broker.hosting.mosquitto.logins import Login
from radiofix_broker.hosting.mosquitto.roles import Role
from radiofix_broker.hosting.mosquitto.server import SecuredBroker
from tests.support.mqtt import Probe
from tests.support.processes import Process
from tests.support.radios import Tools, iw_entry
from tests.support.servers import free_port
from tests.support.waiting import wait_until

ROOT = Path(__file__).resolve().parents[1]
SECONDS = 60
HEAVY = {"numpy", "scipy", "redis", "pandas"}


def main() -> None:
    """Install the agent both ways, and measure it."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _install(folder / "from-git", f"git+{ROOT.as_uri()}#subdirectory=agents")
        _measure(_install(folder / "from-folder", str(ROOT / "agents")), folder)


def _install(folder: Path, requirement: str) -> Path:
    venv.create(folder, with_pip=True)
    pip, command = folder / "bin/pip", folder / "bin/radiofix-agent"
    subprocess.run([pip, "install", "--quiet", requirement], check=True)
    subprocess.run([command, "survey", "--help"], check=True, capture_output=True)
    listed = subprocess.check_output([pip, "list", "--format=freeze"], text=True).split()
    heavy = HEAVY & {line.partition("==")[0] for line in listed}
    print(f"{folder.name}: {len(listed)} packages; heavy ones: {', '.join(heavy) or 'none'}")
    return command


def _measure(command: Path, folder: Path) -> None:
    tools = Tools(folder / "bin")
    details = "\t\t * a capability of the access point\n" * 70
    tools.install_iw("".join(iw_entry(f"02:00:00:aa:00:{n:02x}", -60) + details for n in range(60)))
    server = SecuredBroker(folder / "broker", free_port(), "127.0.0.1")
    device = server.admit(Login(site="default", name="cart", role=Role.DEVICE))
    watcher = server.admit(Login(site="default", name="watcher", role=Role.DASHBOARD))
    (folder / "password").write_text(device.password or "")
    login = "--username", "cart", "--password-file", folder / "password"
    arguments = "agent", "--broker", device, *login, "--ca-file", device.ca_file
    with (
        server,
        Probe(watcher, "radiofix/default/scan/cart") as site,
        Process(command, *arguments, env=tools.env) as agent,
    ):
        wait_until(lambda: site.heard, lambda: agent.output)
        process = psutil.Process(agent.pid)
        before = process.cpu_times()
        time.sleep(SECONDS)
        user, system, *tool = (a - b for a, b in zip(process.cpu_times(), before, strict=True))
        print(
            f"{len(site.heard) - 1} scans in {SECONDS} s:"
            f" {process.memory_info().rss / 1e6:.1f} MB resident,"
            f" {(user + system) / SECONDS:.2%} of a core,"
            f" and {sum(tool[:2]) / SECONDS:.2%} in the stand-in for iw"
        )


if __name__ == "__main__":
    main()
