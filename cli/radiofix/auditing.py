"""Enters every command that opens a site in its audit log, unless it is known only to look."""

import getpass
import os
import socket
from contextlib import suppress
from typing import Any

import typer

from radiofix.options.times import moment
from radiofix_schemas.errors import RadiofixError, UnknownNameError
from radiofix_site import audit
from radiofix_store import Store, StoreError
from radiofix_store.backends.base import Database
from radiofix_store.tables.audit import Action, Outcome

# By a command's last word. Any other is taken for a change.
LOOKING = "list", "show", "imports", "doctor"
EXPORTING = "history", "usage", "contacts", "audit", "backup", "export", "pull"
SERVING = "up", "addon", "dashboard"  # entered as they start, if they store anything


class AuditedStore(Store):
    """Leaving its `with` block enters the command."""

    def __init__(self, database: Database, site: str, context: typer.Context) -> None:
        super().__init__(database, site)
        self._command = context.command_path.removeprefix(f"{context.find_root().info_name} ")
        self._given = context.params | self._period(context.params)
        self._action = _action(self._command, self._given)
        if self._command in SERVING and audit.details(self._given):
            self._record("change", "done")

    def __exit__(self, *raised: object) -> None:
        error = raised[1]
        refusal = isinstance(error, RadiofixError | typer.BadParameter)
        try:
            if self._action and not isinstance(error, UnknownNameError):  # a slip does nothing
                outcome: Outcome = "failed" if refusal else "interrupted" if error else "done"
                with suppress(StoreError):
                    if self.database.has_site(self.site_name):  # or the entry would begin one
                        self._record(self._action, outcome)
        finally:
            self.close()

    def _period(self, given: dict[str, Any]) -> dict[str, float]:
        if not (names := [name for name in ("since", "until") if given.get(name)]):
            return {}
        settings = self.site_settings.get()
        zone = settings.zone_info if settings.time_zone else None
        return {name: moment(given[name], zone) for name in names}

    def _record(self, action: Action, outcome: Outcome) -> None:
        actor = audit.Actor(_user(), "command", socket.gethostname())
        audit.record(self, actor, action, self._command, self._given, outcome)


def _action(command: str, given: dict[str, object]) -> Action | None:
    word = command.rpartition(" ")[2]
    if word in (*LOOKING, *SERVING) or (word == "settings" and given.get("value") is None):
        return None
    return "export" if word in EXPORTING else "erase" if word == "forget" else "change"


def _user() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = f"uid {os.getuid()}"
    return f"{os.environ['SUDO_USER']} as {user}" if "SUDO_USER" in os.environ else user
