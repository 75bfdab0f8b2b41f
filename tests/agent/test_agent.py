"""The running agent, against real Mosquitto."""

import sys
import tomllib
from pathlib import Path

import pytest

from radiofix_agent import VERSION
from radiofix_agent.agent import Agent
from radiofix_agent.radio import Scan
from radiofix_broker.mqtt import Broker
from radiofix_schemas.frames import ScanFrame, decode
from radiofix_schemas.messages import Status
from tests.support.processes import SCRIPTS, Process
from tests.support.radios import iw_entry
from tests.support.servers import Mosquitto
from tests.support.waiting import wait_until

ADDRESS = "02:00:00:aa:00:01"
ROOT = Path(__file__).parents[2]


def frames(listener, topic="radiofix/default/scan/cart"):
    return [decode(ScanFrame, m.payload) for m in listener.heard if m.topic == topic]


def statuses(listener, topic="radiofix/default/status/agent/cart"):
    return [Status.model_validate_json(m.payload) for m in listener.heard if m.topic == topic]


def start_agent(tools, url, *options):
    arguments = "agent", "--broker", url, "--device", "cart", "--interval", 0.05, *options
    return Process(SCRIPTS / "radiofix-agent", *arguments, env=tools.env)


def test_publishes_scans_reports_a_fault_and_leaves_a_will(tools, mosquitto, listen):
    off = "[ -e off ] && { echo 'command failed: Network is down (-100)' >&2; exit 156; }"
    tools.install_iw(iw_entry(ADDRESS, -58, ssid="Secret"), first=off)
    site = listen(mosquitto.url, "#")

    with start_agent(tools, mosquitto.url) as agent:
        wait_until(lambda: len(frames(site)) >= 2)
        (tools.folder / "off").touch()
        troubled = wait_until(lambda: [status for status in statuses(site) if status.problem])[0]
        (tools.folder / "off").unlink()
        wait_until(lambda: not statuses(site)[-1].problem)
        agent.kill()
    wait_until(lambda: not statuses(site)[-1].online)

    first, second, *_ = frames(site)
    assert (first.rssi, first.seq, second.seq, second.boot) == ({ADDRESS: -58}, 0, 1, first.boot)
    assert "radio is off" in troubled.problem
    assert (troubled.scanner, troubled.scan_age >= 0) == ("iw", True)
    assert "Secret" not in repr(site.heard)


def test_a_receiver_publishes_heard_and_says_goodbye(tools, mosquitto, listen):
    tools.install_iw(iw_entry(ADDRESS, -58))
    site = listen(mosquitto.url, "#")

    with start_agent(tools, mosquitto.url, "--receiver", "--scanner", "iw") as agent:
        wait_until(lambda: frames(site, "radiofix/default/heard/cart"))
        assert agent.stop() == 0

    wait_until(lambda: not statuses(site, "radiofix/default/status/receiver/cart")[-1].online)
    assert not frames(site)


def test_a_fast_source_loses_nothing_on_a_working_link(broker, listen):
    site = listen(broker.url, "radiofix/default/scan/cart")

    with Agent(Broker.from_url(broker.url), "default", "cart") as agent:
        agent.publish(Scan(float(t), {}) for t in range(50))

    wait_until(lambda: len(site.heard) == 50)
    assert [frame.t for frame in frames(site)] == list(range(50))


@pytest.mark.parametrize(
    ("password", "cause"),
    [("wrong", "refused the login 'cart'"), ("right", "refused to publish on radiofix/default/")],
)
def test_a_refusal_ends_it_with_the_cause(tools, tmp_path, password, cause):
    tools.install_iw(iw_entry(ADDRESS, -58))
    (tmp_path / "acl").write_text("pattern write radiofix/default/status/agent/%u\n")
    (tmp_path / "password").write_text(password)
    login = "--username", "cart", "--password-file", tmp_path / "password"

    with (
        Mosquitto(f"acl_file {tmp_path / 'acl'}", logins={"cart": "right"}) as broker,
        start_agent(tools, broker.url, *login) as agent,
    ):
        assert agent.wait() == 1

    assert cause in agent.stderr


def test_the_light_distribution_keeps_step_with_the_full_one():
    full, light = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "agents")
    )
    code = "import sys, radiofix_agent.main; print(*sys.modules)"
    with Process(sys.executable, "-c", code) as imports:
        assert imports.wait() == 0

    assert full["version"] == VERSION
    # Only the worker's bulk client holds paho to a minor version.
    assert set(light["dependencies"]) - set(full["dependencies"]) == {"paho-mqtt>=2.2,<3"}
    assert not {"numpy", "redis", "amqtt", "cryptography", "bleak"} & set(imports.stdout.split())
