"""Completes the tracking parameters of older models. Version 1 holds six learnt ones or none."""

# What version 1 had as constants in its code. They never follow a change of the defaults.
_VERSION_1 = {
    "rest": 0.8,
    "pace": 0.28,
    "persistence": 6.0,
    "noise": 0.35,
    "delay": 0.0,
    "lag": 0.6,
    "still_speed": 0.003,
    "walk_speed": 0.85,
    "walk_time": 3.0,
    "mode_time": 180.0,
    "min_rest": 12.0,
    "max_rest": 450.0,
    "student_dof": 32.0,
    "sharpening": 5.0,
    "velocity_time": 3.5,
    "gate": 3.5,
    "restart_gap": 20.0,
    "noise_scans": 45.0,
    "noise_gap": 8.0,
    "noise_margin": 1.25,
    "cached_noise": 0.4,
    "max_cached": 5.0,
    "max_delay": 8.0,
    "moving_bias": 0.5,
    "resting_bias": 0.85,
    "mean_noise": 0.15,
    "floor_time": 15.0,
    "floor_gap": 0.5,
    "floor_error": 0.02,
    "track_spread": 2.0,
    "min_gain": 0.04,
    "room_time": 60.0,
    "change_gain": 0.6,
    "repeat_cut": 0.7,
    "trusted_speed": 0.7,
    "negligible": 0.002,
    "min_margin": 0.15,
    "max_margin": 0.55,
    "settle_time": 30.0,
    "floor_margin": 0.3,
    "zone_enter": 0.6,
    "zone_leave": 0.25,
    "max_repeated": 0.9,
    "heading_speed": 0.1,
    "clearance": 0.05,
    "door_search": 2.0,
    "wall_slack": 0.3,
    "min_blocked": 1.0,
    "max_blocked": 10.0,
    "turn_gap": 3.0,
    "drift": 0.6,
    "drift_time": 6.0,
    "velocity_gain": 0.7,
}
_GONE_IN_3 = {"room_time", "change_gain", "repeat_cut", "trusted_speed"}
_NEW_IN_3 = {"room_stay": 200.0, "room_error": 0.02, "room_evidence": 10.0, "max_doubt": 3.0}


def from_version_1(learnt: dict[str, float]) -> dict[str, float]:
    """Every parameter that the model's tracked answers depended on, as version 2 holds them."""
    return _VERSION_1 | learnt


def from_version_2(stored: dict[str, float]) -> dict[str, float]:
    """Version 3 has a filter for rooms with no coordinates, and a margin that gives way."""
    return {key: value for key, value in stored.items() if key not in _GONE_IN_3} | _NEW_IN_3


def from_version_4(stored: dict[str, float]) -> dict[str, float]:
    """Version 5 holds a resting device still, rather than let its room and position disagree."""
    return stored | {"room_hold": 0.8, "settled_speed": 0.25}
