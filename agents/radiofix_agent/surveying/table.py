"""Writing a survey file as it is collected."""

import io
import os
from pathlib import Path

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import SurveyFrame
from radiofix_schemas.spreadsheet import write_csv

# The long form, as a new transmitter then needs no new column.
COLUMNS = ("scan", "transmitter", "rssi", "x", "y", "floor", "room", "time", "device")


class SurveyFile:
    """A CSV that each visit adds to. A scan is on disk before the next one starts."""

    def __init__(self, path: Path, device: str) -> None:
        if path.suffix.lower() in (".gz", ".xlsx"):
            raise RadiofixError(f"{path}: a survey is collected as plain CSV; name it .csv")
        self._path, self._device = path, device
        with path.open("a+", encoding="utf-8", errors="replace", newline="") as file:
            file.seek(0)
            text = file.read().removeprefix("\ufeff")
            if not text:
                file.write(",".join(COLUMNS) + "\n")
            elif text.partition("\n")[0].strip() != ",".join(COLUMNS):
                raise RadiofixError(
                    f"{path} has other columns than {','.join(COLUMNS)}: name a new file"
                )
            elif not text.endswith("\n"):
                file.write("\n")

    def add(self, frame: SurveyFrame) -> None:
        """Append a scan, in one write. One that heard nothing is a row with no transmitter."""
        shared = frame.x, frame.y, frame.floor, frame.room, frame.t, self._device
        readings = frame.rssi.items() or [("", None)]
        rows = io.StringIO()
        write_csv(rows, [(frame.id, *reading, *shared) for reading in readings])
        with self._path.open("ab", buffering=0) as file:
            file.write(rows.getvalue().encode())
            os.fsync(file.fileno())
