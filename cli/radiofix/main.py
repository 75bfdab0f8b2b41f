"""The `radiofix` command."""

import sys
from importlib import import_module, metadata
from typing import Annotated

import typer

from radiofix_broker.commands import App, run

# Each is a function, or a group named `app`, in the module of its name under `commands`.
COMMANDS = {
    "Start here": ["demo", "up", "watch"],
    "Surveys and models": [
        "plan",
        "guide",
        "survey",
        "surveys",
        "fit",
        "locate",
        "evaluate",
        "model",
        "transmitter",
        "relearn",
    ],
    "Devices": [
        "scan",
        "agent",
        "here",
        "bridge",
        "mapping",
        "receiver",
        "device",
        "prior",
        "forget",
    ],
    "Alerts and reports": ["rule", "webhook", "usage", "history", "contacts"],
    "Operating": [
        "worker",
        "addon",
        "dashboard",
        "site",
        "settings",
        "broker",
        "login",
        "token",
        "user",
        "audit",
        "doctor",
        "backup",
        "restore",
    ],
}
# Those that the light agent has, unchanged.
AGENT_COMMANDS = {"scan", "survey", "bridge", "mapping"}


def _show_version(wanted: bool) -> None:  # noqa: FBT001
    if wanted:
        typer.echo(f"radiofix {metadata.version('radiofix')}")
        raise typer.Exit


def _root(
    *,
    _version: Annotated[
        bool,
        typer.Option("--version", "-V", callback=_show_version, help="Show the version."),
    ] = False,
) -> None:
    """Indoor positioning from Wi-Fi and Bluetooth. Every option also reads RADIOFIX_<NAME>."""


def main() -> None:
    """Run the command."""
    run(application(sys.argv[1:]))


def application(arguments: list[str]) -> App:
    """With the command that is asked for, or with all of them for the help page."""
    app = App(callback=_root)
    panels = {name: panel for panel, names in COMMANDS.items() for name in names}
    for name in [name for name in arguments[:1] if name in panels] or panels:
        package = "radiofix_agent" if name in AGENT_COMMANDS else "radiofix"
        module = import_module(f"{package}.commands.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name, rich_help_panel=panels[name])
        else:
            context = getattr(module, "CONTEXT_SETTINGS", None)
            register = app.command(name, rich_help_panel=panels[name], context_settings=context)
            register(getattr(module, name))
    return app
