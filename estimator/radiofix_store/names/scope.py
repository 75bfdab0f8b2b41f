"""The ids and names of one kind of thing, such as the rooms of one floor."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Literal, get_args

from msgspec import Struct

from radiofix_schemas.limits import MAX_NAME_LENGTH

Source = Literal["removed", "guess", "word", "survey", "map"]
"""How a room is known, besides by an outline: from what a receiver says, from what a person says
of a receiver, from a survey by name, or from one with coordinates. A later one spells it.
"""
_RANK = {source: rank for rank, source in enumerate(get_args(Source))}
SEPARATOR = "\t"  # no name holds one
_KEPT_NAMES = 5


class Entry(Struct, omit_defaults=True):
    """Its keys are part of the stored format."""

    id: str
    name: str
    source: Source = "guess"
    drawn: bool = False
    former: tuple[str, ...] = ()  # names, the latest last
    early: bool = False  # a room that was known before it had a floor
    sends: tuple[str, ...] = ()  # former names of a device that its agent publishes under


def first_name(id_: str) -> str:
    """The name that an id was made from."""
    return id_.partition(SEPARATOR)[0]


class Scope:
    """An id is the name that its thing first had, with a number if that was another's id already.

    So an id that has no entry tells its own name. Ids that have one name are one thing, as after
    a drawn floor has been matched with a surveyed one, and the first of them stands for it.
    """

    def __init__(self, entries: Iterable[Entry] = (), key: Callable[[str], str] = str) -> None:
        self.entries, self._key = [*entries], key
        self._index()

    def entry(self, id_: str) -> Entry | None:
        """That of an id."""
        return self._ids.get(id_) or self._id_keys.get(self._key(id_))

    def name(self, id_: str) -> str:
        """What an id is shown as."""
        return entry.name if (entry := self.entry(id_)) else first_name(id_)

    def find(self, name: str) -> Entry | None:
        """The entry that stands for a name."""
        return self._names.get(name) or self._name_keys.get(self._key(name))

    def id(self, name: str) -> str:
        """The id that a name has, or will have."""
        return entry.id if (entry := self.find(name)) else self.unused(name)

    def unused(self, name: str, *, exactly: bool = False) -> str:
        """The id of a new thing. Taken `exactly`, it may differ from another in case alone."""
        if not (name in self._ids if exactly else self.entry(name)):
            return name
        return next(id_ for n in count(2) if not self.entry(id_ := f"{name}{SEPARATOR}{n}"))

    def now(self, name: str) -> str:
        """What has become of a name that was written down earlier, in a file or on a device."""
        entry = self.find(name) or self._former.get(self._key(name))
        return entry.name if entry else name

    def enter(self, name: str, source: Source = "guess") -> Entry:
        """Record a name. A room that was removed comes back only by being drawn again."""
        entry = self.find(name)
        if not entry or entry.source == "removed":
            return self.add(Entry(self.unused(name), name, source))
        if _RANK[source] > _RANK[entry.source]:
            entry.source = source
            if not (entry.drawn or entry.former):
                self._respell(entry, name)
        return entry

    def draw(self, names: Sequence[str]) -> list[str]:
        """Record that these are drawn, and return their ids.

        Names that differ only in case stay apart, since a released site may have drawn both.
        """
        ids = {}
        for name in sorted(names, key=lambda name: self.now(name) != name):
            if not (entry := self.find(name)) or entry.drawn:
                entry = self.add(Entry(self.unused(name, exactly=bool(entry)), name))
            entry.source = "map" if entry.source == "removed" else entry.source
            entry.drawn, ids[name] = True, entry.id
            self._respell(entry, name)
        return [ids[name] for name in names]

    def claim(self, name: str) -> str:
        """The id of a name. It is recorded only if it could not be told from the name."""
        return name if self.id(name) == name else self.enter(name).id

    def add(self, entry: Entry) -> Entry:
        """Record an id."""
        self.entries.append(entry)
        self._note(entry)
        return entry

    def rename(self, old: str, new: str) -> list[Entry]:
        """Rename every id that is shown as `old`. Those that have the `new` name join them."""
        if not self.find(old):
            self.enter(old)
        own = self.shown_as(old)
        if (other := self.find(new)) and other not in own:  # the one that devices are in leads
            last = own if other.drawn or other.source in ("survey", "map") else self.shown_as(new)
            self.entries = [entry for entry in self.entries if entry not in last] + last
        for entry in own:
            earlier = (name for name in (*entry.former, entry.name) if name != new)
            entry.name, entry.former = new, tuple(dict.fromkeys(earlier))[-_KEPT_NAMES:]
        self._index()
        return own

    def shown_as(self, name: str) -> list[Entry]:
        """The entries that have a name."""
        first = self.find(name)
        return [entry for entry in self.entries if first and entry.name == first.name]

    def set_apart(self, id_: str) -> None:
        """Record a numbered id that has no entry, under a name that nothing else has."""
        if SEPARATOR in id_ and not self.entry(id_):
            names = (f"{first_name(id_)[: MAX_NAME_LENGTH - 6]} ({n})" for n in count(2))
            self.add(Entry(id_, next(name for name in names if not self.find(name))))

    def remove(self, id_: str) -> None:
        """Leave no trace of an id."""
        self.entries = [entry for entry in self.entries if entry.id != id_]
        self._index()

    def _respell(self, entry: Entry, name: str) -> None:
        if entry.name != name:
            entry.name = name
            self._index()

    def _index(self) -> None:
        self._ids: dict[str, Entry] = {}
        self._id_keys: dict[str, Entry] = {}
        self._names: dict[str, Entry] = {}
        self._name_keys: dict[str, Entry] = {}
        self._former: dict[str, Entry] = {}
        for entry in self.entries:
            self._note(entry)

    def _note(self, entry: Entry) -> None:
        self._ids[entry.id] = entry
        self._id_keys.setdefault(self._key(entry.id), entry)
        self._former |= dict.fromkeys(map(self._key, entry.former), entry)
        for index, key in (self._names, entry.name), (self._name_keys, self._key(entry.name)):
            if key not in index or index[key].source == "removed":
                index[key] = entry
