"""How long ago a scan was made, when its sender's clock may be wrong.

A sender's offset from the site's clock is the least of `received − t`, as in NTP's clock filter,
and a scan's lag is by how much it exceeds that. A backlog arrives faster than it was made, so its
lag falls. A lag that does not fall is a clock that was set.
"""

from radiofix_store.device_state import SenderClock

OLD_SECONDS = 10.0  # a scan with more lag goes to history, and not to presence and events
FRESH_SECONDS = 2.0  # a backlog has ended when its lag is down to this
LONGEST_BACKLOG_SECONDS = 7 * 86_400.0  # a longer lag is a wrong clock
STEADY_SECONDS = 3.0  # of a lag that does not fall
DRIFT = 0.01  # of a lag, by which each live scan raises the offset, to follow a slow clock
MAX_BOOTS = 8  # that are remembered, and so the most agents of one name that are told apart
STRAGGLER_SECONDS = 5.0  # after a restart, in which frames of the boot before may still come


def is_plausible(t: float, wall: float) -> bool:
    """Whether a sender's clock may be right."""
    return -OLD_SECONDS < wall - t < LONGEST_BACKLOG_SECONDS


def stated_lag(age: float | None) -> float:
    """The lag of a frame whose own `age` says that it has waited, and else 0."""
    return age if age is not None and age > FRESH_SECONDS else 0.0


def known_lag(clock: SenderClock, t: float, received: float, wall_offset: float) -> float:
    """The lag by what is known already. A clock that is not known is taken to be right."""
    lag = received - t - (-wall_offset if clock.offset is None else clock.offset)
    return lag if 0 < lag < LONGEST_BACKLOG_SECONDS else 0.0


def observe(clock: SenderClock, t: float, received: float, wall_offset: float) -> float:
    """The lag of a sender's newest scan, from which its clock is learnt."""
    lag = known_lag(clock, t, received, wall_offset)
    if lag > FRESH_SECONDS and abs(received + wall_offset - t) < FRESH_SECONDS:
        lag = 0.0  # its clock has been set along with ours
    if not clock.lag_run and OLD_SECONDS < lag <= clock.lag + OLD_SECONDS:
        set_right(clock, t, received, lag)  # a backlog begins with a leap, so this clock runs slow
        return 0.0
    if lag > (FRESH_SECONDS if clock.lag_run else OLD_SECONDS):
        began, since, then = clock.lag_run or (received, received, lag)
        if received - since < STEADY_SECONDS:
            clock.lag_run = (began, since, then)
            return lag
        if then - lag > (received - since) / 2:
            clock.lag_run = (began, received, lag)
            return lag
        lag = 0.0
    clock.offset, clock.lag_run, clock.lag = received - t - (1 - DRIFT) * lag, None, lag
    return lag


def set_right(clock: SenderClock, t: float, received: float, seeming_lag: float = 0.0) -> None:
    """Take it that a scan was made just as it was received."""
    clock.offset, clock.lag_run, clock.lag = received - t, None, seeming_lag


def is_old(clock: SenderClock) -> bool:
    """Whether the scan that was last observed is from a backlog."""
    return clock.lag_run is not None
