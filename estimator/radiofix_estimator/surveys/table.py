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
from radiofix_estimator.surveys.hints import DecimalMark
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.limits import MAX_COORDINATE
from radiofix_schemas.names import label
from radiofix_schemas.spreadsheet import is_rounded

METRES_PER_UNIT = {"cm": 0.01, "mm": 0.001, "ft": 0.3048, "feet": 0.3048} | dict.fromkeys(
    ["", "m", "metre", "metres", "meter", "meters"], 1.0
)
_MARKS = {None: "", "point": ".", "comma": ","}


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
    units: list[str]  # of each column; "" where none is named
    decimal: str  # the decimal mark, if the user has named it
    short: dict[int, int]  # by line, how many cells a row has that lacks some
    notes: tuple[str, ...] = ()  # on what was left out

    @classmethod
    def of(
        cls,
        name: str,
        header: Row,
        rows: Iterable[Row],
        separator: str = "",
        decimal: DecimalMark | None = None,
    ) -> Self:
        """Gather the rows below a header. Short ones are padded; see `check_widths`."""
        header_line, names = header
        width = max(column + 1 for column, text in enumerate(names) if text.strip())
        if width > MAX_COLUMNS:
            raise TableError(f"{name}: over the limit of {MAX_COLUMNS:,} columns")
        code: defaultdict[str, int] = defaultdict(count(1).__next__, {"": 0})
        lines, codes, seen, short = array("q"), array("i"), 0, {}
        for line, row in rows:
            seen += max(len(row), width)
            if seen > MAX_CELLS:
                raise TableError(f"{name}: over the limit of {MAX_CELLS:,} cells")
            if row == names or (len(row) < width and not "".join(row).strip()):
                continue  # the header again where files were joined, or an empty line
            if "".join(row[width:]).strip():
                raise _wrong_width(name, line, len(row), header_line, width)
            if separator and len(row) < width:
                short[line] = len(row)
            lines.append(line)
            codes.fromlist([*map(code.__getitem__, row[:width])] + [0] * (width - len(row)))
        headings = [cell_text.plain(text) for text in names[:width]]
        matrix = np.asarray(codes).reshape(-1, width)
        units = [cell_text.heading(text)[1] for text in headings]
        cells = np.asarray(lines), matrix, list(code)
        return cls(name, headings, header_line, *cells, separator, units, _MARKS[decimal], short)

    def check_widths(self) -> None:
        """Refuse a line of text with too few cells, since any of them could be the missing one."""
        for line in self.lines[np.isin(self.lines, [*self.short])][:1].tolist():
            width = len(self.header)
            raise _wrong_width(self.name, line, self.short[line], self.header_line, width)

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Ints | Bools) -> Self:
        """Some of the rows."""
        taken = replace(self, lines=self.lines[rows], codes=self.codes[rows])
        vars(taken)["word_values"] = self.word_values  # the words are the same, and slow to parse
        return taken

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
        values = (cell_text.number(word, self.decimal) for word in self.words)
        return np.array([np.inf if value is None else value for value in values])

    def numbers(self, column: int, *, required: bool = False) -> Floats:
        """A column of numbers, NaN where blank."""
        numbers = self.word_values[self.codes[:, column]]
        bad = ~np.isfinite(numbers) if required else np.isinf(numbers)
        if bad.any():
            row = bad.argmax()
            raise self.error(row, f"{self.quote(row, column)}, not a number. Fix the cell")
        self._check_decimal_marks(column)
        return numbers

    def metres(self, column: int, *, required: bool = False) -> Floats:
        """A column of lengths, converted if its heading names another unit."""
        table = self._without_unit(column)
        if table.units[column] not in METRES_PER_UNIT:
            raise self.error(None, f"{self.header[column]} must be in m, cm, mm or ft. Convert it")
        numbers = table.numbers(column, required=required)
        metres = numbers * METRES_PER_UNIT[table.units[column]]
        far = np.abs(metres) > MAX_COORDINATE
        if far.any():
            row = far.argmax()
            raise self.error(row, f"{self.quote(row, column)}, too large for metres")
        return metres

    def pairs(self, columns: list[int], read: Callable[[int], Floats]) -> Floats:
        """(rows, 2) from two columns, which each row fills both of or neither."""
        values = np.column_stack([read(column) for column in columns])
        halves = np.isnan(values).sum(axis=1) == 1
        if halves.any():
            row = halves.argmax()
            empty = columns[np.isnan(values[row]).argmax()]
            raise self.error(row, f"{self.quote(row, empty)}, not a number")
        return values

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

    def refuse_rounded(self, column: int) -> None:
        """Refuse times or ids that a spreadsheet has cut down to a number such as 1.76723E+12."""
        codes, rows = np.unique(self.codes[:, column], return_index=True)
        if rounded := [
            row for at, row in zip(codes, rows, strict=True) if is_rounded(self.words[at])
        ]:
            raise self.error(
                min(rounded),
                f"{self.quote(min(rounded), column)}: a spreadsheet has rounded it. Save the "
                "original again, with this column formatted as text",
            )

    def _without_unit(self, column: int) -> Self:
        """If the cells of a column all name one unit, as in `2.5 m`, it becomes the column's."""
        codes = np.unique(self.codes[:, column])
        codes = codes[~np.isnan(self.word_values[codes])]
        if not len(codes) or not np.isinf(self.word_values[codes]).all():
            return self
        parts = [re.fullmatch(r"(.*\d)\s*([a-z]+)", self.words[at].strip()) for at in codes]
        units = {part[2] if part else "?" for part in parts}
        if len(units) > 1 or not units <= METRES_PER_UNIT.keys():
            return self
        words = [*self.words]
        for code, part in zip(codes, filter(None, parts), strict=True):
            words[code] = part[1]
        named = [*self.units[:column], *units, *self.units[column + 1 :]]
        return replace(self, words=words, units=named)

    def _check_decimal_marks(self, column: int) -> None:
        """Refuse 1,234 or 1.234 where the rest of the table suggests a mark for thousands."""
        codes, rows = np.unique(self.codes[:, column], return_index=True)
        words = [self.words[code].strip() for code in codes]
        for mark, other in () if self.decimal else (",.", ".,"):
            marked = [at for at, word in enumerate(words) if mark in word]
            unsure = [at for at in marked if cell_text.MAY_BE_THOUSANDS.fullmatch(words[at])]
            if not unsure or _has_decimals(words, mark):
                continue
            hundreds = any(re.fullmatch(r"-?[1-9]\d\d", word) for word in words)  # 950 and 1.200
            hundreds = hundreds and not _has_decimals(self.words, mark)
            if (
                mark == self.separator
                or len(unsure) < len(marked)  # such as 1,234.5
                or any(other in word for word in words)
                or (hundreds and (mark == "," or self.separator == ";"))
                or (self.separator != other and _has_decimals(self.words, other))
            ):
                row = rows[unsure].min()
                raise self.error(
                    row,
                    f'{self.quote(row, column)}, where "{mark}" could mark decimals or thousands. '
                    "Name the decimal mark with --decimal point or --decimal comma",
                )


def _has_decimals(words: list[str], mark: str) -> bool:
    """Whether any of these is a number in which the mark cannot be one for thousands."""
    decimal = re.compile(rf"\s*[-+−]?\d*[{mark}]\d+(e[-+]?\d+)?\s*", re.IGNORECASE)
    return any(decimal.fullmatch(w) and not cell_text.MAY_BE_THOUSANDS.fullmatch(w) for w in words)


def _wrong_width(name: str, line: int, cells: int, header_line: int, width: int) -> TableError:
    return TableError(
        f"{name} line {line}: {cells} cells, but the header on line {header_line} names {width} "
        "columns"
    )
