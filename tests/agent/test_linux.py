"""The Linux scanners, through stand-ins for iw and nmcli with synthetic output."""

import json
import time
from itertools import islice

import pytest

from radiofix_agent.radio import NothingNewError
from radiofix_agent.scanners import iw, nmcli
from radiofix_agent.scanners import tools as tool_runner
from radiofix_agent.scanners.base import ScanError
from radiofix_schemas.errors import RadiofixError
from tests.support.processes import SCRIPTS, Process
from tests.support.radios import iw_entry, iw_scan

A, B, C = (f"02:00:00:aa:00:0{n}" for n in (1, 2, 3))
DENIED = "command failed: Operation not permitted (-1)"
BUSY = "command failed: Device or resource busy (-16)"


def failing(message):
    return f"{{ echo '{message}' >&2; exit 1; }}"


def nmcli_row(address, percent, ssid="office", in_use=" "):
    escaped = address.upper().replace(":", "\\:")
    return f"{in_use}:{escaped}:2412 MHz:{percent}:{ssid}\n"


def install_nmcli(tools, rows, *, permission="yes", radio="enabled", device="wifi"):
    tools.install(
        "nmcli",
        f"""case "$*" in
            *permissions) echo org.freedesktop.NetworkManager.wifi.scan:{permission};;
            *"radio wifi") echo {radio};;
            *"TYPE device") echo loopback; echo {device};;
            *) cat rows;;
        esac""",
        rows=rows,
    )


def test_the_light_command_prints_one_frame_and_no_network_name(tools):
    tools.install_iw(iw_entry(A, -58, ssid="Secret") + iw_entry(B, -60, ssid="Home_nomap"))

    with Process(SCRIPTS / "radiofix-agent", "scan", "--json", env=tools.env) as scan:
        assert scan.wait() == 0

    assert json.loads(scan.stdout) == {
        "v": 1,
        "t": pytest.approx(time.time(), abs=120),
        "rssi": {A: -58},
    }
    assert "Secret" not in scan.output


def test_interface_and_channels_reach_iw_and_filter_its_cache(tools, open_radio):
    tools.install_iw(iw_entry(A, -50, frequency=2437) + iw_entry(B, -60, frequency=2462))

    assert open_radio(interface="wlan1", channels="6, 36,5975").scan().levels == {A: -50}
    assert tools.calls == ["iw dev wlan1 scan freq 2437 5180 5975"]
    with pytest.raises(RadiofixError, match="'20' is not a channel"):
        open_radio(channels="1,20")


def test_a_client_interface_is_preferred():
    output = "phy#0\n\tInterface ap0\n\t\ttype AP\n\tInterface wlp2s0\n\t\ttype managed\n"

    assert iw.first_interface(output) == "wlp2s0"
    with pytest.raises(ScanError, match="no Wi-Fi radio"):
        iw.first_interface("")


def test_cache_only_starts_no_scan(tools, open_radio):
    tools.install_iw(iw_scan({A: -50}))
    install_nmcli(tools, nmcli_row(A, 50))

    open_radio(cache_only=True).scan()
    open_radio(cache_only=True, scanner="nmcli").scan()

    assert tools.calls[:2] == ["iw dev", "iw dev wlan0 scan dump"]
    assert [call[-11:] for call in tools.calls[2:]] == ["--rescan no"]


@pytest.mark.parametrize(
    "cache",
    [
        "",
        iw_entry(A, -50, age_ms=11_000),
        iw_entry(A, -50, suffix=" -- associated") + iw_entry(B, -60, age_ms=25_000),
    ],
    ids=["empty", "old", "only the connected one is fresh"],
)
def test_a_stale_cache_is_not_taken_for_silence(tools, open_radio, cache):
    tools.install_iw(cache)

    with pytest.raises(NothingNewError):
        open_radio(cache_only=True).scan()


@pytest.mark.parametrize("scanner", ["iw", "nmcli"])
def test_one_scan_by_the_system_is_used_once(tools, open_radio, scanner):
    tools.install_iw(iw_entry(A, -50, age_ms=1000), iw_entry(A, -50, age_ms=500_000))
    install_nmcli(tools, nmcli_row(A, 50))
    radio = open_radio(cache_only=True, scanner=scanner, max_age=1000)
    radio.scan()

    with pytest.raises(NothingNewError):
        radio.scan()


def test_a_real_scan_may_hear_nothing(tools, open_radio):
    tools.install_iw("")

    assert open_radio().scan().levels == {}


def test_a_busy_radio_is_tried_again(tools, open_radio):
    tools.install_iw(
        "scan aborted!\n",
        iw_scan({A: -50}),
        first=f"[ -e tried ] || {{ touch tried; {failing(BUSY)}; }}",
    )

    assert open_radio().scan().levels == {A: -50}
    assert tools.calls.count("iw dev wlan0 scan") == 3


@pytest.mark.parametrize(
    ("script", "advice"),
    [
        (failing(DENIED), "permission.*sudo"),
        (failing(BUSY), "busy.*--cache-only"),
        (failing("command failed: Network is down (-100)"), "off.*ip link set wlan0 up"),
        (failing("command failed: Operation not possible due to RF-kill (-132)"), "rfkill"),
        (failing("command failed: No such device (-19)"), "--interface"),
        (failing("nl80211 not found."), "no Wi-Fi radio"),
        (failing("something new"), "something new"),
        (f"printf 'BSS {A}(on wlan0)\\n\\tsignal: 60/100\\n'; exit", "no RSSI in dBm"),
    ],
)
def test_iw_failures_say_what_to_do(tools, open_radio, script, advice):
    tools.install_iw("", first=script)

    with pytest.raises(ScanError, match=advice):
        open_radio().scan()


def test_a_hung_tool_times_out(tools, open_radio, monkeypatch):
    monkeypatch.setattr(tool_runner, "TIMEOUT_SECONDS", 0.2)
    tools.install("iw", "exec sleep 100")

    with pytest.raises(ScanError, match="iw timed out"):
        open_radio().scan()


def test_a_radio_that_never_worked_ends_the_scans_and_a_later_fault_does_not(tools, open_radio):
    off = failing("command failed: Network is down (-100)")
    tools.install_iw(iw_scan({A: -50}), first=f"case $(grep -c scan calls) in 1|3|4) {off};; esac")
    problems = []

    with pytest.raises(ScanError, match="off"):
        next(open_radio().scans())
    scans = list(islice(open_radio().scans(problems.append), 2))

    assert [scan.levels for scan in scans] == [{A: -50}] * 2
    assert len(problems) == 1


def test_without_privilege_network_manager_scans_and_iw_reads(tools, open_radio):
    tools.install_iw(iw_scan({A: -31}), first=f'[ "$4" = dump ] || {failing(DENIED)}')
    install_nmcli(tools, nmcli_row(A, 100))

    assert open_radio().scan().levels == {A: -31}
    assert tools.calls[-2].endswith("ifname wlan0 --rescan yes")


def test_the_best_installed_tool_is_picked(tools, open_radio):
    with pytest.raises(ScanError, match="install iw"):
        open_radio()
    for tool, name in [("nmcli", "nmcli"), ("iw", "iw"), ("termux-wifi-scaninfo", "termux")]:
        tools.install(tool, "")
        assert open_radio().name == name
    with pytest.raises(ScanError, match="choose from iw"):
        open_radio(scanner="os")
    with pytest.raises(ScanError, match="another system"):
        open_radio(scanner="windows")


def test_every_level_survives_network_managers_percent():
    for level in range(-100, -39):
        assert nmcli.rssi_of(100 - int(100 * (-40 - level) / 60)) == level


def test_a_scan_that_network_manager_refuses_is_denied(tools, open_radio):
    tools.install("nmcli", failing("Error: Scanning not allowed: not authorized."))

    with pytest.raises(ScanError, match=r"permission.*sudo"):
        open_radio().scan()


def test_nmcli_leaves_out_the_connected_and_the_opted_out(tools, open_radio):
    rows = nmcli_row(A, 57, "a\\:b") + nmcli_row(B, 75, in_use="*")
    install_nmcli(tools, rows + nmcli_row(C, 30, "flat_nomap") + nmcli_row(C, 30, ""))

    assert open_radio().scan().levels == {A: -66}


@pytest.mark.parametrize(
    ("rows", "state", "advice"),
    [
        ("", {"radio": "disabled"}, "nmcli radio wifi on"),
        ("", {"device": "ethernet"}, "no Wi-Fi radio"),
        (nmcli_row(A, 50), {"permission": "auth"}, "permission.*sudo"),
        (nmcli_row("00:01:02:00:00:07", 50), {}, "iwd.*--scanner iw"),
    ],
)
def test_nmcli_failures_say_what_to_do(tools, open_radio, rows, state, advice):
    install_nmcli(tools, rows, **state)

    with pytest.raises(ScanError, match=advice):
        open_radio().scan()
