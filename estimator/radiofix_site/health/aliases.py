"""Noticing that nodes have lost the alias by which a phone is enrolled, and naming its other id."""

import shlex
from collections.abc import Iterator, Mapping

from radiofix_schemas.aliases import alias_digest
from radiofix_schemas.identities import is_device_id
from radiofix_site.health.findings import Finding
from radiofix_site.health.parts import Part
from radiofix_store import Store

_MOST_FINDINGS = 10


def remember_aliases(store: Store, bridges: Mapping[str, Part]) -> None:
    """Store the other id of each enrolled alias while a bridge knows it. No other is stored."""
    live, known = _live(bridges), store.health.aliases()
    if not (live or known):
        return
    enrolled, wanted = store.enrolment.names(), {}
    for alias in enrolled:
        other = known.get(alias)
        if live and not is_device_id(alias):
            other = live.get(alias_digest(alias), other)
        if other and other not in enrolled:
            wanted[alias] = other
    if wanted != known:
        store.health.note_aliases(dict.fromkeys(known) | wanted)


def check_aliases(store: Store, bridges: Mapping[str, Part]) -> Iterator[Finding]:
    """Those that were remembered, and that no running bridge has any more."""
    if (live := _live(bridges)) is None:
        return
    lost = {a: one for a, one in store.health.aliases().items() if alias_digest(a) not in live}
    enrolled = store.enrolment.names() if lost else {}
    for alias, other in sorted(lost.items())[:_MOST_FINDINGS]:
        if (device := enrolled.get(alias)) and other not in enrolled:
            yield Finding(
                "id_changed",
                f"ESPresense has lost the alias {alias} of {device}, and now reports it as {other},"
                " which a bridge follows only until it restarts",
                f"enrol that id too: `radiofix device add {shlex.quote(device)} {other}`",
            )


def _live(bridges: Mapping[str, Part]) -> dict[str, str] | None:
    """None if no running bridge tells of aliases."""
    told = [one.status.aliases for one in bridges.values() if one.condition == "working"]
    lists = [each for each in told if each is not None]
    return {digest: other for each in lists for digest, other in each.items()} if lists else None
