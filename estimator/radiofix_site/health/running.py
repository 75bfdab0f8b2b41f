"""Checks on whether the workers, bridges, receivers and agents are running."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from radiofix_schemas.liveness import RUNNING
from radiofix_site.health.findings import Finding, named
from radiofix_site.health.parts import Part, Parts, names_of

MAX_CLOCK_LEAD = 5.0  # seconds; history's times are those of whichever worker has the scan
_MOST_PROBLEMS, _LONGEST_PROBLEM = 5, 300  # parts write their own
_RETIRE = "take one that is gone for good off the list in Health"


def check_parts(parts: Parts, now: float, astray: Collection[str] = ()) -> Iterator[Finding]:
    """`astray` are the workers that do not come round to the store's active models."""
    yield from _of_workers(parts["worker"], now, astray)
    if bridges := names_of(parts["bridge"], "offline", "silent"):
        yield Finding(
            "bridge_down",
            f"{named('bridge', bridges, 'is', 'are')} down, so nothing arrives from the nodes,"
            " gateways and phones behind",
            f"start `radiofix bridge` or `radiofix up --bridge`, or {_RETIRE}",
        )
    yield from _of_receivers(parts["receiver"], bridged=bool(bridges))
    for kind in ("bridge", "receiver", "agent"):
        for problem, names in _problems(parts[kind]).items():
            cause = f"{named(kind, names, 'says', 'say')}: {problem}"
            yield Finding("part_problem", cause, "put that right where it runs, and see its log")
    if agents := names_of(parts["agent"], "offline", "silent"):
        yield Finding(
            "agents_offline",
            f"{named('agent', agents, 'is', 'are')} offline, and not being located",
            f"if that is not meant, check power, network and clock; {_RETIRE}",
        )


def _of_workers(
    workers: Mapping[str, Part], now: float, astray: Collection[str]
) -> Iterator[Finding]:
    running = {name: one for name, one in workers.items() if one.condition in RUNNING}
    if not running:
        yield Finding(
            "no_worker",
            "no worker is running for this site, so nothing is located",
            "start `radiofix worker` or `radiofix up`; if one runs, check its --site, --broker"
            " and clock",
        )
    for problem, names in _problems(running).items():
        cause = f"{named('worker', names, 'says', 'say')}: {problem}"
        yield Finding("worker_problem", cause, "put that right, and it carries on by itself")
    if astray:
        yield Finding(
            "worker_models",
            f"{named('worker', astray, 'does', 'do')} not use this store's active models",
            "give every worker the same --store, and see its log",
        )
    leads = {name: (one.status.t or 0.0) - now for name, one in running.items()}
    if ahead := [name for name, lead in leads.items() if lead > MAX_CLOCK_LEAD]:
        yield Finding(
            "worker_clock",
            f"{named('worker', ahead, 'is', 'are')} {max(leads.values()):.0f} s ahead of this"
            " clock, which puts history out of order",
            "run NTP on every machine",
        )


def _of_receivers(receivers: Mapping[str, Part], *, bridged: bool) -> Iterator[Finding]:
    quiet = [one.name for one in receivers.values() if one.quiet]
    down = {*names_of(receivers, "offline", "silent")} - {*quiet}
    if receivers and not quiet and not names_of(receivers, "working"):
        yield Finding(
            "all_receivers_down",
            "every receiver is down, so no tag is located and their presence is unknown",
            "start the bridge" if bridged else "check their power, their network and any bridge",
        )
    if down:
        yield Finding(
            "receivers_down",
            f"{named('receiver', down, 'is', 'are')} offline, so tags nearby are placed badly or"
            " not at all",
            f"check power, network and clock, or {_RETIRE}",
        )
    if deaf := names_of(receivers, "deaf"):
        yield Finding(
            "receivers_deaf",
            f"{named('receiver', deaf, 'is', 'are')} deaf, with far fewer reports than usual",
            "check the power, or restart",
        )
    if quiet:
        yield Finding(
            "receivers_quiet",
            f"{named('receiver', quiet, 'reports', 'report')} nothing, and no status tells whether"
            " that is a fault",
            "if a tag is near, check power and network",
        )


def _problems(parts: Mapping[str, Part]) -> dict[str, list[str]]:
    """The commonest, each with those that have it."""
    found = defaultdict(list)
    for name, status, condition, *_ in parts.values():
        if condition == "faulty" and status.problem:
            found["".join(filter(str.isprintable, status.problem[:_LONGEST_PROBLEM]))].append(name)
    return dict(sorted(found.items(), key=lambda each: -len(each[1]))[:_MOST_PROBLEMS])
