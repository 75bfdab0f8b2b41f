"""Asking Home Assistant's Supervisor where the broker is."""

import logging
import threading
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from pydantic import BaseModel, ValidationError

from radiofix_broker import Broker
from radiofix_schemas.errors import RadiofixError

log = logging.getLogger(__name__)

RETRY_SECONDS = 2.0


class _Service(BaseModel):
    host: str
    port: int
    ssl: bool = False
    username: str | None = None
    password: str | None = None


class _Answer(BaseModel):
    data: _Service


def find_broker(supervisor: str, token: str, stop: threading.Event) -> Broker | None:
    """Wait until an add-on provides MQTT, as it may start after this one. None if stopped."""
    request = Request(f"{supervisor}/services/mqtt", headers={"Authorization": f"Bearer {token}"})  # noqa: S310
    told = False
    while True:
        try:
            with build_opener(ProxyHandler({})).open(request, timeout=10) as response:
                own = _Answer.model_validate_json(response.read()).data
        except (OSError, ValidationError) as error:  # whose text could hold the password
            if isinstance(error, HTTPError) and error.code in (401, 403):
                raise RadiofixError("the Supervisor refused this add-on's token") from None
        else:
            return Broker(tls=own.ssl, **own.model_dump(exclude={"ssl"}))
        if not told:
            log.warning("waiting for an MQTT broker: install and start the Mosquitto add-on")
        told = True
        if stop.wait(RETRY_SECONDS):
            return None
