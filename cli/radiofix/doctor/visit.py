"""One run of `doctor`: its store, its broker, and then the site's findings."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack

from radiofix.doctor.broker import BrokerCheck
from radiofix.doctor.lines import Line, describe_models, describe_parts
from radiofix_broker import Broker, BrokerError
from radiofix_broker.commands.running import describe
from radiofix_schemas.errors import RadiofixError, UnknownNameError
from radiofix_site.health.checker import Checker
from radiofix_site.health.parts import read_parts
from radiofix_site.health.running import check_parts
from radiofix_site.modelling.models import ActiveModels
from radiofix_store import Store


def examine(
    broker: Broker, site: str, open_store: Callable[[], AbstractContextManager[Store]]
) -> Iterator[Line]:
    """If the store or the broker is out of reach, all that the other one can tell."""
    with ExitStack() as cleanup:
        store, models = None, {}
        try:
            opened = cleanup.enter_context(open_store())
            store, models = opened, ActiveModels(opened).all()
            yield Line("ok", f"the store at {store.database.name} answers")
            for text in store.database.unchecked():
                yield Line("note", text, "login_limited")
            yield from describe_models(store, models)
        except UnknownNameError as error:
            yield Line("fault", describe(error), "no_such_site", "check --site")
            return
        except RadiofixError as error:
            store = None
            yield Line("fault", describe(error), "store_unreachable", "check --store")
        check, parts = BrokerCheck(broker, site), None
        try:
            yield from check.run(store, {kind: model.id for kind, model in models.items()})
            parts = read_parts(store, check.statuses.of, time.time())
            yield from describe_parts(parts)
        except BrokerError as error:
            yield Line("fault", describe(error), "broker_unreachable", "check --broker")
        if store:  # BrokerCheck has waited for the workers already
            yield from map(Line.of, Checker(store, patience=0).check(models, parts, time.time()))
        elif parts:
            yield from map(Line.of, check_parts(parts, time.time()))
