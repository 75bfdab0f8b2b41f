"""Changing a site's rules."""

from collections.abc import Sequence

from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.rules import MAX_RULES, Rule
from radiofix_store import Store


def save_rules(
    store: Store,
    rules: Sequence[Rule],
    *,
    remove: Sequence[str] = (),
    alone: bool = False,
    time_zone: str | None = None,
    renaming: str | None = None,
) -> None:
    """Store all these or none, in place of any of the same names; `alone`, of all others too.

    If they have hours, a site that has no time zone takes `time_zone`. With `renaming`, the one
    rule is that which had this name, and keeps its open alerts.
    """
    timed = [rule.name for rule in rules if rule.hours]
    needs_zone = bool(timed) and store.site_settings.get().time_zone is None
    if needs_zone and time_zone is None:
        raise RadiofixError(
            f"the rule {timed[0]!r} has hours, but the site has no time zone yet",
            hint="set it with `radiofix settings time-zone Europe/Berlin`",
        )
    known = {rule.name for rule in store.rules.all()}
    if missing := {*remove, *filter(None, [renaming])} - known:
        raise unknown("rule", min(missing), known)
    if renaming and rules[0].name in known - {renaming}:
        raise RadiofixError(f"there is a rule named {rules[0].name!r} already")
    unwanted = known if alone else set(remove)
    if len(known - unwanted - {renaming} | {rule.name for rule in rules}) > MAX_RULES:
        raise RadiofixError(f"a site can have at most {MAX_RULES:,} rules")
    if needs_zone:  # after every check, so that a refusal changes nothing
        store.site_settings.change({"time-zone": time_zone})
    store.rules.put(rules, remove=unwanted, renaming=renaming)
