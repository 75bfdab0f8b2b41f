"""Measuring time across a restart of the program, or of the machine."""

import contextlib
import sys
import time
from pathlib import Path
from typing import NamedTuple, Self

from radiofix_broker.client.clock import elapsed

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
# The kernel's own flag needs adjtimex, for which systemd's and Android's filters kill a process.
NTP_SYNCHRONISED = Path("/run/systemd/timesync/synchronized")
HARDWARE_CLOCK = Path("/sys/class/rtc/rtc0/since_epoch")
AGREEMENT_SECONDS = 2.0  # the hardware clock counts whole seconds


class Moment(NamedTuple):
    """One instant, by each clock that can be relied on."""

    boot: str | None  # the kernel's id for this run of the machine
    elapsed: float  # seconds since that boot
    wall: float | None  # Unix seconds; None unless the clock is known to be right

    @classmethod
    def now(cls) -> Self:
        """The present."""
        boot = None
        with contextlib.suppress(OSError):
            boot = BOOT_ID.read_text().strip()
        return cls(boot, elapsed(), time.time() if _is_wall_clock_right() else None)

    def since(self, earlier: "Moment") -> float | None:
        """The seconds from an earlier moment, or None if no clock spans both."""
        if self.boot and self.boot == earlier.boot:
            seconds = self.elapsed - earlier.elapsed
        elif self.wall is not None and earlier.wall is not None:
            seconds = self.wall - earlier.wall
        else:
            return None
        return seconds if seconds >= 0 else None


def _is_wall_clock_right() -> bool:
    """A board with no hardware clock, such as a Raspberry Pi, starts at a stale time."""
    if sys.platform in ("win32", "darwin"):
        return True
    with contextlib.suppress(OSError, ValueError):
        return (
            NTP_SYNCHRONISED.exists()
            or abs(int(HARDWARE_CLOCK.read_text()) - time.time()) < AGREEMENT_SECONDS
        )
    return False
