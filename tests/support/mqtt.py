"""Looking at a broker from outside."""

import contextlib
import threading

from radiofix_broker.mqtt import Broker, Connection, Message, RefusedError
from tests.support.waiting import wait_until


def wait_for_login(broker):
    """Wait until Mosquitto has read its files again, and takes a login that was just issued."""

    def accepted():
        with contextlib.suppress(RefusedError), Connection(broker):
            return True

    wait_until(accepted, f"the login {broker.username}")


class Probe(Connection):
    """A client that keeps all it hears in `heard`. It is connected inside a `with` block."""

    def __init__(self, broker, *filters):
        self.heard = []
        address = Broker.from_url(broker) if isinstance(broker, str) else broker
        super().__init__(address, on_message=self.heard.append, on_refused=lambda _: None)
        for topic_filter in filters:
            self.subscribe(topic_filter, 1)

    @property
    def latest(self):
        """The last payload on each topic as text, without the topics that were cleared."""
        last = {message.topic: message.payload for message in list(self.heard)}
        return {topic: data.decode(errors="replace") for topic, data in last.items() if data}

    def send(self, topic, payload, *, retain=False):
        """Publish text, bytes or a model as JSON. Returns the broker's refusal, if any."""
        text = payload.model_dump_json() if hasattr(payload, "model_dump_json") else payload
        answers, done = [], threading.Event()
        message = Message(topic, text.encode() if isinstance(text, str) else text, 1, retain)
        assert self.publish(message, lambda cause: (answers.append(cause), done.set()))
        assert done.wait(60)
        return answers[0]
