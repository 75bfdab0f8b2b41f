"""A table under its header, whose errors name the file, the line and the column."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radiofix_estimator.core import Bools, Floats, Ints, Texts
from radiofix_estimator.surveys import cell_text
from radiofix_estimator.surveys.files import MAX_CELLS, MAX_COLUMNS, Row, TableError
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.limits import MAX_COORDINATE
from radiofix_schemas.names import label

METRES_PER_UNIT = {"cm": 0.01, "mm": 0.001, "ft": 0.3048, "feet": 0.3048} | dict.fromkeys(
    ["", "m", "metre", "metres", "meter", "meters"], 1.0
)
_MAY_BE_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")


@dataclass(frozen=True, eq=False)
class Table:
    """Cells are kept as indices into `words`, so each distinct text is parsed once."""

    name: str  # of the file, for messages
    header: list[str]
    header_line: int
    lines: Ints  # (rows,) where each row stands in the file
    codes: NDArray[np.int32]  # (rows, columns) into words
    words: list[str]  # the first is ""
    separator: str

    @classmethod
    def of(cls, name: str, header: Row, rows: Iterable[Row], separator: str = "") -> Self:
        """Gather the rows below a header. Without a separator, as in a sheet, they may be short."""
        header_line, names = header
        width = max(column + 1 for column, text in enumerate(names) if text.strip())
        if width > MAX_COLUMNS:
            raise TableError(f"{name}: over the limit of {MAX_COLUMNS:,} columns")
        code: defaultdict[str, int] = defaultdict(count(1).__next__, {"": 0})
        lines, codes, seen = array("q"), array("i"), 0
        for line, row in rows:
            seen += max(len(row), width)
            if seen > MAX_CELLS:
                raise TableError(f"{name}: over the limit of {MAX_CELLS:,} cells")
            if row == names or (len(row) < width and not "".join(row).strip()):
                continue  # the header again where files were joined, or an empty line
            if "".join(row[width:]).strip() or (separator and len(row) < width):
                raise TableError(
                    f"{name} line {line}: {len(row)} cells, but the header on line {header_line} "
                    f"names {width} columns"
                )
            lines.append(line)
            codes.fromlist([*map(code.__getitem__, row[:width])] + [0] * (width - len(row)))
        headings = [cell_text.plain(text) for text in names[:width]]
        matrix = np.asarray(codes).reshape(-1, width)
        return cls(name, headings, header_line, np.asarray(lines), matrix, list(code), separator)

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Ints | Bools) -> Self:
        """Some of the rows."""
        return replace(self, lines=self.lines[rows], codes=self.codes[rows])

    def error(self, row: int | np.integer | None, cause: str) -> TableError:
        """An error to raise about a row, or with None about the header."""
        line = self.header_line if row is None else self.lines[row]
        return TableError(f"{self.name} line {line}: {cause}")

    def quote(self, row: int | np.integer, column: int) -> str:
        """A cell as a message names it: `x is "n/a"`."""
        text = self.words[self.codes[row, column]].strip()
        shown = f'"{repr(text[:40])[1:-1]}"' if text else "empty"
        return f"{self.header[column]} is {shown}"

    @cached_property
    def keys(self) -> list[str]:
        """The columns' names without case, spaces, punctuation or unit."""
        return [cell_text.heading(text)[0] for text in self.header]

    def find(self, *names: str, besides: Collection[int] = ()) -> int | None:
        """The column with the first of these names that the header has."""
        for name in names:
            columns = [at for at, key in enumerate(self.keys) if key == name and at not in besides]
            if len(columns) > 1:
                raise self.error(None, f"{len(columns)} columns are named {name}. Keep one")
            if columns:
                return columns[0]
        return None

    def require(self, *names: str) -> int:
        """Like `find`, for a column that must be there."""
        column = self.find(*names)
        if column is None:
            raise self.error(None, f"no column is named {names[0]}")
        return column

    @cached_property
    def filled(self) -> Bools:
        """Which cells, (rows, columns), hold anything."""
        return np.array([bool(word.strip()) for word in self.words])[self.codes]

    @property
    def used(self) -> Bools:
        """Which rows hold anything."""
        return np.asarray(self.filled.any(axis=1))

    @cached_property
    def word_values(self) -> Floats:
        """Each of `words` as a number: NaN if it is blank, infinity if it is other text."""
        return np.array([np.inf if v is None else v for v in map(cell_text.number, self.words)])

    def numbers(self, column: int, *, required: bool = False, advice: str = "") -> Floats:
        """A column of numbers, NaN where blank."""
        numbers = self.word_values[self.codes[:, column]]
        bad = ~np.isfinite(numbers) if required else np.isinf(numbers)
        if bad.any():
            row = bad.argmax()
            raise self.error(row, f"{self.quote(row, column)}, not a number{advice}")
        self._check_decimal_marks(column)
        return numbers

    def metres(self, column: int, *, required: bool = False, advice: str = "") -> Floats:
        """A column of lengths, converted if its heading names another unit."""
        unit = cell_text.heading(self.header[column])[1]
        if unit not in METRES_PER_UNIT:
            raise self.error(None, f"{self.header[column]} must be in m, cm, mm or ft{advice}")
        metres = self.numbers(column, required=required, advice=advice) * METRES_PER_UNIT[unit]
        far = np.abs(metres) > MAX_COORDINATE
        if far.any():
            row = far.argmax()
            raise self.error(row, f"{self.quote(row, column)}, too large for metres{advice}")
        return metres

    def texts(self, column: int | None, check: Callable[[str], str] = str) -> Texts:
        """A column of trimmed text, passed through `check`; "" where empty or with no column."""
        if column is None:
            return np.full(len(self), "", object)
        codes, rows, inverse = np.unique(
            self.codes[:, column], return_index=True, return_inverse=True
        )
        texts = np.empty(len(codes), object)
        for index, (code, row) in enumerate(zip(codes, rows, strict=True)):
            text = cell_text.plain(self.words[code])
            try:
                texts[index] = text and check(text)
            except RadiofixError as error:
                raise self.error(row, f"in the column {self.header[column]}, {error}") from error
        return texts[inverse]

    def labels(self, column: int | None) -> Texts:
        """A column of names, each in its commonest spelling; "" where one is missing."""

        def check(text: str) -> str:
            if text.lower() in cell_text.MISSING:
                return ""
            decimal = self.separator in {";", "\t"} and re.fullmatch(r"-?\d+,\d+", text)
            return label(text.replace(",", ".") if decimal else text)

        return np.array(cell_text.unify_spelling(self.texts(column, check).tolist()), object)

    def _check_decimal_marks(self, column: int) -> None:
        """Refuse 1,234 or 1.234 where the rest of the column suggests a mark for thousands."""
        codes, rows = np.unique(self.codes[:, column], return_index=True)
        words = [self.words[code] for code in codes]
        for mark, other in (",.", ".,"):
            marked = [index for index, word in enumerate(words) if mark in word]
            if not marked or not all(_MAY_BE_THOUSANDS.fullmatch(words[i]) for i in marked):
                continue
            if mark == self.separator or any(other in word for word in words):
                row = rows[marked].min()
                raise self.error(
                    row,
                    f'{self.quote(row, column)}, where "{mark}" could mark decimals or thousands. '
                    "Write numbers with a decimal point and no mark for thousands",
                )
