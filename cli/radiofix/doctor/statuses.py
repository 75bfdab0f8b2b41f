"""Checks on what workers, agents, receivers and bridges say of themselves."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from radiofix.doctor.finding import Finding, fault, note, ok
from radiofix_estimator.core.text import list_names
from radiofix_schemas.frames import Kind
from radiofix_schemas.liveness import Heartbeat, condition
from radiofix_schemas.messages import Status
from radiofix_schemas.names import transmitter_id

_PROBLEMS = {
    "offline": "offline",
    "silent": "no recent heartbeat, or a clock that is behind",
    "deaf": "deaf, reporting far less than usual or nothing: check the power, or restart",
}
MAX_CLOCK_LEAD = 5.0  # seconds; history's times are those of whichever worker has the scan


def check_workers(
    workers: Mapping[str, Status], models: Mapping[Kind, str] | None, now: float
) -> Iterator[Finding]:
    """That some are live, and have the store's active `models` if those are known."""
    if not workers:
        yield fault(
            "no worker is running for this site: start `radiofix worker` or `radiofix up`."
            " If one is, check its --site, --broker and clock, and that this is a worker's login"
        )
    for name, status in workers.items():
        if status.problem:
            yield fault(f"worker {name}: {status.problem}")
        elif models is not None and status.models != {**models}:
            yield fault(
                f"worker {name} does not use this store's active models: see its log,"
                " and give it the same --store"
            )
        elif status.t and status.t > now + MAX_CLOCK_LEAD:
            yield fault(f"worker {name} is {status.t - now:.0f} s ahead of this clock: run NTP")
        else:
            yield ok(f"worker {name} has answered {status.answered or 0:,} scans")
        if status.dropped:
            yield note(f"worker {name} has dropped {status.dropped:,} frames: its log says why")


def check_senders(
    role: str, heartbeats: Iterable[Heartbeat], now: float, deaf: Collection[str] = ()
) -> Iterator[Finding]:
    """Agents, receivers or bridges, grouped by their problem. No receiver at all is a fault."""
    by_problem = defaultdict(list)
    unlisted = {*deaf}  # a receiver need send no status
    for each in heartbeats:
        key = transmitter_id(each.name) if deaf else each.name
        unlisted.discard(key)
        found = condition(each, now, deaf=key in deaf)
        by_problem[_PROBLEMS.get(found, each.status.problem)].append(each.name)
    if unlisted:
        by_problem[_PROBLEMS["deaf"]] += sorted(unlisted)
    for problem, names in by_problem.items():
        who = f"{role}{'s' * (len(names) > 1)} {list_names(sorted(names), 5)}"
        yield note(f"{who}: {problem}") if problem else ok(f"{who}: online")
    if role == "receiver" and by_problem and None not in by_problem:
        yield fault(
            "every receiver is down, so the presence of tags is unknown: check their power,"
            " their network and any bridge"
        )
