"""The constants of dead reckoning. See docs/internals/moves.md for how they were chosen."""

from dataclasses import dataclass

MAX_UNFIXED = 120.0  # seconds for which moves alone carry a track on
MAX_UNTOLD = 30.0  # seconds without a move, after which a track goes back to the IMM filter


@dataclass(frozen=True)
class MoveParameters:
    """Lengths are in metres and times in seconds. A noise is a standard deviation on each axis."""

    # The modes: the compass is right, it is turned, and the moves say nothing.
    known_north: tuple[float, float, float] = (0.82, 0.1, 0.08)  # their prior
    unknown_north: tuple[float, float, float] = (0.68, 0.24, 0.08)  # likewise, if north is a guess
    mode_time: float = 400.0  # after which the mode is drawn afresh, as when a phone is put away
    suspicion: float = 0.2  # nats a scan in favour of the last mode, so that it is found sooner
    sharpness: float = 2.0  # the power of their probabilities in the published position
    learnt_spread: float = 0.11  # of devices' factors about that of the survey's walks, over that
    usual_spread: float = 0.2  # likewise about 1, where the survey has no moves
    turned_spread: float = 0.7  # likewise about 0, so that any turn is as likely
    factor_length: float = 400.0  # walked, over which a device's factor changes
    step_noise: float = 0.35  # over a metre walked; it grows as the root of the distance
    rest_noise: float = 0.01  # over a second at rest, so that old scans fade
    untold_noise: float = 1.0  # over a second of which no move tells
    briskness: float = 1.8  # times `stroll_speed`, for a device whose moves say nothing
    turn_time: float = 16.0  # for which it keeps a direction
    walk_noise: float = 0.8  # over a second about that course, times its speed
    # A scan as a measurement.
    sigma: float = 0.8  # times the standard deviation of its radius, which has a margin
    typical_scans: float = 4.0  # over which a track's typical variance is averaged
    min_white: float = 0.3  # the least fraction of its variance that is new in each scan
    white_time: float = 2.0  # within which scans share even that
    bias_length: float = 1.5  # standard deviations walked, over which the map's error changes
    bias_time: float = 500.0  # over which it changes at rest, as the RSSI drifts
    trailing: float = 0.5  # of the IMM filter's delay, which also makes up for that filter's own
    student_dof: float = 9.0
    gate: float = 4.0  # standard deviations; a second scan in a row beyond it restarts the track
    radius_floor: float = 0.5  # of a scan's variance, which the radius keeps whatever is known
    # The drawing. Each weight is in nats for a step of `full_step` or more.
    full_step: float = 2.0
    too_wide: float = 12.0  # standard deviation, from which one Gaussian cannot hold what it tells
    off_limits: float = 0.65  # for each metre outside what is walkable
    max_depth: float = 1.5  # of those metres, so that a wrong drawing traps nobody
    margin: float = 0.3  # that people keep from its edge
    along: float = 0.55  # for going along the nearest walls
    square: float = 1.2  # for going along them or straight across
    wall_reach: float = 2.5  # over which their direction is averaged
    crossing: float = 2.0  # for going through a wall, with a step of any length
    surveyed: float = 0.2  # against each unit of the survey's log density, which fixes lean to
    survey_reach: float = 2.0  # over which that is averaged
