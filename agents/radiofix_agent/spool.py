"""Frames on disk, until the site has them: a survey's, or a backlog."""

import logging
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_state_path

from radiofix_broker.mqtt import Broker
from radiofix_schemas.files import replacing

log = logging.getLogger(__name__)


def spool_folder(broker: Broker, site: str, device: str) -> Path:
    """A folder for each destination, so that one site's scans never reach another."""
    name = quote(f"{device}@{site}@{broker.host}_{broker.port}", safe="@")
    return user_state_path("radiofix") / "spool" / name


def backlog_folder(broker: Broker, site: str, name: str) -> Path | None:
    """Where an agent saves its backlog. None for a user with no home, as in some containers."""
    try:
        return Path(f"{spool_folder(broker, site, name)}@backlog")
    except RuntimeError:
        log.warning("a restart would lose any backlog: set HOME or XDG_STATE_HOME")
        return None


class Spool:
    """A folder of payloads, a file for each, that only its owner can read.

    Nothing is written until the first is added.
    """

    def __init__(self, folder: Path, suffix: str = ".frame") -> None:
        self.folder, self.refused, self._suffix = folder, folder / "refused", suffix

    def create(self) -> None:
        """Make the folder, unless it exists."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def add(self, name: str, payload: bytes) -> None:
        """Keep a payload. A crash leaves all of it or none."""
        self.create()
        with replacing(self._path(name)) as file:
            file.write(payload)

    def ids(self) -> list[str]:
        """The names of the payloads that wait."""
        return sorted(path.stem for path in self.folder.glob(f"*{self._suffix}"))

    def payload(self, name: str) -> bytes:
        """A payload's bytes."""
        return self._path(name).read_bytes()

    def remove(self, name: str) -> None:
        """Delete a payload."""
        self._path(name).unlink(missing_ok=True)

    def remove_drafts(self) -> None:
        """Delete what a crash left half written."""
        for draft in self.folder.glob(f"*{self._suffix}.*.part"):
            draft.unlink(missing_ok=True)

    def set_aside(self, name: str) -> None:
        """Move a frame that the site will never store to `refused`, for a person to look at."""
        self.refused.mkdir(mode=0o700, exist_ok=True)
        self._path(name).replace(self.refused / f"{name}.msgpack")

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}{self._suffix}"
