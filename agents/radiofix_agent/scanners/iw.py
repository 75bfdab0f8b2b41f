"""Linux, through `iw`: RSSI in dBm, with its age."""

import re
from functools import cached_property

from radiofix_agent.scanners import nmcli, tools
from radiofix_agent.scanners.base import BusyError, DeniedError, Reading, ScanError, Scanner

_HEADER = re.compile(r"((?:[0-9a-fA-F]{2}:){5}[0-9a-fA-F]{2}) ?\(on \S+\)( -- associated)?")
_FIELDS = {
    "rssi": re.compile(r"signal: (-?[0-9]{1,3}\.[0-9]{2}) dBm"),
    "age": re.compile(r"last seen: ([0-9]{1,10}) ms ago"),
    "frequency": re.compile(r"freq: ([0-9]{3,5})"),
    "ssid": re.compile(r"SSID: ([^\r\n]*)"),
}
_UNITLESS_RSSI = re.compile(r"signal: [0-9]+/100")
_INTERFACE = re.compile(r"Interface (\S+)")
_NO_RADIO = "no Wi-Fi radio found: plug in an adapter, and check that `iw dev` lists it"


class IwScanner(Scanner):
    """Scans by itself if it may. If not, it has NetworkManager scan and reads the result."""

    _may_scan = True

    def read(self) -> list[Reading]:
        if self.settings.cache_only:
            return self._list("dump")
        if self._may_scan:
            frequencies = [str(frequency) for frequency in self.settings.frequencies]
            try:
                return self._list("freq", *frequencies) if frequencies else self._list()
            except DeniedError:
                if not nmcli.may_scan():
                    raise
                self._may_scan = False
        nmcli.list_networks(self._interface, rescan=True)
        return self._list("dump")

    @cached_property
    def _interface(self) -> str:
        return self.settings.interface or first_interface(self._run("dev"))

    def _list(self, *arguments: str) -> list[Reading]:
        output = self._run("dev", self._interface, "scan", *arguments)
        if output.startswith("scan aborted!"):
            raise BusyError("the Wi-Fi driver keeps aborting the scan: try --cache-only")
        readings = parse(output)
        if not readings and _UNITLESS_RSSI.search(output):
            raise ScanError("this Wi-Fi driver gives no RSSI in dBm: use another adapter")
        return readings

    def _run(self, *arguments: str) -> str:
        done = tools.run("iw", *arguments, advice="check that `iw dev` works (apt install iw)")
        if done.returncode:
            raise _failure(done.stderr.strip(), arguments[1] if arguments[1:] else "")
        return done.stdout


def parse(output: str) -> list[Reading]:
    """The readings in the output of `iw dev X scan`. A damaged entry is left out."""
    readings = []
    for entry in f"\n{output}".split("\nBSS ")[1:]:
        header = _HEADER.match(entry)
        # A field's own line comes before any text that an access point chooses.
        found = {name: hit[1] for name, form in _FIELDS.items() if (hit := form.search(entry))}
        if header and "rssi" in found:
            readings.append(
                Reading(
                    transmitter=header[1].lower(),
                    rssi=float(found["rssi"]),
                    age=int(found["age"]) / 1000 if "age" in found else None,
                    frequency=int(found["frequency"]) if "frequency" in found else None,
                    ssid=found.get("ssid", ""),
                    connected=bool(header[2]),
                )
            )
    return readings


def first_interface(output: str) -> str:
    """The first interface in the output of `iw dev`. A client's beats an access point's."""
    _, *parts = _INTERFACE.split(output)
    ranked = [
        ("type managed" not in details, name)
        for name, details in zip(parts[::2], parts[1::2], strict=True)
    ]
    if not ranked:
        raise ScanError(_NO_RADIO)
    return min(ranked)[1]


def _failure(message: str, interface: str) -> ScanError:
    """The error for iw's `command failed: ... (-errno)`."""
    off = ScanError(
        f"the Wi-Fi radio is off: run `rfkill unblock wifi` and `ip link set {interface} up`"
    )
    known = {
        "(-1)": DeniedError(
            "permission to scan was denied: use sudo, or the systemd unit, which has"
            " CAP_NET_ADMIN; --cache-only needs no permission"
        ),
        "(-16)": BusyError("the Wi-Fi radio stays busy with other scans: try --cache-only"),
        "(-19)": ScanError(f"no Wi-Fi interface {interface}: `iw dev` lists those for --interface"),
        "(-22)": ScanError(f"{interface} refused the scan: check --channels against `iw list`"),
        "(-100)": off,
        "(-132)": off,
        "nl80211 not found.": ScanError(_NO_RADIO),
    }
    for ending, error in known.items():
        if message.endswith(ending):
            return error
    return ScanError(f"iw failed: {message[:200]}")
