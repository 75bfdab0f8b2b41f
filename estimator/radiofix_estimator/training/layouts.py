"""Builds a survey's layout from a site's description and a table of positions."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from radiofix_estimator.core import Scans
from radiofix_estimator.core.layout import Layout, Position
from radiofix_estimator.core.site_checks import check_site
from radiofix_estimator.core.text import list_names
from radiofix_estimator.model import Model
from radiofix_estimator.surveys.description import Log
from radiofix_estimator.surveys.hints import Hints
from radiofix_estimator.surveys.positions import Positions, read_known_positions
from radiofix_estimator.training.drawn import drawn_layout
from radiofix_estimator.training.placed import is_thin
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.site import Site, SiteFile, read_site_file

File = str | PathLike[str]

_NAMED = 5  # ids or floors in one message


def read_layout(
    survey: Scans, site_file: File | None, positions: File | None, hints: Hints, log: Log
) -> Layout:
    """The layout in these files, either of which may be missing. `hints` are the survey's."""
    known = read_known_positions(positions, hints, log) if positions else None
    return layout_of(survey, read_site(site_file, survey), known, log)


def read_site(site_file: File | None, survey: Scans) -> Site:
    """The checked description in a file, or an empty one."""
    file = read_site_file(Path(site_file)) if site_file else SiteFile()
    check_site(file.site, file.images, sorted(set(survey.floor) - {""}))
    return file.site


def read_site_of(model: Model, site_file: File | None) -> Site:
    """The site to locate in. It lies where the model does, unless the file says where."""
    file = read_site_file(Path(site_file)) if site_file else SiteFile()
    check_site(file.site, file.images, model.floors)
    if file.earth and model.earth and not file.earth.agrees_with(model.earth):
        raise RadiofixError(
            f"the model has {model.earth}, but {site_file} has {file.earth}",
            hint=f"fit it again with --site-file {site_file}",
        )
    return Site(floors=file.floors, earth=file.earth or model.earth)


def layout_of(survey: Scans, site: Site, positions: Positions | None, log: Log) -> Layout:
    """What is known of the survey's floors. `positions` win over the site's, id by id.

    With no scans, `positions` stand for the survey. `log` is told of positions that are left out.
    """
    if positions and not len(survey):
        labels, heard = set(positions.places.floors), set(positions.ids)
    else:
        labels, heard = set(survey.floor), survey.ids
    first = site.floors[0].name if site.floors else None
    placed = {one.id: (one.x, one.y, f.name) for f in site.floors for one in f.transmitters}
    placed = _on_floors(placed, labels, first)
    if positions:
        placed |= _checked(_on_floors(positions.by_id(), labels, first), labels, heard)
    if placed and heard.isdisjoint(placed):  # a site's may be those of its other kind of model
        log(f"The site's positions are not used: they {_name_none(placed, heard)}.")
        placed = {}
    if any(labels):  # a thin survey only helps the positions, so those of other floors count too
        whole = drawn_layout(
            site, placed, labels | {floor for _, _, floor in placed.values() if floor}
        )
        if is_thin(survey, whole):
            return whole
    if elsewhere := {name: at for name, at in placed.items() if at[2] not in labels}:
        log(f"Some positions are not used: {_on_other_floors(elsewhere, labels)}.")
    return drawn_layout(site, placed, labels)


def with_positions(layout: Layout, survey: Scans, positions: Mapping[str, Position]) -> Layout:
    """The same drawing with an earlier fit's positions, as far as they suit this survey."""
    whole = replace(layout, transmitters=_on_floors(positions, set(survey.floor)))
    if is_thin(survey, whole):
        return whole
    labels = set(survey.floor)
    placed = {name: at for name, at in _on_floors(positions, labels).items() if at[2] in labels}
    suited = not placed.keys().isdisjoint(survey.ids)
    return replace(layout, transmitters=placed if suited else {})


def _on_floors(
    placed: Mapping[str, Position], labels: set[str], first: str | None = None
) -> dict[str, Position]:
    """The positions under the survey's floor labels, where just one side names its only floor.

    A survey with no floors is of the site's `first`, or else of the positions' only one.
    """
    named = {floor for _, _, floor in placed.values()}
    renamed: dict[str | None, str] = {}
    if labels == {""}:
        renamed = {min(named) if len(named) == 1 and not first else first: ""}
    elif len(labels) == 1:
        renamed = {"": min(labels)}
    return {name: (x, y, renamed.get(floor, floor)) for name, (x, y, floor) in placed.items()}


def _checked(placed: dict[str, Position], labels: set[str], heard: set[str]) -> dict[str, Position]:
    """Refuse a table of positions of which the fit could use none."""
    used = {name: at for name, at in placed.items() if name in heard}
    if not used:
        raise RadiofixError(f"the positions {_name_none(placed, heard)}. Give them the same ids")
    if labels.isdisjoint(floor for _, _, floor in used.values()):
        raise RadiofixError(
            f"no position can be used: {_on_other_floors(used, labels)}."
            " Give the positions and the survey a floor column with the same names"
        )
    return placed


def _name_none(placed: Mapping[str, Position], heard: set[str]) -> str:
    return (
        f"name none of the survey's transmitters or receivers ({list_names(sorted(heard), _NAMED)})"
        f", only {list_names(sorted(placed), _NAMED)}"
    )


def _on_other_floors(placed: Mapping[str, Position], labels: set[str]) -> str:
    named = [f"{name} ({_floor(floor)})" for name, (_, _, floor) in sorted(placed.items())]
    surveyed = list_names([_floor(label) for label in sorted(labels)], _NAMED)
    return f"the survey lacks the floor of {list_names(named, _NAMED)}; it has {surveyed}"


def _floor(label: str) -> str:
    return f"floor {label}" if label else "an unnamed floor"
