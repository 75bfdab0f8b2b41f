"""Last wills on topics that other equipment uses too. No I/O, and no lock.

A 433 MHz gateway or a smart plug has the same `home/<name>/LWT` as a Bluetooth gateway. So such a
will waits until its sender has reported Bluetooth, or has a receiver's status from an earlier run.
"""

from collections.abc import Iterable

from radiofix_agent.bridge.report import Sign
from radiofix_agent.bridge.roster import MAX_SENDERS


class SharedWills:
    """The latest will of each sender, and which senders are known to be receivers."""

    def __init__(self) -> None:
        self._wills: dict[str, Sign] = {}
        self._receivers: set[str] = set()

    def note(self, will: Sign) -> list[Sign]:
        """Take a will, and give it back if it counts."""
        if will.receiver in self._wills or len(self._wills) < MAX_SENDERS:
            self._wills[will.receiver] = will
        return [will] if will.receiver in self._receivers else []

    def confirm(self, receivers: Iterable[str]) -> list[Sign]:
        """Note that these are receivers, and give the wills that waited for that."""
        new = [name for name in receivers if name not in self._receivers]
        self._receivers.update(new[: MAX_SENDERS - len(self._receivers)])
        return [self._wills[name] for name in new if name in self._wills]

    def doubt(self, name: str) -> bool:
        """Have a sender's will wait again. Say whether it has one."""
        self._receivers.discard(name)
        return name in self._wills

    def lose_all(self) -> None:
        """Forget the wills, which their broker will send again."""
        self._wills.clear()
