"""The tuned constants of tracking, which a model file carries as `Model.tracking`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated as Stored
from typing import Self


@dataclass(frozen=True)
class Parameters:
    """Each with its stored key. Times are in seconds. See docs/internals/tracking.md."""

    # Learnt from the survey's walks, if it has any. A mode's speed is in m/s along each axis.
    still_prior: Stored[float, "rest"] = 0.8  # probability that a new device is still
    stroll_speed: Stored[float, "pace"] = 0.28  # of the mode between still and walking
    stroll_time: Stored[float, "persistence"] = 6.0  # for which that mode keeps a direction
    noise: Stored[float, "noise"] = 0.7  # fraction of a fix's variance that is new in each scan
    delay: Stored[float, "delay"] = 0.0  # seconds by which every fix trails the device
    age_delay: Stored[float, "lag"] = 0.6  # further delay for each second of its readings' age
    # Motion modes.
    still_speed: Stored[float, "still_speed"] = 0.003  # process noise at rest, so old scans fade
    walk_speed: Stored[float, "walk_speed"] = 0.85  # 1.2 m/s over both axes
    walk_time: Stored[float, "walk_time"] = 3.0  # for which a walker keeps a direction
    mode_time: Stored[float, "mode_time"] = 180.0  # for which a moving device keeps its mode
    min_rest: Stored[float, "min_rest"] = 12.0  # expected stay: this plus the time still so far
    max_rest: Stored[float, "max_rest"] = 450.0  # the cap on that, so a move is still noticed
    student_dof: Stored[float, "student_dof"] = 32.0  # one large innovation cannot pick the mode
    sharpening: Stored[float, "sharpening"] = 5.0  # power on the odds of rest; steadies the output
    velocity_time: Stored[float, "velocity_time"] = 3.5  # speed and heading are averaged over it
    # Measurements.
    gate: Stored[float, "gate"] = 3.5  # standard deviations; further from every mode is an outlier
    restart_gap: Stored[float, "restart_gap"] = 20.0  # after it, one outlier restarts the track
    noise_scans: Stored[float, "noise_scans"] = 45.0  # a device's own noise is averaged over these
    noise_gap: Stored[float, "noise_gap"] = 8.0  # over longer gaps, turning back looks like noise
    noise_margin: Stored[float, "noise_margin"] = 1.25  # movement hides some of that noise
    cached_noise: Stored[float, "cached_noise"] = 0.4  # extra noise for each scan of cache age
    max_cached: Stored[float, "max_cached"] = 5.0  # scans; a repeated fix must still be followed
    max_delay: Stored[float, "max_delay"] = 8.0  # a walker has turned by then
    moving_bias: Stored[float, "moving_bias"] = 0.5  # variance fraction that is map error
    resting_bias: Stored[float, "resting_bias"] = 0.85  # variance fraction that rest cannot remove
    mean_noise: Stored[float, "mean_noise"] = 0.15  # the fraction that `mean` and `average` remove
    # Floor, room and zone probabilities.
    floor_time: Stored[float, "floor_time"] = 15.0  # between floor changes, at a Kalman gain of 1
    min_gap: Stored[float, "floor_gap"] = 0.5  # least time step, so that quick scans still count
    floor_error: Stored[float, "floor_error"] = 0.02  # even a sure scan may name the wrong floor
    track_spread: Stored[float, "track_spread"] = 2.0  # variance of the track's prior / the scan's
    min_gain: Stored[float, "min_gain"] = 0.04  # at rest, rooms average a few dozen scans
    negligible: Stored[float, "negligible"] = 0.002  # a probability too small to keep or publish
    # Rooms with no coordinates. `benchmarks.real_rooms --choose` checks these on recordings.
    room_stay: Stored[float, "room_stay"] = 200.0  # expected between moves to any one other room
    room_error: Stored[float, "room_error"] = 0.02  # even a sure scan may name the wrong room
    room_evidence: Stored[float, "room_evidence"] = 10.0  # readings × gap that make a scan count 1
    # Hysteresis. A margin is the probability by which a rival must exceed the current choice.
    min_margin: Stored[float, "min_margin"] = 0.15  # of a room just entered: a walker moves on
    max_margin: Stored[float, "max_margin"] = 0.55  # of a settled room, which must not flicker
    settle_time: Stored[float, "settle_time"] = 30.0  # in a room with no coordinates, to settle
    max_doubt: Stored[float, "max_doubt"] = 3.0  # leads that add up to this beat any margin
    room_hold: Stored[float, "room_hold"] = 0.8  # × radius; at rest, a shorter step keeps the room
    settled_speed: Stored[float, "settled_speed"] = 0.25  # m/s; well under it, a device is at rest
    floor_margin: Stored[float, "floor_margin"] = 0.3  # floor probabilities are steady already
    zone_enter: Stored[float, "zone_enter"] = 0.6  # probability above which a zone is entered
    zone_leave: Stored[float, "zone_leave"] = 0.25  # far lower, so that an edge does not flicker
    max_repeated: Stored[float, "max_repeated"] = 0.9  # with more repeats, no radius shrinks
    heading_speed: Stored[float, "heading_speed"] = 0.1  # m/s; a slower heading is noise
    # Walls.
    clearance: Stored[float, "clearance"] = 0.05  # metres inside walkable ground, for rounding
    door_search: Stored[float, "door_search"] = 2.0  # metres searched beyond a blocked step
    wall_slack: Stored[float, "wall_slack"] = 0.3  # σ by which noise may put a fix past a wall
    min_blocked: Stored[float, "min_blocked"] = 1.0  # even a clear crossing waits for a second scan
    max_blocked: Stored[float, "max_blocked"] = 10.0  # so that an undrawn door traps nobody
    turn_gap: Stored[float, "turn_gap"] = 3.0  # in a longer gap, a walker can turn through a door
    # Smoothing.
    drift: Stored[float, "drift"] = 0.6  # fraction of a velocity that is trusted; the rest is noise
    drift_time: Stored[float, "drift_time"] = 6.0  # for which a velocity can be extrapolated back
    velocity_gain: Stored[float, "velocity_gain"] = 0.7  # cap on the smoother gain for velocity

    @classmethod
    def read(cls, stored: Mapping[str, float]) -> Self:
        """From a model's `tracking`. A missing key takes its default."""
        return cls(**{name: stored[key] for name, key in stored_keys(cls).items() if key in stored})


def default_parameters() -> dict[str, float]:
    """The `tracking` of a model whose survey has no walks to learn from."""
    return {key: getattr(Parameters, name) for name, key in stored_keys(Parameters).items()}


def stored_keys(record: type) -> dict[str, str]:
    """The key of each field annotated `Stored[type, key]`. A field can be renamed; a key cannot."""
    hints = record.__annotations__.items()
    return {name: hint.__metadata__[0] for name, hint in hints if hasattr(hint, "__metadata__")}
