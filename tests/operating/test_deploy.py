"""The files in deploy/, against the programs that they name."""

import re
from importlib import import_module
from pathlib import Path

import pytest
import typer
import yaml

from radiofix.main import AGENT_COMMANDS
from radiofix_broker.commands import App
from radiofix_store import StoreError, open_store
from radiofix_worker.observability.metrics import Metrics
from tests.support.processes import Process
from tests.support.servers import free_port, need_program

DEPLOY = Path(__file__).parents[2] / "deploy"


def radiofix_commands():
    """The arguments and the variables of each radiofix process that the files start."""
    for unit in (DEPLOY / "systemd").glob("*.service"):
        text = unit.read_text()
        if command := re.search(r"^ExecStart=\S+/radiofix (.*)", text, re.MULTILINE):
            yield command[1].split(), re.findall(r"(RADIOFIX_\w+)=", text)
    for service in yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"].values():
        if service["image"].startswith("radiofix"):
            yield service["command"], list(service.get("environment", ()))
    for manifest in (DEPLOY / "kubernetes").glob("*.yaml"):
        workload = next(yaml.safe_load_all(manifest.read_text()))
        for container in workload["spec"]["template"]["spec"]["containers"]:
            if container["image"] == "radiofix":
                yield container["args"], [variable["name"] for variable in container.get("env", ())]


def test_every_option_and_variable_that_is_deployed_exists():
    commands = list(radiofix_commands())
    assert len(commands) == 15
    for (name, *arguments), variables in commands:
        app = App()
        package = "radiofix_agent" if name in AGENT_COMMANDS else "radiofix"
        app.command()(getattr(import_module(f"{package}.commands.{name}"), name))
        known = {flag for option in typer.main.get_command(app).params for flag in option.opts}
        used = {word for word in arguments if word.startswith("--")}
        used |= {f"--{v.removeprefix('RADIOFIX_').lower().replace('_', '-')}" for v in variables}
        assert used <= known, name


@pytest.mark.parametrize("file", ["alerts.yml", "grafana.json"])
def test_every_metric_that_is_watched_exists(file):
    text = (DEPLOY / "monitoring" / file).read_text()
    watched = set(re.findall(r"\b(radiofix_\w+?)(?:_total|_bucket)?\b", text))
    assert watched
    assert watched <= {family.name for family in Metrics(["default"]).registry.collect()}


def test_the_shipped_redis_needs_its_password_and_keeps_data_across_a_crash(tmp_path):
    port = free_port()
    private = tmp_path / "private.conf"
    private.write_text(f'include "{DEPLOY / "redis.conf"}"\nport {port}\nrequirepass secret\n')
    for before in (None, {"kept": True}):
        with Process(need_program("redis-server"), private, cwd=tmp_path) as redis:
            redis.wait_for("Ready to accept connections")
            with pytest.raises(StoreError, match="refused the login"):
                open_store(f"redis://127.0.0.1:{port}")
            with open_store(f"redis://:secret@127.0.0.1:{port}") as store:
                assert store.database.risks() == []
                assert store.settings.get("mark") == before
                store.settings.put("mark", {"kept": True})
            redis.kill()
