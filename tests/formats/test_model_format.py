"""A model file has fixed keys, and holds every constant that its answers depend on."""

import io
import json
import sys
import zipfile
from dataclasses import dataclass, fields, replace
from functools import cache, reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from radiofix.simulation import office
from radiofix_estimator.constants import Fusion, RoomParameters
from radiofix_estimator.core import Scans
from radiofix_estimator.diagnostics.explain import explain
from radiofix_estimator.methods import METHODS
from radiofix_estimator.methods.auto import Auto
from radiofix_estimator.migrations.tracker_parameters import from_version_1
from radiofix_estimator.model import Model, ModelError, archive
from radiofix_estimator.model.keys import KEYS
from radiofix_estimator.tracking import default_parameters
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.errors import RadiofixError
from tests.support.ranges import Hall

RELEASED = Path(__file__).with_name("released") / "1bd8ec1" / "models"
RADIO = office()
SURVEY = RADIO.survey(np.random.default_rng(0), spacing=3.0, repeats=2)
SETTINGS = {
    "auto": ":cell=0.5,temperature=1,likeness=1.1,blur=0.7,point=median",
    "knn": ":k=6",
    "kernel": ":sigma=6",
    "histogram": ":bins=6,smoothing=place",
    "mlp": ":hidden=4,penalty=0.3",
    "svr": ":gamma=0.5,c=1",
    "propagation": ":law=linear,noise=4",
}


def under(prefix, keys):
    return {f"{prefix}/{key}" for key in (keys.split() if isinstance(keys, str) else keys)}


# Version 6. To change any of these, raise the version and add a migration.
PLACES = "xy floor room floors rooms"
POSTERIOR = under(
    "posterior",
    "max_places max_distance median_steps median_smoothing median_resolution"
    " other_floors spread_temperature",
)
FINGERPRINTS = {"fingerprints/unheard_rssi"} | under(
    "fingerprints/scans", "transmitters starts columns rssi xy floor room time device"
)
LIKELIHOOD = under(
    "database/radio_map/likelihood",
    "noise uncertainty degrees_of_freedom detection_weight min_probability tempering_exponent"
    " offset_pseudo_count offset_threshold loud_offset loud_weight max_residual",
)
SORENSEN = under("database/regression", "features/min_rssi features/exponent decay ridge")
CANDIDATES = under("database", "spacing block_count candidate_count offset_dead_zone")
FUSION = under(
    "fusion",
    "temperature regression_exponent bandwidth min_weight close_match few_radios"
    " variance_doubt distance_doubt scatter_doubt",
)
RADIUS = under(
    "radius", "slope intercept usual_doubt min_heard max_widening min_radius unsurveyed_doubt"
)
COMMON = (
    {"format", "v", "kind", "method", "transmitters", "floors", "rooms"}
    | {"locates_empty_scans", "tracking", "ranging"}
    | under("summary", "survey settings dropped misplaced expected")
    | under(
        "outside", "mean_heard threshold likely_probability rssi_tolerance enough min_agreement"
    )
    | under("repairs", "surveyed vanished declared translations gain former")
    | under("provenance", "digests xy floor room")
    | RADIUS
)
ESTIMATORS = {
    "auto": {"point", *POSTERIOR, *LIKELIHOOD, *SORENSEN, *CANDIDATES, *FUSION}
    | under("database/cells", PLACES)
    | under("database/radio_map", "detection_probability rssi faint_rssi variance")
    | under("database/radio_map/blocks", "pairs radios count size")
    | under("database", "log_prior regression/fingerprints")
    | under("database/radios", "of_transmitter learnt learnt_weight"),
    "nearest": FINGERPRINTS,
    "knn": {"k", *FINGERPRINTS, *POSTERIOR},
    "kernel": {"sigma", "grouped", "point", *FINGERPRINTS, *POSTERIOR},
    "histogram": {"bins", "smoothing_mass", "point", *FINGERPRINTS, *POSTERIOR},
    "mlp": {"min_scale", "hidden_weights", "hidden_biases", "output_weights", "output_biases"}
    | FINGERPRINTS,
    "svr": {"min_scale", "gamma", "weights", "biases", *FINGERPRINTS},
    "propagation": {"sensitivity", "noise", "point", "offset_sigma", *POSTERIOR}
    | {"max_deficit", "miss_rate", "min_probability"}
    | under("path_loss", "law xy slope power height")
    | under("cells", PLACES),
}


ROOM_CONSTANTS = under(
    "database/parameters",
    "noise near near_noise degrees_of_freedom fade min_detection max_detection independent"
    " tempering_exponent detection_exponent alike alike_sigma offset_mean offset_sigma candidates",
) | under("database/fingerprints", "sensitivity median")
ESTIMATORS["auto-rooms"] = (
    {"point", *POSTERIOR, *FUSION, *ROOM_CONSTANTS}
    | under("database/rooms", PLACES)
    | under("database/fingerprints", "detection_probability rssi weight")
    | under("database/parameters", "components shrinkage prior_exponent")
)


@cache
def fitted(method):
    if method == "auto-rooms":
        return fit(replace(SURVEY, xy=SURVEY.xy * np.nan))
    return fit(SURVEY, method + SETTINGS.get(method, ""))


@cache
def hard_scans():
    """Ordinary scans, and ones that are shifted, noisy, cut short or full of strangers."""
    rng = np.random.default_rng(1)
    scans, readings = RADIO.scans(RADIO.building.grid(5.0, 1.3), rng), []
    for row in range(3 * len(scans)):
        heard = scans.readings(row % len(scans))
        offset, noise, kept = rng.normal(0, 6), rng.choice([0, 15]), rng.integers(1, 13)
        readings.append(
            {name: heard[name] + offset + rng.normal(0, noise) for name in list(heard)[:kept]}
            | {f"stranger-{n}": -70 for n in range(rng.integers(12))}
        )
    return Scans.from_readings(readings)


def answers(model):
    located = model.locate(hard_scans())
    arrays = (located.posterior.best.xy, located.posterior.weight, located.posterior.spread)
    found = [array.tobytes() for array in (*arrays, located.radius95, located.outside)]
    if model.method in {"auto", "propagation"}:
        found.append(explain(model, hard_scans().take(slice(5))))
    return found


def document_of(model):
    return json.loads(zipfile.ZipFile(io.BytesIO(model.to_bytes())).read("model.json"))


def keys_of(value, path=""):
    is_open = path in ("tracking", "repairs/gain", "repairs/former") or path.startswith("summary/")
    if not isinstance(value, dict) or is_open or value.keys() & {"array", "texts"}:
        return {path}
    return {key for name in value for key in keys_of(value[name], f"{path}/{name}".lstrip("/"))}


def edited(model, path, change):
    """The model as it opens from a file in which one value was changed."""
    document, packed = document_of(model), io.BytesIO()
    *parents, key = path.split("/")
    parent = reduce(dict.get, parents, document)
    parent[key] = change(parent[key])
    with (
        zipfile.ZipFile(io.BytesIO(model.to_bytes())) as old,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, json.dumps(document) if name == "model.json" else old.read(name))
    return Model.from_bytes(packed.getvalue())


def halved(value):
    return value // 2 if isinstance(value, int) else value / 2


@pytest.mark.parametrize("method", [*METHODS, "auto-rooms"])
def test_the_keys_are_those_of_version_6(method):
    document = document_of(fitted(method))
    assert (document["format"], document["v"]) == ("radiofix model", 6)
    given = {"summary/given"} if method in SETTINGS else set()
    assert keys_of(document) == COMMON | given | under("estimator", ESTIMATORS[method])


RANGE_LIKELIHOOD = under(
    "ranging/map/likelihood",
    "offset degrees_of_freedom blocked excess short rssi_width other_floor blocks candidates steps"
    " max_ranges misfit grades grade_chances",
)


def test_the_keys_of_ranging_are_those_of_version_6():
    keys = keys_of(document_of(fit(Scans.from_readings([]), layout=Hall().layout)))
    assert {key for key in keys if key.startswith("ranging")} == (
        under("ranging", "slope min_radius rangers")
        | under("ranging/map", "log_prior widths storey correction variance")
        | under("ranging/map/anchors", "ids xy bias scale sigma height height_doubt log_chance")
        | under("ranging/map/cells", PLACES)
        | under("ranging/map/blocks", "pairs radios count size")
        | RANGE_LIKELIHOOD
    )


def test_version_5_opens_with_the_same_answers_and_no_ranging():
    opened = edited(fitted("auto"), "v", lambda _: 5)
    assert (opened.ranging, answers(opened)) == (None, answers(fitted("auto")))


@pytest.mark.parametrize("path", sorted(RELEASED.iterdir()), ids=lambda path: path.stem)
def test_version_1_answers_the_same_once_written_as_version_6(path):
    old = Model.load(path)
    new = Model.from_bytes(replace(old).to_bytes())
    assert (document_of(old)["v"], document_of(new)["v"]) == (1, 6)
    assert answers(new) == answers(old)
    assert new.tracking == old.tracking


def test_version_2_opens_with_what_it_learnt_and_the_new_tracking_parameters():
    model = replace(fitted("knn"), tracking=from_version_1({"pace": 0.5}))
    opened = edited(model, "v", lambda _: 2)
    assert answers(opened) == answers(model)
    assert opened.tracking.keys() == default_parameters().keys()
    assert opened.tracking["pace"] == 0.5


AUTO = {*LIKELIHOOD, *SORENSEN, *CANDIDATES, *FUSION, *under("posterior", "median_steps")}
AUTO |= under("posterior", "median_smoothing median_resolution spread_temperature")
AUTO -= {
    "fusion/close_match",
    "fusion/few_radios",
    "database/block_count",
    "database/radio_map/likelihood/min_probability",
}
STORED = [
    *(("auto", path, halved) for path in sorted(under("estimator", AUTO))),
    *(("auto", path, halved) for path in sorted(RADIUS - {"radius/min_radius"})),
    *(("auto-rooms", path, halved) for path in sorted(under("estimator", ROOM_CONSTANTS))),
    ("auto", "radius/min_radius", lambda _: 50.0),
    ("auto", "estimator/posterior/other_floors", lambda _: 0.0),
    ("auto", "estimator/fusion/close_match", lambda _: 1.0),
    ("auto", "estimator/fusion/few_radios", lambda _: 0.0),
    ("auto", "estimator/database/block_count", lambda _: 1),
    ("auto", "estimator/database/radio_map/likelihood/min_probability", lambda _: 0.5),
    ("auto", "outside/threshold", halved),
    ("auto", "outside/likely_probability", lambda _: 4.0),
    ("auto", "outside/rssi_tolerance", halved),
    ("auto", "outside/enough", lambda _: 0.5),
    ("knn", "outside/mean_heard", halved),
    *(
        (method, f"estimator/posterior/{key}", lambda _: 2)
        for method in ("auto", "knn", "kernel", "histogram", "propagation")
        for key in ("max_places", "max_distance")
    ),
    *((method, "estimator/min_scale", lambda _: 50.0) for method in ("mlp", "svr")),
    ("propagation", "estimator/path_loss/height", halved),
    ("propagation", "estimator/max_deficit", halved),
    ("propagation", "estimator/miss_rate", halved),
    ("propagation", "estimator/min_probability", lambda _: 0.1),
    ("propagation", "estimator/offset_sigma", lambda _: 10.0),
]


@pytest.mark.parametrize(
    ("method", "path", "change"), STORED, ids=[f"{method}-{path}" for method, path, _ in STORED]
)
@pytest.mark.slow
def test_a_stored_constant_is_the_one_that_is_used(method, path, change):
    model = fitted(method)
    assert answers(edited(model, path, lambda value: value)) == answers(model)
    assert answers(edited(model, path, change)) != answers(model)


def halve_the_defaults(monkeypatch):
    """Of every class that a model stores."""

    def changed(value):
        return halved(value) if isinstance(value, int | float) else value

    constants = Auto.constants
    monkeypatch.setattr(
        Auto,
        "constants",
        replace(constants, fusion=Fusion(min_weight=0.5), rooms=RoomParameters(noise=9)),
    )
    for kind in KEYS:
        init = kind.__init__
        monkeypatch.setattr(init, "__defaults__", tuple(map(changed, init.__defaults__ or ())))
        keywords = {name: changed(value) for name, value in (init.__kwdefaults__ or {}).items()}
        monkeypatch.setattr(init, "__kwdefaults__", keywords)
        for field in fields(kind):
            if isinstance(field.default, int | float):
                monkeypatch.setattr(kind, field.name, halved(field.default))


def halve_the_module_constants(monkeypatch):
    """Of everything that locating imports, but for numerical guards and encodings."""
    exempt = {"_UNIT", "_EPSILON", "_MIN_DENSITY", "_MIN_DISTANCE", "VERSION"}
    packages = ("core", "radio_map", "methods", "model", "diagnostics")
    for name, module in list(sys.modules.items()):
        if name.startswith(tuple(f"radiofix_estimator.{package}" for package in packages)):
            for constant, value in vars(module).items():
                if constant.isupper() and type(value) in {int, float} and constant not in exempt:
                    monkeypatch.setattr(module, constant, halved(value))


@pytest.mark.parametrize("method", [*METHODS, "auto-rooms"])
def test_new_constants_in_the_code_change_new_models_and_no_saved_one(method, monkeypatch):
    files = [fitted(method).to_bytes(), (RELEASED / f"{method}.model").read_bytes()]
    before = [answers(Model.from_bytes(file)) for file in files]
    halve_the_defaults(monkeypatch)
    assert answers(fitted.__wrapped__(method)) != before[0]
    halve_the_module_constants(monkeypatch)
    assert [answers(Model.from_bytes(file)) for file in files] == before


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("v", 7, "format 7, from a newer radiofix; upgrade"),
        ("v", 0, "damaged"),
        ("v", "2", "damaged"),
        ("estimator/posterior/median_steps", 10**9, "damaged"),
        ("estimator/database/candidate_count", 0, "damaged"),
        ("outside/mean_heard", None, "damaged"),
    ],
)
def test_a_value_that_cannot_be_used_is_refused(path, value, cause):
    with pytest.raises(ModelError, match=cause):
        edited(fitted("auto"), path, lambda _: value)


@dataclass
class Before:
    rssi: np.ndarray


@dataclass
class After:
    renamed: np.ndarray


class Pair(NamedTuple):
    first: int
    second: int


def packed(value, tables):
    writer = archive.Writer(tables)
    return writer.finish(writer.describe(value, "model"))


def test_renaming_a_class_and_its_field_changes_no_file():
    rssi, tables = np.array([-50.0, -60.0]), {Before: "rssi", After: "rssi=renamed"}
    file = packed(Before(rssi), tables)
    assert packed(After(rssi), tables) == file
    reader = archive.Reader(file, tables)
    assert reader.rebuild(After, reader.document).renamed.tolist() == [-50, -60]


@pytest.mark.parametrize(
    ("value", "tables"), [(After(1), {}), (After(1), {After: "rssi"}), (Pair(1, 2), {})]
)
def test_a_class_whose_fields_have_no_keys_cannot_be_saved(value, tables):
    with pytest.raises(RadiofixError, match=f"{type(value).__name__} cannot be stored"):
        packed(value, tables)
