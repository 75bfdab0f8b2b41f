"""The tuned constants of `auto`. Those that locating uses are stored in each model.

`benchmarks.constants` and `benchmarks.real_rooms` choose them with each site left out.
docs/internals/model.md has the equations, and tracking/parameters.py the tracker's own constants.
"""

from dataclasses import dataclass, field

from radiofix_estimator.core.arrays import Count
from radiofix_estimator.core.posterior import PosteriorParameters

MIN_RECENT_SCANS = 30  # with fewer, relearning is not tried


@dataclass(frozen=True)
class Aliasing:
    """When two transmitters are taken for names of one radio."""

    min_overlap: float = 0.5  # of the scans that heard either, the fraction that heard both
    max_difference: float = 2.5  # dB, root mean square; two radios side by side differ by about 5
    max_fraction: float = 0.3  # of their summed variances; faint ones differ little in any case


@dataclass(frozen=True)
class Gridding:
    """The survey's cells, and where others are added to them."""

    side: float = 0.35  # metres, the setting `cell`; finer ones help a dense survey of a small site
    reach: float = 45.0  # metres; a gap up to twice as wide is taken to be part of the floor
    margin: float = 1.0  # metres beyond the survey's outline
    apron: float = 10.0  # metres further still, where cells have a lower prior
    max_apron: float = 0.1  # of the site's longer side
    apron_prior: float = 0.1  # times that of other added cells
    max_side: float = 5.0  # metres; far from the survey the map has no finer detail
    clearance: float = 0.75  # of a side: an added cell is no nearer than this to a surveyed one
    prior: float = 0.35  # of an added cell, where a surveyed one has 1: people go where surveys do


@dataclass(frozen=True)
class Propagation:
    """The path loss model that gives the radio map its prior mean."""

    exponent: float = 3.0  # 2 in free space, more among walls
    exponent_sigma: float = 0.5
    power: float = -75.0  # dBm at 10 m, unless the survey's own transmitters say otherwise
    power_sigma: float = 8.0  # dB by which a site's transmitters differ
    position_sigma: float = 15.0  # metres from where a transmitter is loudest
    storey_sigma: float = 0.7  # likewise, in storeys
    floor_loss: float = 10.0  # dB for each storey
    height: float = 4.0  # metres added in quadrature, so that the law has no sharp peak
    shadowing: float = 8.0  # dB by which readings depart from the law
    sensitivity_percentile: float = 15.0  # of the survey's RSSI, where half the scans hear it
    softness: float = 4.0  # dB over which detection fades
    detection_weight: float = 0.5  # of not hearing a transmitter, against a reading


@dataclass(frozen=True)
class Smoothing:
    """The Gaussian processes of what the path loss model leaves unexplained."""

    rssi_length: float = 12.0  # metres
    rssi_sigma: float = 6.0  # dB
    cell_noise: float = 2.0  # dB peculiar to a cell, however often it is scanned
    scan_noise: float = 3.0  # dB peculiar to a scan
    detection_length: float = 16.0  # metres
    detection_noise: float = 0.7  # variance of a one-scan cell, relative to the kernel's
    storey: float = 15.0  # metres along a floor that change as much as the next floor does


@dataclass(frozen=True)
class Likelihood:
    """A scan's likelihood under the radio map."""

    noise: float = 4.5  # dB, the scale of an RSSI residual where the map is certain
    uncertainty: float = 1.0  # times its variance is added where the map knows nothing
    degrees_of_freedom: float = 16.0  # of Student's t, whose tails tolerate a moved transmitter
    detection_weight: float = 0.7  # of the detection terms, relative to the RSSI terms
    min_probability: float = 0.001  # of detection: nothing is certain not to be heard
    tempering_exponent: float = 0.6  # residuals are correlated, so the sum is divided by n to this
    offset_pseudo_count: float = 1.5  # the offset's zero-mean prior is worth this / n readings
    offset_threshold: float = 3.3  # standard errors; a smaller offset is shrunk, as it may be noise
    # A pocket or a poor antenna lowers every reading, but little raises them all. A scan that is
    # far louder than a cell's map more likely comes from nearer the transmitters.
    loud_offset: float = 10.0  # dB, the scale of Student's t on an offset above zero
    loud_weight: float = 2.5  # (its degrees of freedom + 1) / 2
    max_residual: float = 20.0  # dB that count in a scan's scatter; beyond, a radio has moved


@dataclass(frozen=True)
class Regression:
    """The kernel regression from a scan to its candidate cells."""

    blocks: Count = 12  # searched for each scan
    candidates: Count = 32  # cells scored in full for each scan; more add little
    max_terms: int = 3_400  # candidates × radios in a usual scan; beyond it, candidates are fewer
    exponent: float = 1.5  # on RSSI above the faintest, since strong signals say more
    decay: float = 2.0  # k = exp(−decay · Sørensen distance)
    ridge: float = 0.1  # added to the Gram matrix's diagonal, for the noise in a cell's scans
    offset_dead_zone: float = 3.0  # dB; a smaller offset more likely comes from place than device


@dataclass(frozen=True)
class Fusion:
    """How the likelihood and the regression are combined, and when the result is doubted."""

    temperature: float = 0.8  # divides the log posterior
    regression_exponent: float = 0.85  # the setting `likeness`; the likelihood's exponent is 1
    bandwidth: float = 0.6  # the setting `blur`: σ of the Gaussian on the weights, in spacings
    min_weight: float = 0.02  # of the largest weight, so the regression alone rules out no cell
    close_match: float = 0.24  # a distance under this is a near copy of a surveyed scan
    few_radios: float = 4.5  # (this / n)² is added to that distance: few match by chance
    variance_doubt: float = 0.2  # the log radius grows by this times the map's variance at the fix
    distance_doubt: float = 1.57  # and by this times the distance to the nearest fingerprint
    scatter_doubt: float = 0.11  # and by this for each dB that readings scatter about the map


@dataclass(frozen=True)
class Calibration:
    """How held-out scans set the radius. `benchmarks.radius` checks these with sites left out."""

    noise: float = 3.0  # dB added to each held-out reading, and to each scan as its offset
    loss: float = 0.2  # the fraction of their weaker readings that is dropped
    offset: float = 0.2  # of the median spread, added to each: a sharp posterior can still be wrong
    margin: float = 1.18  # on a conformal slope, since use differs from the survey
    # For `auto`, whose spread and doubt mean about the same at every site.
    error_slope: float = 1.53  # on the mean held-out error
    spread_slope: float = 0.35  # the spread is that of the candidates alone, so it says little
    beyond: float = 1.65  # metres added to that error: however small a site, people step off it
    spacing_power: float = 0.63  # a place that is held out leaves a gap as wide as the spacing
    conformal_power: float = 0.33  # on the site's own conformal slope, which tells of long tails
    extent_power: float = 0.06  # on the site's length in mean errors: there is more room to err
    unsurveyed_doubt: float = 0.53  # the log radius grows by this where added cells fit best


@dataclass(frozen=True)
class RoomParameters:
    """The model of rooms with no coordinates: see docs/internals/room-model.md. RSSI is in dB."""

    # Fitting.
    components: Count = 12  # fingerprints for each room: it sounds different from corner to corner
    shrinkage: float = 0.25  # of each towards its room's mean, since a survey misses most spots
    prior_exponent: float = 0.5  # on a room's scans: a larger room gets more, in survey and use
    # A reading.
    noise: float = 4.5  # the scale of a residual, from fading and the wearer's body
    near: float = 24.0  # above the survey's median, a transmitter is so near that each step tells
    near_noise: float = 0.5  # so the scale grows by this for each dB above it
    degrees_of_freedom: float = 6.0  # of Student's t, whose tails tolerate a moved transmitter
    fade: float = 3.0  # the scale over which readings are lost as they near the sensitivity
    min_detection: float = 0.003  # no transmitter is ever certain not to be heard
    max_detection: float = 0.95  # nor to be heard, however loud
    # A scan.
    independent: float = 4.0  # readings that count in full; more of them share their errors
    tempering_exponent: float = 0.6  # so the sum for n is divided by (n / independent) to this
    detection_exponent: float = 1.0  # likewise for being heard or not, which errs more in common
    # The device's RSSI offset: like the surveyor's, or else anything, and more often low than high.
    alike: float = 0.2  # the probability that it is like the surveyor's
    alike_sigma: float = 4.0
    offset_mean: float = -10.0  # of the others: a pocket or a bag only ever takes signal away
    offset_sigma: float = 10.0
    candidates: Count = 8  # rooms scored in full for each scan; the rest are as good as ruled out


@dataclass(frozen=True)
class Unsurveyed:
    """The guess at a room that is known only by its receivers. RSSI is in dB."""

    own_rssi: float = -55.0  # dBm at a receiver in the room; the device's offset takes up the rest
    gaps: tuple[float, ...] = (14.0, 35.0)  # to every other receiver: in an open plan, among walls
    detection: float = 0.9  # of those others, if the reading is strong enough
    noise: float = 11.0  # the scale of a residual
    sensitivity: float = -98.0  # dBm, of a usual receiver
    inside_rssi: float = -72.0  # dBm; a room whose mean is weaker probably lacks the receiver
    # A surveyed room against the guesses. One with no receiver has no guess to speak for it.
    quantile: float = 0.3  # of its own scans, that are no match for the best guess
    max_lead: float = -1.5  # nats by which it can beat that; so it only tips a close call
    bare_quantile: float = 0.2  # the same for one with no receiver
    bare_max_lead: float = 2.0


@dataclass(frozen=True)
class Relearning:
    """How unlabelled scans repair a model: see docs/internals/repairs.md. Scores are in nats."""

    # The sample.
    place_side: float = 3.0  # metres; fading is about independent between squares of this side
    scans_per_place: float = 5.0  # that count in full for one device; more share their fading
    held_out: float = 0.2  # of the places, kept to check an update on
    # A reading, predicted from the scan's other transmitters.
    folds: int = 4  # of the transmitters; each is left out of the fixes that judge it
    noise: float = 4.0  # dB, the scale of a residual where the scan's place is certain
    degrees_of_freedom: float = 8.0  # of Student's t, so that no one reading decides
    min_rate: float = 0.01  # of hearing a transmitter where its map says it cannot be heard
    vanished_rate: float = 0.04  # of the usual rate, for one that has vanished
    # The rival of every change: nothing has changed, and scans come from elsewhere.
    tolerance: float = 6.0  # dB, σ of the Gaussian by which a reading agrees with a map
    min_fit: float = 0.5  # of a scan's readings; about 0.75 on the survey, and 0.3 a floor away
    max_elsewhere: float = 1 / 3  # of the scans; with more, too many slip through that test
    some_elsewhere: float = 0.15  # from which they are reported; else up to a tenth fit badly
    ample_scans: int = 150  # fewer come from one corner, or one moment
    min_room_fit: float = 0.3  # likewise with no coordinates, where a map has one RSSI for a room
    veto: float = 0.6  # of an id's witnesses; if so many confirm its map, it has not moved
    present: float = 0.1  # and if so many do, it has not vanished: other devices may be deaf to it
    undo: float = 0.7  # likewise, to undo a repair; above the veto, for hysteresis
    max_worse: float = 0.3  # places that fit worse after a change, for each that fits better
    # With few transmitters a swap is much like a mirror image, so it must be plain.
    few_min_rise: float = 0.06  # in the mean fit,
    few_min_mended: float = 0.2  # or this fraction of what it lacked, if that is less,
    few_min_fit: float = 0.6  # and the mean fit after it
    max_unshifted: float = 0.3  # of the places that hear an id, that may speak against a new gain
    # Matching ids to maps.
    rounds: int = 8  # each locates the scans with what the one before found
    candidates: int = 12  # maps scored for each id; an access point can have half as many names
    change_cost: float = 2.0  # of giving an id another map, so that ties leave it alone
    margin: float = 0.8  # and this for each reading, to leave the survey's; no map is exact
    gain_share: float = 0.6  # of the mean residual, that is put down to a change of power
    moved_margin: float = 0.8  # for each reading, by which an id's own map must beat the one it has
    added_margin: float = 0.5  # likewise one that it might be given
    fill_tolerance: float = 0.15  # by which that may fit worse than no map: in a hall, all are flat
    min_gain: float = 4.0  # dB; fading and the map's error alone leave about 2
    # Accepting.
    false_discovery_rate: float = 0.2  # among changes tried; most also fail on their size
    min_z: float = 1.2  # of a change among many, which one place alone cannot reach
    max_z: float = 3.0  # enough for a lone change, however many transmitters there are
    new_map_z: float = 1.5  # that an id's readings follow the place, for it to be given a new map
    check_z: float = 0.5  # of all the matches together, on held-out scans; each has passed already
    # Fixes must improve, so that the readings of unchanged transmitters are predicted better.
    referee_noise: float = 5.0  # dB, the scale of their residuals
    referee_z: float = 2.0  # asked of each sort of change
    min_effect: float = 0.01  # nats for each of those readings; less is not worth the risk
    min_fill_effect: float = 0.015  # of replacements, at the lower end of its confidence interval
    plain_effect: float = 0.1  # with so much, half that z will do: few places cannot give more
    few_replaced: float = 0.12  # of the readings; so few successors need only do no harm
    new_map_referee_z: float = 1.0  # of new maps, on the held-out places alone


@dataclass(frozen=True)
class SelfCalibration:
    """A site with known positions and little or no survey: see docs/internals/calibration.md.

    A length in spacings is a multiple of the usual distance between neighbouring radios.
    """

    # The cells.
    side: float = 1 / 7  # spacings
    max_side: float = 2.5  # metres, so that a room has a cell
    min_spacing: float = 3.0  # metres; radios in a cluster still cover the space around it
    apron_prior: float = 0.3  # of a cell beyond the radios' outline, or in no drawn room
    reach: float = 1.3  # devices are likely within this many times a radio's neighbours' distance
    thin_stops: int = 60  # surveyed cells, at which a survey's own map is as good as the law's
    # The law, with the standard deviations of its priors.
    power: tuple[float, float] = (-72.0, 15.0)  # dBm at 10 m
    exponent: tuple[float, float] = (2.5, 0.3)
    bluntness: tuple[float, float] = (-0.3, 0.5)  # flattens the peak at a radio that hangs high
    storey_loss: tuple[float, float] = (8.0, 4.0)  # dB for each storey
    slab_loss: tuple[float, float] = (6.0, 4.0)  # dB more for the first
    wall_loss: tuple[float, float] = (2.0, 2.0)  # dB for each drawn wall
    gain_sigma: float = 3.0  # dB, of each radio
    departures: tuple[tuple[float, float], ...] = ((0.25, 2.0), (0.9, 2.0))  # spacings, and dB
    sensitivity: tuple[float, float] = (-95.0, 8.0)  # dBm at which half the scans hear a radio
    # Learning it.
    noise: float = 3.4  # dB, the scale of a residual
    degrees_of_freedom: float = 50.0  # of Student's t; a loud outlier says a radio is near
    detection_weight: float = 0.5  # in locating a scan, on which radios it heard
    missing_weight: float = 0.15  # the same in fitting the law; a miss has many other causes
    scans_per_cell: tuple[float, float] = (0.15, 3.0)  # cap on the weight: lone scans, runs
    scans_per_stop: float = 3.0  # cap on the weight of a cell's surveyed scans
    survey_weight: float = 0.5  # of a surveyed scan, whose cell cannot shift to absorb its noise
    labelled_weight: float = 4.0  # of the survey against unlabelled scans, whose cells are guesses
    site_stops: int = 4  # fewer cannot tell a radio's gain from the fading at those spots
    local_share: float = 0.4  # of the departures' sigma, when only they are fitted to a few stops
    candidates: Count = 96  # cells for each scan
    speed: float = 0.6  # m/s along each axis, of the random walk
    turn_time: float = 8.0  # seconds for which a walker keeps a direction
    rounds: tuple[int, int] = (3, 7)  # for lone scans, for runs; more confirm their own errors
    offset_sigma: float = 2.0  # dB, of a scan's RSSI offset from its run's
    offset_scans: float = 30.0  # that the zero-mean prior of a run's offset is worth
    # What may teach it.
    min_movement: float = 1.05  # dB by which readings drift in a run; at rest it is under 0.5
    movement_z: float = 3.0  # standard errors of that drift that are put down to chance
    plain_movement: float = 1.15  # dB of uncorrected drift, enough if two runs in a row have it
    max_quieter: float = 6.0  # dB below the loudest runs; a device outside is quieter everywhere
    check_z: float = 1.5  # by which an update must predict held-out runs better
    # Locating with it.
    likelihood: Likelihood = Likelihood(
        noise=2.7,  # low, since a flat posterior draws every fix to the middle of the site
        uncertainty=0.0,
        degrees_of_freedom=50.0,
        detection_weight=2.0,  # which radios are heard tells the floor better than a law's RSSI
        tempering_exponent=0.7,
        offset_pseudo_count=6.0,
    )
    placed_noise: float = 4.0  # dB, in place of that noise until runs have calibrated the law
    regression_exponent: float = 0.15  # low, since the fingerprints are derived from the map
    still_prior: float = 0.3  # of a new track; a poor first fix must not be held on to
    radius: tuple[float, float] = (1.7, 0.29)  # a factor on the spread, and a minimum in spacings
    usual_doubt: float = 0.75  # of a scan that fits the map well; the radius grows with more
    doubt_margin: float = 0.15  # after lone scans, usual_doubt is so much below their median


@dataclass(frozen=True)
class AnchorFit:
    """How a survey's ranges are mapped: see docs/internals/ranges.md. Lengths are in metres."""

    # The priors of an anchor's law, each a mean and a standard deviation.
    height: tuple[float, float] = (1.0, 0.8)  # above or below the devices
    bias: tuple[float, float] = (0.0, 1.5)
    scale: tuple[float, float] = (1.0, 0.1)  # walls slow a signal and lengthen its path
    given_sigma: float = 0.2  # of a position that was given
    storey: float = 3.5
    # The cells, and the prior in them.
    sides: tuple[float, float] = (0.35, 2.0)  # beside the survey, and far from it
    bandwidth: float = 0.6  # of the density of surveyed places, in their spacings
    unsurveyed: float = 0.2  # added to that in a floor's outline, since people go elsewhere too
    beyond: float = 0.004  # the density outside the outline
    margin: float = 0.1  # spacings, by which the outline lies beyond the survey
    # The Gaussian process of what the law leaves.
    length: float = 5.0  # about a room
    nuggets: tuple[float, ...] = (0.3, 1.0, 5.0)  # tried, as fractions of its variance
    growth: float = 0.4  # errors grow as the distance to this power
    usual_sigma: float = 0.5  # of a range, with no survey: between ultra-wideband's and Wi-Fi's
    min_sigma: float = 0.05
    pooling: float = 15.0  # places for which the site's noise counts in an anchor's own
    slope: tuple[float, float] = (2.4, 60.0)  # radius95 in spreads, and the places that is worth
    radius_margin: float = 1.1  # since use differs from the survey
    other_floor: float = 0.15  # the chance of a range through a floor, against one on it


@dataclass(frozen=True)
class RangeLikelihood:
    """A scan's ranges under that map, and the search for where they fit."""

    grades: tuple[float, ...] = (0.3, 1.0, 3.0)  # a scan's noise is the map's times one of these,
    grade_chances: tuple[float, ...] = (0.1, 0.75, 0.15)  # with these probabilities
    offset: float = 0.2  # times that noise: σ of what a device adds to all its ranges
    degrees_of_freedom: float = 4.0  # of Student's t, for a clear path
    blocked: float = 0.12  # the probability that a path is blocked, and reads long
    excess: float = 3.0  # metres, the median by which it does
    short: float = 0.002  # the probability that a range is as much too short, by some fault
    rssi_width: float = 0.4  # the scale of the fix by RSSI, in its radius95, for each range
    other_floor: float = 0.01  # added to the probability that the RSSI gives each floor
    blocks: Count = 16  # searched for each scan
    candidates: Count = 48  # cells
    steps: Count = 4  # of Gauss-Newton in each
    max_ranges: Count = 16  # of a scan, the shortest; more add cost and little else
    misfit: float = 2.0  # σ of the widest grade, past which a range does not fit, or cannot be


UNKNOWN_ANCHORS = RangeLikelihood(grade_chances=(0.45, 0.2, 0.35), offset=0.8, blocked=0.2)
"""Until any anchor's noise and bias have been learnt."""


@dataclass(frozen=True)
class Constants:
    """All that `auto` itself is fitted with."""

    aliasing: Aliasing = field(default_factory=Aliasing)
    gridding: Gridding = field(default_factory=Gridding)
    propagation: Propagation = field(default_factory=Propagation)
    smoothing: Smoothing = field(default_factory=Smoothing)
    likelihood: Likelihood = field(default_factory=Likelihood)
    regression: Regression = field(default_factory=Regression)
    fusion: Fusion = field(default_factory=Fusion)
    # Unlike in other methods, the median is smoothed more and counts nearby places on other floors,
    # and the spread is that of a warmer posterior, whose tails foretell large errors better.
    posterior: PosteriorParameters = PosteriorParameters(  # noqa: RUF009 (it is frozen)
        median_smoothing=1.4, median_resolution=2.0, other_floors=40.0, spread_temperature=2.0
    )
    rooms: RoomParameters = field(default_factory=RoomParameters)
