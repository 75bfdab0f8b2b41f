"""The stored register, through which the other roles turn names into ids and back."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from radiofix_store.backends.base import REVISIONS, KeyValueStore, TableKey
from radiofix_store.names.register import Register
from radiofix_store.tables.role import Role

TABLE = "register"
CELL = (TABLE, "names")
_STAMP = ("register_lock", "stamp")  # for compare-and-set

Cells = Mapping[TableKey, bytes | None]


class Names(Role):
    """Reading costs one small request while nothing changes."""

    backed_up = (TABLE,)

    def __init__(self, kv: KeyValueStore) -> None:
        self._kv = kv
        self._cached: tuple[bytes | None, Register] = None, Register()
        self._pinned = ContextVar[Register | None]("pinned", default=None)

    def get(self) -> Register:
        """The register as it is now."""
        if pinned := self._pinned.get():
            return pinned
        cached = self._cached
        if (revision := self._kv.get(REVISIONS, TABLE)) != cached[0]:
            self._cached = cached = revision, Register.unpack(self._kv.get(*CELL))
        return cached[1]

    @contextmanager
    def pinned(self) -> Iterator[Register]:
        """Within the block, this thread reads the same names whatever is renamed meanwhile."""
        token = self._pinned.set(register := self.get())
        try:
            yield register
        finally:
            self._pinned.reset(token)

    def write(self, change: Callable[[Register], Cells | None], *, alone: bool = False) -> None:
        """Store what `change` does to a draft, with the cells that it returns, in one write.

        It is called again if the register has changed meanwhile, or another write was `alone`.
        """
        while True:
            stamp, before = self._kv.get(*_STAMP), self._kv.get(*CELL)
            draft = Register.unpack(before, draft=True)
            cells = dict(change(draft) or {})
            if (after := draft.pack()) != (before or Register().pack()):
                cells[CELL] = after
            if alone or CELL in cells:
                cells[_STAMP] = secrets.token_bytes(8)
            if self._kv.write(cells, expect=(_STAMP, stamp)):
                return

    def restoring(self, cells: dict[TableKey, bytes | None]) -> None:
        """A later rule or device leaves alerts or a state behind, and must not share a name."""
        draft, ours = Register.unpack(cells.get(CELL), draft=True), self.get()
        before = draft.pack()
        for scope, later in (draft.rules, ours.rules), (draft.devices, ours.devices):
            for entry in later.entries:
                scope.set_apart(entry.id)
        if draft.pack() != before:
            cells[CELL] = draft.pack()


class NamedRole(Role):
    """It takes and gives names, and stores ids."""

    def __init__(self, kv: KeyValueStore, names: Names) -> None:
        self._kv, self._names = kv, names
