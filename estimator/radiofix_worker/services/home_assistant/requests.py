"""What the integration asks of a site: which devices to track, to forget one, or to survey."""

import json
import logging
from collections import deque
from functools import partial
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from radiofix_broker.client.capture import listener
from radiofix_broker.mqtt import Message
from radiofix_schemas import topics
from radiofix_schemas.errors import RadiofixError, first_fault
from radiofix_schemas.limits import MAX_FRAME_BYTES
from radiofix_schemas.messages import Enrolment
from radiofix_schemas.names import Name
from radiofix_schemas.progress import Progress
from radiofix_site import audit
from radiofix_site.devices.enrolment import follow_source
from radiofix_site.devices.forget import forget_everywhere
from radiofix_site.jobs import Job, Jobs
from radiofix_site.modelling.guided import RoomVisit, survey_room
from radiofix_store.tables.documents import Documents
from radiofix_worker.context import SiteContext
from radiofix_worker.services.home_assistant.entities import value_topic

log = logging.getLogger(__name__)

SOURCE = "home-assistant"
_MOST_WAITING = 50


class _Request(BaseModel):
    v: Literal[1]
    id: Annotated[str, Field(max_length=64)]
    user: Annotated[str, Field(max_length=200)] = ""  # of Home Assistant, for the audit log
    forget: Name | None = None
    survey: RoomVisit | None = None


class _Forgotten(BaseModel):
    survey_scans: int  # that stay, without its name


class Requests:
    """`note` may be called from any thread. Slow work is done as jobs."""

    def __init__(self, site: SiteContext) -> None:
        self._site, self._jobs = site, Jobs()
        self._waiting: deque[Message] = deque(maxlen=_MOST_WAITING)
        self._running: dict[str, Job] = {}  # by request
        self._stored = Documents(site.store.kv, "home_assistant")
        self.native = self._stored.get("entities") is not None
        """Whether the integration has said that it shows the entities itself."""

    def note(self, message: Message) -> None:
        """Keep a list of devices, or a request."""
        if message.payload:
            self._waiting.append(message._replace(payload=message.payload[: MAX_FRAME_BYTES + 1]))

    def work(self) -> None:
        """Act on what has come, in its order, and answer what has been done."""
        while self._waiting:
            message = self._waiting[0]  # it stays if the store fails
            if message.topic != value_topic(self._site.name, "request"):
                self._enrol(message)
            elif not message.retain:
                self._begin(message.payload)
            self._waiting.popleft()
        for request, job in list(self._running.items()):
            if job.state != "running":
                del self._running[request]
                self._answer(request, job.result, job.error)

    def close(self) -> None:
        """Give up what is under way."""
        self._jobs.cancel_all()
        for request in self._running:
            self._answer(request, None, "radiofix stopped meanwhile")

    def _enrol(self, message: Message) -> None:
        site = self._site
        try:
            source = topics.parse(message.topic).name
            listed = Enrolment.model_validate_json(message.payload)
        except ValueError as error:
            fault = first_fault(error) if isinstance(error, ValidationError) else error
            site.metrics.drop(site.name, "bad_frame", f"bad list on enrol: {fault}")
            return
        if message.retain and (listed.devices or listed.entities):
            return  # only a farewell is meant to be retained
        if source == SOURCE and listed.entities != self.native:
            self._stored.put("entities", {"v": 1} if listed.entities else None)
            self.native = listed.entities
        refused = follow_source(site.store, source, listed.devices)
        if refused and site.metrics.may_log(site.name, "enrol"):
            text = "site %s: %s cannot enrol %s, as another device has the name or the id"
            log.warning(text, site.name, source, ", ".join(refused))

    def _begin(self, payload: bytes) -> None:
        site = self._site
        try:
            request = _Request.model_validate_json(payload)
        except ValidationError as error:
            site.metrics.drop(site.name, "bad_frame", f"bad request: {first_fault(error)}")
            return
        try:
            self._running[request.id] = self._start(request)
        except RadiofixError as error:
            self._answer(request.id, None, str(error))

    def _start(self, request: _Request) -> Job:
        actor = audit.Actor(request.user, SOURCE, "")
        if device := request.forget:
            self._jobs.forget(device)
            work = partial(self._forget, actor, device)
            return self._jobs.start("forget", f"forgetting {device}", work)
        if visit := request.survey:
            survey = partial(self._survey, actor, visit)
            return self._jobs.start("room", f"a survey with {visit.device}", survey, **dict(visit))
        raise RadiofixError("this radiofix cannot do that: update it")

    def _forget(self, actor: audit.Actor, device: str, _: Progress) -> _Forgotten:
        kept = forget_everywhere(self._site.store, device)
        audit.record(self._site.store, actor, "erase", "forget")
        return _Forgotten(survey_scans=kept)

    def _survey(self, actor: audit.Actor, visit: RoomVisit, progress: Progress) -> BaseModel:
        site = self._site
        audit.record(site.store, actor, "change", "survey", dict(visit))
        return survey_room(listener(site.connection.broker, site.name), site.store, visit, progress)

    def _answer(self, request: str, result: BaseModel | None, error: str | None) -> None:
        outcome = {"result": result.model_dump()} if result else {"error": error or "cancelled"}
        payload = json.dumps({"v": 1, "id": request} | outcome).encode()
        self._site.connection.publish(Message(value_topic(self._site.name, "answer"), payload, 1))
