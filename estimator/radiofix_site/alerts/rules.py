"""Changing a site's rules, and noticing those that can never fire."""

from collections.abc import Sequence

from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.rules import MAX_RULES, Rule
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.plans.places import places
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


def doubts(store: Store, models: ActiveModels) -> dict[str, str]:
    """By rule, what it names that the site does not have, and so why it cannot fire."""
    if not (rules := store.rules.all()):
        return {}
    zones, groups, found = places(store, models), store.device_facts.membership().names(), {}
    enrolled = set(store.enrolment.names().values())
    for rule in rules:
        if rule.zone and not any(rule.watches(*zone) for zone in zones):
            floor = f" on floor {rule.floor}" if rule.floor else ""
            found[rule.name] = f"the site has no room or zone {rule.zone!r}{floor}"
        elif rule.group not in (None, *groups):
            found[rule.name] = f"no device is in the group {rule.group!r}"
        elif rule.device and rule.device not in enrolled and not store.tracks.get(rule.device):
            found[rule.name] = f"no device is named {rule.device!r}"
    return found
