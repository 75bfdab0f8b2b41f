"""Moving a site's history to the database that its setting names."""

from collections.abc import Callable
from dataclasses import dataclass
from secrets import token_hex

from radiofix_store.history import writing
from radiofix_store.history.archive import Archive, HistoryError
from radiofix_store.history.records import Records
from radiofix_store.history.usage import Grouping
from radiofix_store.history.view import View
from radiofix_store.tables.settings import Settings


@dataclass(frozen=True)
class Moves:
    """The store's own archive, and each database that the site has left, is emptied into it."""

    settings: Settings
    archive_at: Callable[[str | None], Archive]
    grouping: Callable[[], Grouping]

    def holders(self) -> list[Archive]:
        """Every archive that may hold some of the site's history. The last is where it belongs."""
        target = self.archive_at(self.settings.get().history)
        left = (check_reach(self.archive_at(url)) for url in self.settings.databases_left())
        others = dict.fromkeys([self.archive_at(None), *left])
        return [*(other for other in others if other is not target), target]

    def finish(self) -> None:
        """Move all that has yet to move. One that is cut short is done again."""
        left, target = self.settings.databases_left(), self.archive_at(self.settings.get().history)
        self._move(self.archive_at(None), target)
        for url in left:
            self._move(check_reach(self.archive_at(url)), target)
            self.settings.drop_database_left(url)

    def _move(self, source: Archive, target: Archive) -> None:
        if source is target or not source.size():
            return
        with target.transaction() as new:
            new.note(stamp=token_hex(8))
        if source.notes().stamp == target.notes().stamp:  # as through PgBouncer, or by another name
            return
        with source.transaction() as old:
            with target.transaction() as new:
                writing.load(new, writing.export(View([old], Records()), self.grouping()))
            writing.clear(old)
        source.scrub()


def check_reach(left: Archive) -> Archive:
    """Refuse a database that history must move out of, if it does not answer."""
    try:
        left.notes()
    except HistoryError as error:
        raise HistoryError(
            f"{error}. What it holds cannot move to another database until it is back",
            hint="if it is gone for good, run `radiofix settings history URL --abandon`",
        ) from error
    return left
