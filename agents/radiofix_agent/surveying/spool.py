"""Survey frames on disk, until the site has stored them."""

from pathlib import Path
from urllib.parse import quote

from platformdirs import user_state_path

from radiofix_broker.mqtt import Broker
from radiofix_schemas.files import replacing
from radiofix_schemas.frames import SurveyFrame, encode

_SUFFIX = ".frame"


def default_folder(broker: Broker, site: str, device: str) -> Path:
    """A folder for each destination, so that one site's scans never reach another."""
    name = quote(f"{device}@{site}@{broker.host}_{broker.port}", safe="@")
    return user_state_path("radiofix") / "spool" / name


class Spool:
    """A file for each frame, named by its id. It holds the frame as sent, with its version."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder, self.refused = folder, folder / "refused"

    def add(self, frame: SurveyFrame) -> None:
        """Keep a frame. A crash leaves all of it or none."""
        with replacing(self._path(frame.id)) as file:
            file.write(encode(frame))

    def ids(self) -> list[str]:
        """The frames that wait."""
        return sorted(path.stem for path in self.folder.glob(f"*{_SUFFIX}"))

    def payload(self, frame_id: str) -> bytes:
        """A frame's bytes."""
        return self._path(frame_id).read_bytes()

    def remove(self, frame_id: str) -> None:
        """Delete a frame."""
        self._path(frame_id).unlink(missing_ok=True)

    def set_aside(self, frame_id: str) -> None:
        """Move a frame that the site will never store to `refused`, for a person to look at."""
        self.refused.mkdir(mode=0o700, exist_ok=True)
        self._path(frame_id).replace(self.refused / f"{frame_id}.msgpack")

    def _path(self, frame_id: str) -> Path:
        return self.folder / f"{frame_id}{_SUFFIX}"
