"""What a restore may do to who has access: it brings back nothing that was revoked since."""

from typing import Any, NamedTuple

from radiofix_schemas.webhooks import Webhook
from radiofix_store.backends.base import TableKey
from radiofix_store.backup.file import IDENTITY_CELL
from radiofix_store.store import Store
from radiofix_store.tables import documents, revocations, webhooks

Cells = dict[TableKey, bytes | None]
_NOUNS = {documents.USERS: "user", documents.TOKENS: "token", webhooks.TABLE: "webhook"}


class Access(NamedTuple):
    """Where a restored site differs from its backup, or from what it was. Each is as `user ann`."""

    revoked: list[str]  # since the backup, and so left out
    changed: list[str]  # since the backup, and so left as they are
    removed: list[str]  # since the backup does not have them
    paused: list[str]  # the names of webhooks, which were another site's


def settle_access(before: Cells, after: Cells, header: dict[str, Any], store: Store) -> Access:
    """Amend the cells to have `after` a restore, which are the file's, by those `before` it."""
    access, newer = Access([], [], [], []), newer_tombstones(before, after)
    # A file that names no site is older than tombstones. If it is of this very store, then
    # whatever differs has been changed since.
    ours = before[IDENTITY_CELL] is not None and before[IDENTITY_CELL] == after.get(IDENTITY_CELL)
    unmarked, copy = ours and "site" not in header, _is_copy(header, store)
    for cell in sorted(cell for cell in before | after if cell[0] in _NOUNS):
        (table, name), own, theirs = cell, before.get(cell), after.get(cell)
        label = f"{_NOUNS[table]} {name}"
        if theirs is None:
            access.removed.append(label)
        elif unmarked or revocations.cell(*cell) in newer:
            after[cell] = own
            if own != theirs:
                (access.changed if own else access.revoked).append(label)
        elif table == webhooks.TABLE and copy:
            off = {"disabled": True, "copied": True}
            paused = Webhook.model_validate_json(theirs).model_copy(update=off)
            after[cell] = paused.model_dump_json().encode()
            access.paused.append(name)
    after.update({cell: before[cell] for cell in newer})
    return access


def newer_tombstones(before: Cells, theirs: Cells) -> set[TableKey]:
    """Those of a site that were written after its backup was."""
    return {
        cell
        for cell, time in before.items()
        if cell[0] == revocations.TABLE and float(time or 0) > float(theirs.get(cell) or 0)
    }


def _is_copy(header: dict[str, Any], store: Store) -> bool:
    """A file that names no site is known for another's only if that one is in the same store."""
    if "site" in header:
        return bool(header["site"] != store.site_name)
    others = (site for site in store.database.sites() if site != store.site_name)
    identities = (store.database.tables(site).kv.get(*IDENTITY_CELL) for site in others)
    return header.get("identity", "").encode() in identities
