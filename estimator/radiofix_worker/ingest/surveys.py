"""Storing survey scans, and acknowledging each only once it is safe."""

import contextlib
import queue
from collections.abc import Iterable

from radiofix_broker.mqtt import Connection, Message
from radiofix_schemas import topics
from radiofix_schemas.frames import Ack, FrameError, SurveyFrame, decode, encode, is_json
from radiofix_store import Store, StoreError
from radiofix_store.tables.surveys import SurveysFullError
from radiofix_worker.ingest.fair_queue import Arrival
from radiofix_worker.observability.metrics import Metrics

MAX_WAITING = 1_000  # a surveyor sends again whatever is not acknowledged


class SurveyWriter:
    """Waits for the disk on a thread of its own, so that live scans need not."""

    def __init__(self, connection: Connection, metrics: Metrics, sites: Iterable[str]) -> None:
        self._connection, self._metrics = connection, metrics
        self._waiting = {site: queue.Queue[Arrival](MAX_WAITING) for site in sites}

    def put(self, arrival: Arrival) -> None:
        """Queue a survey frame."""
        try:
            self._waiting[arrival.source.site].put_nowait(arrival)
        except queue.Full:
            cause = "survey scans arrive faster than they can be stored"
            self._metrics.drop(arrival.source.site, "overload", cause)

    def write(self, store: Store, timeout: float) -> None:
        """Store and acknowledge a site's scans, after waiting up to `timeout` seconds for any."""
        arrivals, waiting = [], self._waiting[store.site_name]
        with contextlib.suppress(queue.Empty):
            arrivals.append(waiting.get(timeout=timeout))
            arrivals += [waiting.get_nowait() for _ in range(waiting.qsize())]
        scans = []
        in_json = {one.source.name for one in arrivals if is_json(one.payload)}
        for (site, _, device), payload, *_ in arrivals:
            try:
                scans.append((device, decode(SurveyFrame, payload)))
            except FrameError as error:
                self._metrics.drop(site, "bad_frame", f"bad frame on survey/{device}: {error}")
                with contextlib.suppress(FrameError):  # without an id there is nothing to answer
                    ack = Ack(id=decode(Ack, payload).id, error=str(error))
                    self._answer(site, device, ack, in_json)
        if scans:
            self._store(store.site_name, store, scans, in_json)

    def _store(
        self, site: str, store: Store, scans: list[tuple[str, SurveyFrame]], in_json: set[str]
    ) -> None:
        refusal = None
        try:
            names = store.names.get()
            store.surveys.add((names.devices.name(names.sender(one)), scan) for one, scan in scans)
        except StoreError as error:
            full = isinstance(error, SurveysFullError)
            if full and len(scans) > 1:  # some may fit, or be stored already
                for scan in scans:
                    self._store(site, store, [scan], in_json)
                return
            self._metrics.drop(site, "store", str(error), len(scans))
            if not full:
                return  # with no answer, they are sent again
            refusal = str(error)
        for device, frame in scans:
            self._answer(site, device, Ack(id=frame.id, error=refusal), in_json)

    def _answer(self, site: str, device: str, ack: Ack, in_json: set[str]) -> None:
        """In the form that the device wrote."""
        payload = (
            ack.model_dump_json(exclude_none=True).encode() if device in in_json else encode(ack)
        )
        self._connection.publish(Message(topics.topic(site, "ack", device), payload, 1))
