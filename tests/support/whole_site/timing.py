"""The course of every step: an action, a look at the site, a tick of scans, and another look."""

from itertools import count

import pytest
from hypothesis import note
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from radiofix_schemas.errors import RadiofixError
from tests.support.whole_site.building import NEXT_DOOR, SPOTS
from tests.support.whole_site.checks import Checks
from tests.support.whole_site.driver import START, Driver
from tests.support.whole_site.expected import TICK, Expected

# Seconds into a tick: receivers' windows have closed, a person acts, any grace period is over, and
# the next tick is near.
ANSWERED, ACTION, SETTLED, LATE = 1.5, 2, 8, 18.5

spots = st.sampled_from([*SPOTS])
picks = st.sampled_from(range(7))  # among whatever there is at the time
moves = st.lists(st.tuples(picks, st.sampled_from([*SPOTS, None, None])), min_size=1, max_size=3)

# What the worker does during an action. One that is behind answers a batch before it next reloads.
RUNNING = st.just("running")
USUALLY_RUNNING = st.sampled_from(["running"] * 7 + ["stopped"])
IN_ANY_STATE = st.sampled_from(["running", "running", "behind", "stopped"])


def step(worker=USUALLY_RUNNING, **strategies):
    """A rule of the machine, after which devices move. It may return a word on its outcome."""

    def decorate(action):
        def run(self, worker, moves, **arguments):
            self.is_sound = False
            if worker == "stopped":
                self.do("stop_worker", killed=False)
            outcome = action(self, **arguments)
            self.tally[f"{action.__name__}: {outcome or 'done'}"] += 1
            if worker == "stopped":
                self.do("start_worker")
            self.carry_on(moves, behind=worker == "behind")

        run.__name__ = action.__name__
        return rule(worker=worker, moves=moves, **strategies)(run)

    return decorate


def pick(among, number):
    among = list(among)
    return among[number % len(among)]


class Timed(RuleBasedStateMachine):
    def __init__(self, store, folder, tally):
        super().__init__()
        store.empty()
        self.store, self.tally = store, tally
        self.site, self.expected = Driver(store.url, folder), Expected()
        self.checks = Checks(self.site, self.expected, store)
        self.numbers, self.tick = count(1), START - TICK
        self.spots = {}  # by device; None while it is silent
        self.agents = {}  # by device that scans, the name under which it sends
        self.is_sound = False  # no step is under way, or has failed

    @property
    def setup(self):
        return self.expected.setup

    def teardown(self):
        try:
            if self.is_sound:
                self.checks.history()
        finally:
            self.site.close()

    def do(self, action, *arguments, **options):
        """Have the driver do something. A failure lists all that it has done."""
        shown = *map(repr, arguments), *(f"{name}={value!r}" for name, value in options.items())
        note(f"    # site.{action}({', '.join(shown)})")
        return getattr(self.site, action)(*arguments, **options)

    def refused(self, action, *arguments):
        with pytest.raises(RadiofixError):
            self.do(action, *arguments)
        return "refused"

    def carry_on(self, moves, *, behind):
        if behind:
            note("    # the worker is behind")
            self.expected.allow_for_lateness(self.site.now)
        else:
            self._work(SETTLED)
        self.checks.setup()
        if any(not seen.away and seen.time < self.tick for seen in self.expected.seen.values()):
            self.site.now = self.tick + LATE  # only a silent device needs this round
            self.site.send({}, {})  # or the receivers would seem to be down
            self._work(LATE)
        for number, spot in moves if self.expected.seen else ():
            self.spots[pick(self.expected.seen, number)] = spot
        self.scan(by_name=not behind)
        self.checks.erasures()

    def scan(self, *, by_name=True):
        self.site.now = self.tick = self.tick + TICK
        scanning, tags, found = {}, {}, {}
        for number, device in self.setup.devices.items():
            if not (spot := self.spots[number]):
                continue
            if number in self.agents:
                if device.addresses:  # it keeps to where the two models agree
                    spot = NEXT_DOOR.get(spot, spot)
                scanning[self.agents[number]] = spot
                found[number] = self.expected.found(spot, "scan")
            for address in sorted(device.addresses):
                tags[address], found[number] = spot, self.expected.found(spot, "heard")
        self.do("send", scanning, tags)
        self.expected.hear(self.tick, found)
        self._work(ANSWERED)
        self.checks.locations(found, by_name=by_name)
        self.site.now, self.is_sound = self.tick + ACTION, True

    def _work(self, seconds):
        self.site.now = self.tick + seconds
        self.site.worker.work()
        self.expected.pass_time(self.site.now)
        self.tally.update(f"alerts {change}" for change, *_ in self.expected.changes)
        self.checks.whereabouts(api=seconds == SETTLED)
        self.checks.alerts()
