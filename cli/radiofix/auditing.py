"""Enters every command that opens a site in its audit log, unless it is known only to look."""

import getpass
import logging
import os
import socket
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from typing import Any

import typer

from radiofix.options.times import moment
from radiofix_schemas.errors import RadiofixError, UnknownNameError
from radiofix_site import audit
from radiofix_store import Store, StoreError, open_database, open_store
from radiofix_store.backends.base import Database, UnreachableError
from radiofix_store.tables.audit import Action, Outcome

log = logging.getLogger(__name__)

# By a command's last word. Any other is taken for a change.
LOOKING = "list", "show", "imports", "doctor"
EXPORTING = "history", "usage", "contacts", "audit", "backup", "export", "pull"
SERVING = "up", "addon", "dashboard"  # these enter what they store themselves


class AuditedStore(Store):
    """Leaving its `with` block enters the command."""

    def __init__(self, database: Database, site: str, context: typer.Context) -> None:
        super().__init__(database, site)
        self._command = context.command_path.removeprefix(f"{context.find_root().info_name} ")
        self._given = context.params | self._period(context.params)
        self._action = _action(self._command, self._given)

    def __exit__(self, *raised: object) -> None:
        error = raised[1]
        refusal = isinstance(error, RadiofixError | typer.BadParameter)
        try:
            if self._action and not isinstance(error, UnknownNameError):  # a slip does nothing
                outcome: Outcome = "failed" if refusal else "interrupted" if error else "done"
                with suppress(StoreError):
                    if self.database.has_site(self.site_name):  # or the entry would begin one
                        audit.record(
                            self, _actor(), self._action, self._command, self._given, outcome
                        )
        finally:
            self.close()

    def _period(self, given: dict[str, Any]) -> dict[str, float]:
        if not (names := [name for name in ("since", "until") if given.get(name)]):
            return {}
        settings = self.site_settings.get()
        zone = settings.zone_info if settings.time_zone else None
        return {name: moment(given[name], zone) for name in names}


def enter_change(store: Store, command: str, given: Mapping[str, object]) -> None:
    """Enter what a command has changed, if anything."""
    if given:
        shown = {name: "off" if value is False else value for name, value in given.items()}
        audit.record(store, _actor(), "change", command, shown)


def new_settings(store: Store, settings: Mapping[str, object]) -> dict[str, object]:
    """Those that differ from the site's. A service that keeps restarting must not fill the log."""
    stored = store.site_settings.stored()
    return {name: value for name, value in settings.items() if stored.get(name) != value}


def worker_entries(
    url: str, sites: Iterable[str], settings: Mapping[str, object]
) -> Callable[[], None]:
    """Call this before a worker starts, and what it returns once that has stored its settings."""
    changes = dict.fromkeys(sites if settings else (), settings)
    for site in changes:
        with suppress(UnreachableError), open_store(url, site) as store:  # the worker waits for it
            changes[site] = new_settings(store, settings)

    def enter() -> None:
        for site, given in changes.items():
            if given:
                enter_at(url, [site], "worker", given)

    return enter


def enter_at(url: str, sites: Iterable[str], command: str, given: Mapping[str, object]) -> None:
    """Enter a change that has been made, for each site that exists. A failure is only a warning."""
    try:
        with closing(open_database(url)) as database:
            for site in filter(database.has_site, sites):
                enter_change(Store(database, site), command, given)
    except RadiofixError as error:
        log.warning("the audit log lacks this %s: %s", command, error)


def _action(command: str, given: dict[str, object]) -> Action | None:
    word = command.rpartition(" ")[2]
    if word in (*LOOKING, *SERVING) or (word == "settings" and given.get("value") is None):
        return None
    return "export" if word in EXPORTING else "erase" if word == "forget" else "change"


def _actor() -> audit.Actor:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = f"uid {os.getuid()}"
    who = f"{os.environ['SUDO_USER']} as {user}" if "SUDO_USER" in os.environ else user
    return audit.Actor(who, "command", socket.gethostname())
