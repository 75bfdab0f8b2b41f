"""The tuned constants of the room model, which a model file carries with it."""

from dataclasses import dataclass

from radiofix_estimator.core.arrays import Count


@dataclass(frozen=True)
class RoomParameters:
    """`benchmarks.real_rooms --choose` checks them with each site left out. RSSI is in dB."""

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
