"""ESPresense nodes in virtual time, through the bridge's relay and workers' view of receivers."""

import random
from itertools import cycle
from types import SimpleNamespace

from radiofix_agent.bridge.relay import Relay
from radiofix_broker.mqtt import Message
from radiofix_schemas import topics
from radiofix_worker.ingest.decode import decode_by_device
from radiofix_worker.ingest.fair_queue import Arrival
from radiofix_worker.ingest.receivers import Receivers
from tests.support.receivers import espresense
from tests.support.stored import NOON
from tests.support.timeline import Timeline

_CLOCK = SimpleNamespace(wall_offset=lambda: 0.0, at=lambda arrived: arrived)


class Nodes(Timeline):
    """Each node reports in its turn: the mean of a tag's last seconds, and its strangers.

    `tags` maps a name to a function from the second to the RSSI by node.
    """

    def __init__(self, store, model, tags=(), *, interval=5, strangers=1, workers=1):
        super().__init__(store, model)
        self.names, self.tags, self.interval = list(model.transmitters), dict(tags), interval
        self.strangers = dict.fromkeys(self.names, strangers)
        self.delivered = dict.fromkeys(self.names, 1.0)  # the fraction of each one's messages
        self.rooms = {name: [] for name in self.tags}  # in each second, as Home Assistant has it
        self._sent, self._random, self._second = [], random.Random(0), 0
        self._relay = Relay("default", lambda one: not self._sent.append(one), lambda: self.now)
        self.restart(workers)
        for name in self.names:
            self.will(name, "online")

    def restart(self, workers=1):
        self.workers = [Receivers() for _ in range(workers)]
        self._turns, self.receivers = cycle(self.workers), self.workers[0]

    def will(self, node, word):
        self._relay.take(Message(f"espresense/rooms/{node}/status", word.encode(), retain=True))

    @property
    def deaf(self):
        return set().union(*(worker.deliveries.deaf for worker in self.workers))

    def play(self, seconds):
        for second in range(self._second, self._second + seconds):
            for turn, node in enumerate(self.names):
                if (second - turn * max(1, self.interval // len(self.names))) % self.interval == 0:
                    self._report(node, second)
            self._relay.flush(NOON + self.now)
            if second % 15 == 0:
                self._relay.repeat_statuses()
            self._deliver()
            self.wait(second + 1 - self.now)
            for name, rooms in self.rooms.items():
                state = self.states[name][-1] if self.states[name] else None
                rooms.append(
                    state and {"away": "away", "unknown": None}.get(state.presence, state.room)
                )
        self._second += seconds

    def _report(self, node, second):
        heard = {f"stranger-{n}": -80 - second % 7 for n in range(self.strangers[node])}
        for name, levels in self.tags.items():
            last = range(max(0, second - min(self.interval, 5) + 1), second + 1)
            if values := [rssi[node] for rssi in map(levels, last) if node in rssi]:
                heard[name] = round(sum(values) / len(values), 2)
        for name, rssi in heard.items():
            if self._random.random() < self.delivered[node]:
                self._relay.take(espresense(name, rssi, node))

    def _deliver(self):
        now, enrolled = NOON + self.now, {name: name for name in self.tags}
        sent, self._sent = self._sent, []
        for message in sent:
            source = topics.parse(message.topic)
            if source.channel == "heard":
                arrival = Arrival(source, message.payload, 0, now)
                batch = decode_by_device([arrival], enrolled, next(self._turns), _CLOCK, None)
                for device, inputs in batch.items():
                    self.run(device, inputs)
            else:
                for worker in self.workers:
                    worker.statuses.note(message._replace(retain=False), now)
        for worker in self.workers:
            worker.sync(self.store, now)
