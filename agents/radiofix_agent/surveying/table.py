"""Writing a survey file as it is collected."""

import csv
import io
import os
from pathlib import Path

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.files import replacing
from radiofix_schemas.frames import SurveyFrame
from radiofix_schemas.spreadsheet import write_csv

# The long form, as a new transmitter then needs no new column.
COLUMNS = ("scan", "transmitter", "rssi", "x", "y", "floor", "room", "time", "device")
MORE_COLUMNS = ("dx", "dy", "range")  # added when a scan first needs them


class SurveyFile:
    """A CSV that each visit adds to. A scan is on disk before the next one starts."""

    def __init__(self, path: Path, device: str) -> None:
        if path.suffix.lower() in (".gz", ".xlsx"):
            raise RadiofixError(f"{path}: a survey is collected as plain CSV; name it .csv")
        self._path, self._device = path, device
        with path.open("a+", encoding="utf-8", errors="replace", newline="") as file:
            file.seek(0)
            text = file.read().removeprefix("\ufeff")
            header = text.partition("\n")[0].strip()
            self._has_more = header == ",".join(COLUMNS + MORE_COLUMNS)
            if not text:
                file.write(",".join(COLUMNS) + "\n")
            elif header != ",".join(COLUMNS) and not self._has_more:
                raise RadiofixError(
                    f"{path} has other columns than {','.join(COLUMNS)}: name a new file"
                )
            elif not text.endswith("\n"):
                file.write("\n")

    def add(self, frame: SurveyFrame) -> None:
        """Append a scan, in one write. One that heard nothing is a row with no transmitter."""
        shared = frame.x, frame.y, frame.floor, frame.room, frame.t, self._device
        move, ranges, rows = frame.move or (None, None), frame.range or {}, io.StringIO()
        if (frame.move or ranges) and not self._has_more:
            self._add_columns()
        for name in {**frame.rssi, **ranges} or [""]:
            more = (*move, ranges.get(name)) if self._has_more else ()
            write_csv(rows, [(frame.id, name, frame.rssi.get(name), *shared, *more)])
        with self._path.open("ab", buffering=0) as file:
            file.write(rows.getvalue().encode())
            os.fsync(file.fileno())

    def _add_columns(self) -> None:
        path, widened = self._path.resolve(), io.StringIO()
        with path.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
            header, *rows = csv.reader(file)
        blank = [""] * len(MORE_COLUMNS)
        writer = csv.writer(widened, lineterminator="\n")
        writer.writerows([[*header, *MORE_COLUMNS], *(row + blank for row in rows if row)])
        with replacing(path, path.stat().st_mode) as draft:
            draft.write(widened.getvalue().encode(errors="surrogateescape"))
        self._has_more = True
