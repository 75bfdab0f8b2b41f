"""Places receivers on a site's floors where their own management system says that they stand."""

from collections import Counter
from collections.abc import Mapping

from radiofix_schemas.limits import MAX_FLOORS, MAX_POSITIONS
from radiofix_schemas.messages import MapPosition
from radiofix_schemas.site import Floor, Site, Transmitter
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.modelling.positions import is_automatic
from radiofix_site.plans.description import save_site
from radiofix_store import Store

_FOLLOWED = "reported-positions"  # a document: by receiver, the last report that was followed
_ID_SHOWN = 8  # characters of a map's id, in its floor's name


def place_reported(store: Store, reported: Mapping[str, MapPosition]) -> None:
    """Each report is followed once, so a receiver that a person moves or removes stays so.

    A source's map has its own origin. It therefore gets a floor of its own, and only at a site
    with no floors or survey of another origin.
    """
    stored = store.settings.get(_FOLLOWED) or {}
    followed = {name: MapPosition.model_validate(one) for name, one in stored.items()}
    news = {name: at for name, at in sorted(reported.items()) if followed.get(name) != at}
    if not news:
        return
    before = store.site.get()
    floors = {floor.name: {one.id: one for one in floor.transmitters} for floor in before.floors}
    floor_of = _floors_of_maps(before, followed)
    is_sources = {*floors} <= {*floor_of.values()} and not store.surveys.count()
    is_sources = is_sources and all(map(is_automatic, ActiveModels(store).all().values()))
    taken = {}
    for name, at in news.items():
        if at.map not in floor_of and is_sources and len(floors) < MAX_FLOORS:
            short = f"Map {at.map[:_ID_SHOWN]}".strip()
            floor_of[at.map] = f"{short} {len(floors)}" if short in floors else short
            floors.setdefault(floor_of[at.map], {})
        if at.map in floor_of and len(floors[floor_of[at.map]]) < MAX_POSITIONS:
            old = [own.pop(name) for own in floors.values() if name in own]
            label = old[0].name if old else None
            floors[floor_of[at.map]][name] = Transmitter(id=name, x=at.x, y=at.y, name=label)
            taken[name] = at.model_dump()
    if not taken:
        return
    drawn = {floor.name: floor for floor in before.floors}
    changed = [
        drawn.get(name, Floor(name=name)).model_copy(update={"transmitters": [*own.values()]})
        for name, own in floors.items()
    ]
    save_site(store, Site(floors=changed, earth=before.earth), {}, replacing=before)
    store.settings.put(_FOLLOWED, stored | taken)


def _floors_of_maps(site: Site, followed: Mapping[str, MapPosition]) -> dict[str, str]:
    """By map: the floor, whatever its name now, on which its receivers stand as reported.

    A floor has none once a person has moved its origin, since that moves all of its receivers.
    """
    counts = Counter(
        (at.map, floor.name)
        for floor in site.floors
        for one in floor.transmitters
        if (at := followed.get(one.id)) and (at.x, at.y) == (one.x, one.y)
    )
    return dict(pair for pair, _ in reversed(counts.most_common()))
