"""A device's battery, as the least of its last few minutes' readings.

A cell sags under load and recovers, and a device may have two tags. The least is steady through
both, and rises soon after a battery is changed.
"""

from radiofix_store.device_state import Battery, DeviceState, Lowest

PERIOD_SECONDS = 120.0  # a reading counts in its own period and the next


def note(state: DeviceState, percent: float | None, volts: float | None, received: float) -> None:
    """Take in a live reading of either or both."""
    state.battery = battery = state.battery or Battery()
    if percent is not None:
        battery.percent = _lowest(battery.percent, round(percent, 1), received)
    if volts is not None:
        battery.volts = _lowest(battery.volts, round(volts, 2), received)


def _lowest(known: Lowest | None, value: float, received: float) -> Lowest:
    """A sliding minimum in two buckets."""
    if not known or abs(received - known.since) >= 2 * PERIOD_SECONDS:
        return Lowest(value, value, received)
    if received - known.since >= PERIOD_SECONDS:
        return Lowest(known.current, value, received)
    return known._replace(current=min(known.current, value))
