"""Put two workers under load through one fault after another, and check what holds."""

import argparse
import json
import sys
import time
from collections import Counter
from pathlib import Path

import msgpack

from benchmarks.rig import bad_input, clock_steps, failovers, history_outage, outages, site
from benchmarks.rig.trial import DEVICES, Case, Trial
from radiofix_estimator.model import Model

RECOVERY_SECONDS = 10
CASES = {
    case.fault.__name__: case
    for kind in (outages, failovers, bad_input, clock_steps, history_outage)
    for case in kind.CASES
}


def recovery(answers: list[tuple[float, dict]], ended: float) -> float:
    """Seconds from the fault's end until every device had a fresh, tracked answer."""
    first = {}
    for came, answer in answers:
        if ended <= answer["t"] <= came and not answer["late"]:
            first.setdefault(answer["device"], came)
    return max(first.values()) - ended if len(first) == DEVICES else float("inf")


def broken_promises(trial: Trial) -> list[str]:
    """What should have held after any fault, and did not."""
    store, model, broken, last = trial.store, trial.model, [], {}
    for point in store.history.points():
        before = last.get(point.device, point)
        if point.time < before.time or (point.t < before.t and not trial.clocks_wrong):
            broken.append(f"{point.device} runs backwards")
        last[point.device] = point
    acknowledged = {msgpack.unpackb(ack)["id"] for ack in trial.fleet.acks}
    if not trial.wiped and not acknowledged <= {scan.frame.id for scan in store.surveys.scans()}:
        broken.append("an acknowledged survey scan is lost")
    if not trial.wiped and store.models.file(model.id) != model.to_bytes():
        broken.append("the model is lost")
    for worker in trial.workers:
        counted = worker.metric("answered_total") + worker.metric("dropped_total")
        if counted < worker.metric("received_total", channel="scan"):
            broken.append("a scan was neither answered nor counted")
    return broken[:3]


def run(case: Case, model: Model) -> tuple[str, list[str]]:
    """A fault's figures, and the promises that were broken."""
    with Trial(case, model) as trial:
        trial.start()
        trial.load(2)
        case.fault(trial)
        ended = time.time()
        trial.load(RECOVERY_SECONDS)
        trial.fleet.settle()
        broken = trial.broken + broken_promises(trial)
    fleet = {f"d{number}" for number in range(DEVICES)}  # a fault may add devices of its own
    answers = [(came, json.loads(answer)) for came, answer in trial.fleet.answers]
    answers = [(came, answer) for came, answer in answers if answer["device"] in fleet]
    counts = Counter((answer["device"], answer["t"]) for _, answer in answers)
    sent, seconds = trial.fleet.sent, recovery(answers, ended)
    if seconds > RECOVERY_SECONDS:
        broken.append("positions did not flow again")
    if case.spares_all and not sent == len(counts) == counts.total():
        broken.append("not exactly one answer for each scan")
    return f"{sent:7}{sent - len(counts):12}{seconds:8.1f} s", broken


def main() -> None:
    """Print a line for each fault, and fail if a promise was broken."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a model of uji1, to save fitting one")
    parser.add_argument("faults", nargs="*", help=f"by default, all: {', '.join(CASES)}")
    options = parser.parse_args()
    if unknown := set(options.faults) - set(CASES):
        parser.error(f"there is no fault {min(unknown)}; --help lists them")
    model, failed = site.model(options.model), False
    print(f"{'fault':18}{'sent':>7}{'unanswered':>12}{'recovery':>10}")
    for name in options.faults or CASES:
        figures, broken = run(CASES[name], model)
        failed |= bool(broken)
        print(f"{name:18}{figures}  {'; '.join(broken)}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
