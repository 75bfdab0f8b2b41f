"""Running the system's scanning tools."""

import os
import shutil
import subprocess

from radiofix_agent.scanners.base import ScanError

TIMEOUT_SECONDS = 20.0  # nmcli itself waits up to 15 s for a scan
SYSTEM_FOLDERS = ("/usr/sbin", "/sbin")  # Debian keeps iw here, off a user's PATH


def find(tool: str) -> str | None:
    """A tool's path, if it is installed."""
    return shutil.which(tool, path=os.pathsep.join([*os.get_exec_path(), *SYSTEM_FOLDERS]))


def run(tool: str, *arguments: str, advice: str) -> subprocess.CompletedProcess[str]:
    """Run a tool, untranslated. `advice` is what to do if it is missing or hangs."""
    path = find(tool)
    if path is None:
        raise ScanError(f"{tool} is not installed: {advice}")
    try:
        return subprocess.run(
            [path, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env={**os.environ, "LC_ALL": "C"},
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ScanError(f"{tool} timed out after {TIMEOUT_SECONDS:.0f} s: {advice}") from None
