"""Which devices a site knows of."""

from itertools import chain, islice

from radiofix_schemas.errors import unknown
from radiofix_store import Store
from radiofix_store.tables.surveys import FORGOTTEN

_MOST_READ = 20_000  # stays, for the names to offer in place of an unknown one


def tracked_devices(store: Store) -> set[str]:
    """Those that have been heard from, enrolled or described."""
    name = store.names.get().devices.name
    heard = (name(device) for device, _ in store.tracks.table.items())
    return {*heard, *store.enrolment.names().values(), *store.device_facts.all()}


def known_devices(store: Store) -> set[str]:
    """All that the store holds anything of, but for those that only history still has."""
    names = store.names.get()
    agents = {*store.health.clashes(), *(n for kind, n in store.health.parts() if kind == "agent")}
    return {
        *tracked_devices(store),
        *store.priors.all(),
        *store.site_settings.away_seconds(),
        *(names.devices.name(names.sender(agent)) for agent in agents),
        *store.health.forgotten(),
        *(one.fired.device for one in store.alerts.all() if one.fired.device),
        *(scan.device for scan in store.surveys.scans() if not scan.device.startswith(FORGOTTEN)),
    }


def check_device(store: Store, device: str | None) -> None:
    """Refuse a device of which the site has no trace. None stands for all."""
    if device is None or store.tracks.get(device) or device in (known := known_devices(store)):
        return
    history = store.history
    if not any(chain(history.events(device), history.stays(device), history.points(device))):
        stayed = (stay.device for stay in islice(history.stays(), _MOST_READ))
        raise unknown("device", device, {*known, *stayed})
