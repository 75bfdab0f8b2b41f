"""The scanners, and which one suits this machine. A new one is a file and a line in SCANNERS."""

import sys
from importlib import import_module

from radiofix_agent.scanners import tools
from radiofix_agent.scanners.base import ScanError, Scanner, Settings

# Each name is also its module's, which is imported only when it is used.
SCANNERS = {
    "iw": "IwScanner",
    "nmcli": "NmcliScanner",
    "windows": "WindowsScanner",
    "macos": "MacosScanner",
    "termux": "TermuxScanner",
    "ble": "BleScanner",
}
_BY_PLATFORM = {"win32": "windows", "darwin": "macos"}
_BY_TOOL = {"termux-wifi-scaninfo": "termux", "iw": "iw", "nmcli": "nmcli"}  # best first


def best_scanner() -> str:
    """The name of this machine's Wi-Fi scanner."""
    if sys.platform in _BY_PLATFORM:
        return _BY_PLATFORM[sys.platform]
    for tool, name in _BY_TOOL.items():
        if tools.find(tool):
            return name
    raise ScanError(
        "found no tool to scan for Wi-Fi: install iw (`apt install iw`; on Android, Termux:API),"
        " or use --scanner ble"
    )


def open_scanner(name: str, settings: Settings) -> Scanner:
    """The scanner of this name."""
    if name not in SCANNERS:
        raise ScanError(f"there is no scanner {name!r}: choose from {', '.join(SCANNERS)}")
    if name in _BY_PLATFORM.values() and name != _BY_PLATFORM.get(sys.platform):
        raise ScanError(f"the scanner {name} is for another system: leave out --scanner")
    scanner: Scanner = getattr(import_module(f"{__name__}.{name}"), SCANNERS[name])(settings)
    return scanner
