"""Converts the JSON document of a model file from each released version to the next.

An array is named in the document by its member of the archive, so it moves with its description.
The numbers here are the constants that a version had in its code. They must never follow today's.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from radiofix_estimator.migrations.tracker_parameters import (
    from_version_1,
    from_version_2,
    from_version_4,
)
from radiofix_schemas.versions import Migrations

Document = dict[str, Any]

_POSTERIOR_1 = {
    "max_places": 64,
    "max_distance": 100.0,
    "median_steps": 5,
    "median_smoothing": 0.9,
    "median_resolution": 1.0,
}


def _from_1(old: Document) -> Document:
    """Version 2 has keys of its own, and holds every constant that its answers depend on."""
    return {
        **_kept(old, "format", "kind", "method", "transmitters", "floors", "rooms", "summary"),
        "v": 2,
        "estimator": _ESTIMATORS_1[old["method"]](old["fitted"]),
        "radius": {
            "slope": old["radius"]["slope"],
            "intercept": old["radius"]["base"],
            "min_heard": old["radius"]["few"],
            "max_widening": 5.0,
            "min_radius": 0.5,
        },
        "outside": {
            "mean_heard": old["usual_heard"],
            "threshold": 0.53,
            "likely_probability": 0.25,
            "rssi_tolerance": 16.0,
        },
        "locates_empty_scans": old["locates_silence"],
        "tracking": from_version_1(old["tracking"]),
        "provenance": old["provenance"],
    }


def _from_2(old: Document) -> Document:
    """Version 3 has a new map and radius for `auto`, and tracks rooms with other parameters."""
    estimator = old["estimator"]
    if "posterior" in estimator:
        posterior = estimator["posterior"] | {"other_floors": 0.0, "spread_temperature": 1.0}
        estimator = estimator | {"posterior": posterior}
    if old["method"] == "auto":
        estimator = _auto_2(estimator, len(old["transmitters"]))
    return old | {
        "v": 3,
        "estimator": estimator,
        "radius": old["radius"] | {"usual_doubt": None},
        "tracking": from_version_2(old["tracking"]),
    }


def _from_3(old: Document) -> Document:
    """Version 4 can be repaired, and takes a scan with enough known readings to be inside."""
    estimator = old["estimator"]
    if "radios" in (database := estimator.get("database", {})):
        radios = database["radios"] | {"learnt": 0, "learnt_weight": 1.0}
        estimator = estimator | {"database": database | {"radios": radios}}
    return old | {
        "v": 4,
        "estimator": estimator,
        "outside": old["outside"] | {"enough": 2.5, "min_agreement": 0.6},
        "repairs": {
            "surveyed": [],
            "gain": {},
            "vanished": [],
            "former": {},
            "declared": [],
            "translations": [],
        },
    }


def _from_4(old: Document) -> Document:
    """Version 5 has a prior against loud scans, two more terms in the radius, and one for rooms."""
    estimator = old["estimator"]
    if "radio_map" in (database := estimator.get("database", {})):
        added = {"loud_offset": 10.0, "loud_weight": 0.0, "max_residual": 20.0}
        likelihood = database["radio_map"]["likelihood"] | added
        radio_map = database["radio_map"] | {"likelihood": likelihood}
        estimator = estimator | {"database": database | {"radio_map": radio_map}}
    if "fusion" in estimator:
        estimator = estimator | {"fusion": estimator["fusion"] | {"scatter_doubt": 0.0}}
    radius = old["radius"] | {"unsurveyed_doubt": 0.0}
    return old | {
        "v": 5,
        "estimator": estimator,
        "radius": radius,
        "tracking": from_version_4(old["tracking"]),
    }


def _from_5(old: Document) -> Document:
    """Version 6 can locate by ranges."""
    return old | {"v": 6, "ranging": None}


def _auto_2(old: Document, transmitters: int) -> Document:
    """Its map becomes one block of surveyed cells, with each transmitter a radio of its own."""
    database = old["database"]
    radio_map, regression = database["radio_map"], database["regression"]
    each, (_, cells) = np.arange(transmitters), radio_map["rssi"]["shape"]
    zeros = np.broadcast_to(np.float32(0), cells)  # takes no memory, should the shape be false
    neutral = dict.fromkeys(("close_match", "variance_doubt", "distance_doubt"), 0.0)
    return old | {
        "fusion": old["fusion"] | neutral | {"few_radios": 4.5},
        "database": {
            **_kept(database, "cells", "spacing", "candidate_count", "offset_dead_zone"),
            "log_prior": zeros,
            "radios": {"of_transmitter": each},
            "block_count": 1,
            "radio_map": {
                **_kept(radio_map, "detection_probability", "rssi"),
                "blocks": {"pairs": each, "radios": transmitters, "count": 1, "size": cells},
                "faint_rssi": -80.0,
                "variance": zeros,
                "likelihood": radio_map["likelihood"]
                | {"uncertainty": 0.0, "min_probability": 1e-3},
            },
            "regression": {
                **_kept(regression["kernel"], "decay", "ridge"),
                "features": _kept(regression, "min_rssi") | _kept(regression["kernel"], "exponent"),
                "fingerprints": regression["features"],
            },
        },
    }


def _auto_1(old: Document) -> Document:
    atlas, (temperature, likeness, blur) = old["atlas"], old["mix"]
    return {
        "database": {
            "cells": atlas["places"],
            "spacing": atlas["spacing"],
            "radio_map": {
                "detection_probability": atlas["radio_map"]["chance"],
                "rssi": atlas["radio_map"]["level"],
                "likelihood": {
                    "noise": 4.5,
                    "degrees_of_freedom": 6.0,
                    "detection_weight": 0.7,
                    "tempering_exponent": 0.6,
                    "offset_pseudo_count": 3.0,
                    "offset_threshold": 2.5,
                },
            },
            "regression": {
                "min_rssi": atlas["likeness"]["faintest"],
                "features": atlas["likeness"]["strength"],
                "gram": atlas["likeness"]["kernel"],
                "kernel": {"exponent": 1.5, "unit": 30.0, "decay": 2.0, "ridge": 0.05},
            },
            "candidate_count": 32,
            "offset_sharpness": 2.0,
            "offset_dead_zone": 4.0,
        },
        "fusion": {
            "temperature": temperature,
            "regression_exponent": likeness,
            "bandwidth": blur,
            "min_weight": 0.02,
        },
        "point": old["point"],
        "posterior": _POSTERIOR_1,
    }


def _nearest_1(old: Document) -> Document:
    return {"fingerprints": _fingerprints_1(old["fingerprints"])}


def _knn_or_kernel_1(old: Document) -> Document:
    return old | _nearest_1(old) | {"posterior": _POSTERIOR_1}


def _histogram_1(old: Document) -> Document:
    return _renamed(_knn_or_kernel_1(old), "mass", "smoothing_mass")


def _mlp_or_svr_1(old: Document) -> Document:
    new = _renamed(old, "examples", "fingerprints")
    return new | _nearest_1(new) | {"min_scale": 1.0}


def _propagation_1(old: Document) -> Document:
    return _renamed(old, "gain", "offset_sigma") | {
        "path_loss": old["path_loss"] | {"height": 2.0},
        "max_deficit": 12.0,
        "miss_rate": 0.15,
        "min_probability": 1e-6,
        "posterior": _POSTERIOR_1,
    }


def _fingerprints_1(old: Document) -> Document:
    return {"scans": _renamed(old["scans"], "levels", "rssi"), "unheard_rssi": old["unheard"]}


def _kept(old: Document, *keys: str) -> Document:
    return {key: old[key] for key in keys}


def _renamed(old: Document, before: str, after: str) -> Document:
    return {after if key == before else key: value for key, value in old.items()}


_ESTIMATORS_1: dict[str, Callable[[Document], Document]] = {
    "auto": _auto_1,
    "nearest": _nearest_1,
    "knn": _knn_or_kernel_1,
    "kernel": _knn_or_kernel_1,
    "histogram": _histogram_1,
    "mlp": _mlp_or_svr_1,
    "svr": _mlp_or_svr_1,
    "propagation": _propagation_1,
}

MIGRATIONS: Migrations = {1: _from_1, 2: _from_2, 3: _from_3, 4: _from_4, 5: _from_5}
