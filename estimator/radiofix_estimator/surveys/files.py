"""Rows of text from a CSV file, within the limits on size."""

import codecs
import csv
import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from radiofix_schemas.errors import RadiofixError

MAX_BYTES = 256 * 2**20  # once unpacked; UJIIndoorLoc takes 43 MB
MAX_LINE_BYTES = 4 * 2**20
MAX_LINES = 5_000_000
MAX_COLUMNS = 50_000  # a mall has 2,500 transmitters
MAX_CELLS = 100_000_000  # UJIIndoorLoc has 10 million

Row = tuple[int, list[str]]
"""A line number and the cells on that line."""


class TableError(RadiofixError):
    """A file that cannot be read as it stands."""


def load(path: Path) -> bytes:
    """A file's content, unpacked if it is gzipped."""
    try:
        with path.open("rb") as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if packed else file).read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TableError(f"{path}: the gzip data is damaged or cut short ({error})") from error
    except OSError as error:
        raise TableError(f"{path}: {error.strerror}") from error
    check_size(str(path), len(data))
    return data


def text_lines(name: str, data: bytes) -> Iterator[str]:
    """The lines of UTF-8 text, with their ends."""
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise TableError(f"{name}: over the limit of {MAX_LINES:,} lines")
    for number, line in enumerate(data.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True), 1):
        if len(line) > MAX_LINE_BYTES:
            raise TableError(f"{name} line {number}: over the limit of {MAX_LINE_BYTES >> 20} MB")
        try:
            yield line.decode()
        except UnicodeDecodeError as error:
            raise TableError(
                f'{name} line {number}: not UTF-8 text. Save the file as "CSV UTF-8" or .xlsx'
            ) from error


def csv_rows(name: str, lines: Iterator[str], separator: str) -> Iterator[Row]:
    """The rows of a CSV text."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise TableError(f"{name} line {start}: {error}. Is a quote left open?") from error


def check_size(name: str, size: int) -> None:
    """Refuse a file that unpacks to more than the limit."""
    if size > MAX_BYTES:
        raise TableError(f"{name}: over the limit of {MAX_BYTES >> 20} MB, once unpacked")
