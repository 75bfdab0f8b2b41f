"""Which receivers' silence, or RSSI, is no evidence of where a tag is."""

import math
from collections.abc import Collection, Mapping

from radiofix_store.device_state import ReceiverWindow
from radiofix_worker.device.steps import Moment

# A tag that leaves a receiver fades first. If one stops while it leads the rest by this many dB,
# its silence is no evidence for this long.
LEAD, MISSED_SECONDS = 6.0, 30.0
SLOW_SECONDS, SLOW_MISSED_SECONDS = 6.0, 75.0  # or longer, if its reports were this far apart
# Nor while the receiver sends nothing at all, if its RSSI was this high and this near the top.
WELL_HEARD_DBM, BEHIND = -85.0, 10.0
SLACK_SECONDS = 2.0  # a reading's age counts from the middle of its window
# An RSSI that stays exactly the same for this long is frozen. On real recordings of a still tag
# the longest run is 14 s. If several receivers all repeat theirs, it takes longer.
FROZEN_SECONDS, FROZEN_WINDOWS, ALL_FROZEN_SECONDS = 45.0, 4, 600.0


def missing(
    held: Mapping[str, tuple[float, float, float]], merged: Mapping[str, float], moment: Moment
) -> frozenset[str]:
    """Receivers that stopped while they heard the tag well, and have not shown that they work."""
    loudest, found = max(merged.values(), default=-math.inf), set()
    for name, (rssi, age, interval) in held.items():
        if name not in merged:
            leads = rssi > loudest + LEAD
            allowed = SLOW_MISSED_SECONDS if interval >= SLOW_SECONDS else MISSED_SECONDS
            well_heard = leads or rssi >= max(WELL_HEARD_DBM, loudest - BEHIND)
            sent_nothing = moment.silence(name) > age - SLACK_SECONDS
            if (leads and age < allowed) or (well_heard and sent_nothing):
                found.add(name)
    return frozenset(found)


def frozen(window: ReceiverWindow, merged: Collection[str], moment: Moment) -> frozenset[str]:
    """Receivers whose RSSI of the tag has stayed exactly the same for too long."""
    repeats = window.repeats.items()
    runs = {name: run[0] for name, run in repeats if name in merged and run[1] >= FROZEN_WINDOWS}
    alone = len(runs) == len(merged)
    # A still tag can be that steady at receivers that work, unless others have ceased to hear it.
    if alone and all(moment.steady_for(name) < FROZEN_SECONDS for name in runs):
        ceased = (rssi for name, (rssi, _, _) in window.held_rssi.items() if name not in merged)
        if max(ceased, default=-math.inf) < WELL_HEARD_DBM:
            return frozenset()
    # Runs that began together are judged together, although their receivers report in turns.
    together = alone and len(merged) > 1 and min(runs.values()) > FROZEN_SECONDS / 2
    longest = ALL_FROZEN_SECONDS if together else FROZEN_SECONDS
    return frozenset(name for name, seconds in runs.items() if seconds >= longest)
