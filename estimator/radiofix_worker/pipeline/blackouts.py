"""Telling a blackout, in which all devices that scan lose their links together, from leaving."""

from collections.abc import Sequence
from itertools import islice

from radiofix_worker.clock import LONGEST_BLACKOUT_SECONDS, Scanning
from radiofix_worker.context import SiteContext
from radiofix_worker.device import presence
from radiofix_worker.device.update import DeviceUpdate

TOGETHER = 3  # devices; fewer may well have walked out together
_WITNESSES = 32  # the devices that scanned last, whose states are looked at


class Blackouts:
    """It is one when no scan has come since several devices, all in the site, were last on time."""

    def __init__(self, site: SiteContext) -> None:
        self._clock, self._tracks = site.clock, site.store.tracks
        self._witnesses: dict[str, None] = {}
        self._overdue: tuple[float, list[float]] = (0.0, [])  # after one scan, when each witness is

    def note(self, updates: Sequence[DeviceUpdate]) -> None:
        """Take in a batch."""
        scanning = (one for one in reversed(updates) if one.steps and one.steps[-1].kind != "heard")
        scanned = list(islice(scanning, _WITNESSES))[::-1]
        for update in scanned:
            self._witnesses.pop(update.device, None)
            self._witnesses[update.device] = None
        while len(self._witnesses) > _WITNESSES:
            del self._witnesses[next(iter(self._witnesses))]
        if scanned:
            latest = Scanning(scanned[-1].steps[-1].received)
            self._clock.scanning = self._clock.scanning.merged(latest)

    def is_on(self) -> bool:
        """Whether there is one now. It is asked only when a device is about to time out."""
        now, (last, blackout) = self._clock.now(), self._clock.scanning
        if not presence.GAP[1] < now - last < LONGEST_BLACKOUT_SECONDS:
            return False
        if blackout > last:
            return True
        if self._overdue[0] != last:
            if not self._witnesses:  # this worker has started during it
                heard = {
                    name: s.presence for name, s in self._tracks.all() if not s.presence.is_tag
                }
                latest = sorted(heard, key=lambda name: heard[name].last_fix_at)[-_WITNESSES:]
                self._witnesses = dict.fromkeys(latest)
            states = (s for _, s in self._tracks.some([*self._witnesses]) if not s.last_fix)
            places = (s.presence for s in states if s.presence.status != "away")
            times = (presence.overdue_at(place) for place in places if place.interval)
            self._overdue = last, [time for time in times if time > last]
        if sum(time <= now for time in self._overdue[1]) < TOGETHER:
            return False
        self._clock.scanning = Scanning(last, now)
        return True
