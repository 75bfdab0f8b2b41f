"""Reading a survey file that was dropped on the page."""

import re
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field

from radiofix_dashboard.survey_preview import Preview
from radiofix_estimator.core import Scans
from radiofix_estimator.surveys import Hints, read_survey
from radiofix_estimator.surveys.files import load
from radiofix_estimator.surveys.header import parse_table
from radiofix_estimator.surveys.hints import DecimalMark, RssiUnit, TimeFormat
from radiofix_estimator.surveys.roles import KNOWN
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind
from radiofix_schemas.names import Label
from radiofix_site.modelling.earth import site_projection
from radiofix_store import Store

MAX_SHOWN_PLACES = 20_000
_OPTION = re.compile(r"(?<=[.;]) (?:(?![.;] ).)*? --[a-z].*", re.DOTALL)  # advice for the command


class Reading(BaseModel):
    """The options of `radiofix surveys import`, and which of the site's floors the file's are."""

    kind: Kind = "scan"
    columns: dict[str, str] = Field(default={}, description="A column's name by its role")
    ignore: list[str] = []
    not_heard: float | None = None
    sheet: str | None = None
    no_header: bool = False
    rssi: RssiUnit = "dbm"
    decimal: DecimalMark | None = None
    time_format: TimeFormat | None = None
    floors: dict[str, Label] = Field(default={}, description="By the file's; empty for none")

    def hints(self) -> Hints:
        """As the readers take them."""
        markers = () if self.not_heard is None else [self.not_heard]
        forms = self.rssi, self.decimal, self.time_format
        return Hints(self.columns, self.ignore, markers, self.sheet, not self.no_header, *forms)


def preview(content: bytes, reading: Reading, store: Store) -> Preview:
    """Nothing is stored."""
    found = Preview()
    try:
        survey = _read(content, reading, found)
        if survey.earth:
            survey = site_projection(store, store.site.get()).place(survey, "this file")
    except RadiofixError as error:
        return found.model_copy(update={"error": str(error)})
    mapped = survey.take(survey.has_xy)
    places = list(dict.fromkeys(zip(*mapped.xy.round(2).T.tolist(), mapped.floor, strict=True)))
    found.floors, found.places = (
        sorted(set(survey.floor)),
        places[:: len(places) // MAX_SHOWN_PLACES + 1],
    )
    return found


def read(content: bytes, reading: Reading) -> Scans:
    """The survey, on the site's floors."""
    survey = _read(content, reading, None)
    return replace(survey, floor=np.array([reading.floors.get(f, f) for f in survey.floor], object))


def _read(content: bytes, reading: Reading, found: Preview | None) -> Scans:
    said: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "survey")).write_bytes(content)
        if found:
            with suppress(RadiofixError):  # reading it will say why
                found.columns = parse_table("", load(path), KNOWN, reading.hints()).header
        try:
            survey = read_survey(path, reading.hints(), said.append)
        except RadiofixError as error:
            cause = str(error).removeprefix(str(path)).lstrip(": ")
            raise RadiofixError(_OPTION.sub(" Say how to read it, below.", cause)) from None
    if found:
        found.notes = "".join(said).removeprefix(f"{path}: ").split("\n  ")
    return survey
