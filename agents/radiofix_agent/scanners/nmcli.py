"""Linux, through NetworkManager: RSSI in percent, with no age."""

import re
from collections.abc import Sequence

from radiofix_agent.scanners import tools
from radiofix_agent.scanners.base import DeniedError, Reading, ScanError, Scanner, Settings

FIELDS = ("IN-USE", "BSSID", "FREQ", "SIGNAL", "SSID")

_FIELD = re.compile(r"((?:\\.|[^\\:])*):")
_ESCAPE = re.compile(r"\\(.)")
_ADDRESS = re.compile(r"(?:[0-9a-f]{2}:){5}[0-9a-f]{2}")
_PERCENT = re.compile(r"100|[0-9]{1,2}")
_FREQUENCY = re.compile(r"([0-9]{3,5}) MHz")
_SCAN_FORBIDDEN = re.compile(r"\.wifi\.scan:(no|auth)")
_IWD_PREFIX = "00:01:02:"  # of the addresses that NetworkManager makes up when iwd runs the radio
_ADVICE = "check that `nmcli device wifi list` works, or install iw"
_DENIED = (
    "NetworkManager denies permission to scan, as it does over SSH: use sudo, or install iw and"
    " the systemd unit; --cache-only needs no permission"
)


class NmcliScanner(Scanner):
    """Needs no privilege at the machine's own screen."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if not settings.cache_only and _forbidden():
            raise DeniedError(_DENIED)

    def read(self) -> list[Reading]:
        rows = parse(list_networks(self.settings.interface, rescan=not self.settings.cache_only))
        if not rows:
            _check_radio()
        elif all(row.transmitter.startswith(_IWD_PREFIX) for row in rows):
            raise ScanError("with iwd, NetworkManager makes up the addresses: use --scanner iw")
        # The connected access point's percent is on either of two scales, and does not say which.
        return [row for row in rows if not row.connected]


def may_scan() -> bool:
    """Whether NetworkManager is there and will scan for this process."""
    return tools.find("nmcli") is not None and not _forbidden()


def list_networks(interface: str | None, *, rescan: bool) -> str:
    """NetworkManager's list of access points, with the fields of FIELDS."""
    arguments = ["-t", "-f", ",".join(FIELDS), "device", "wifi", "list"]
    arguments += ["ifname", interface] if interface else []
    done = tools.run("nmcli", *arguments, "--rescan", "yes" if rescan else "no", advice=_ADVICE)
    if done.returncode and "not authorized" in done.stderr.lower():
        raise DeniedError(_DENIED)
    if done.returncode:
        raise ScanError(f"nmcli failed ({done.stderr.strip()[:200]}): {_ADVICE}")
    return done.stdout


def parse(output: str, fields: Sequence[str] = FIELDS) -> list[Reading]:
    """The readings in nmcli's terse output. A damaged row is left out."""
    readings = []
    for line in output.split("\n"):
        cells = [_ESCAPE.sub(r"\1", cell) for cell in _FIELD.findall(f"{line}:")]
        if len(cells) != len(fields):
            continue
        row = dict(zip(fields, cells, strict=True))
        if _ADDRESS.fullmatch(row["BSSID"].lower()) and _PERCENT.fullmatch(row["SIGNAL"]):
            frequency = _FREQUENCY.fullmatch(row.get("FREQ", ""))
            readings.append(
                Reading(
                    transmitter=row["BSSID"].lower(),
                    rssi=rssi_of(int(row["SIGNAL"])),
                    frequency=int(frequency[1]) if frequency else None,
                    ssid=row["SSID"],
                    connected=row["IN-USE"] in ("*", "yes"),
                )
            )
    return readings


def rssi_of(percent: int) -> int:
    """The dBm behind a percent: the exact inverse of nm_wifi_utils_level_to_quality."""
    return 6 * percent // 10 - 100


def _forbidden() -> bool:
    # When a scan is forbidden, nmcli prints its old list and says nothing.
    return bool(_SCAN_FORBIDDEN.search(_ask("general", "permissions")))


def _check_radio() -> None:
    if "wifi" not in _ask("-f", "TYPE", "device").split():
        raise ScanError("no Wi-Fi radio found: plug in an adapter, and check `nmcli device`")
    if _ask("radio", "wifi").strip() == "disabled":
        raise ScanError("the Wi-Fi radio is off: run `nmcli radio wifi on`")


def _ask(*arguments: str) -> str:
    return tools.run("nmcli", "-t", *arguments, advice=_ADVICE).stdout
