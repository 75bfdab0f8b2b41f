"""Locating by ranges: on the real sets of Wi-Fi round-trip time, and in a simulated hall.

python -m benchmarks.ranges
"""

import time
from dataclasses import replace

import numpy as np

from radiofix_estimator.core import Scans
from radiofix_estimator.core.layout import Layout
from radiofix_estimator.model import Model
from radiofix_estimator.relearning.anchor_biases import with_biases
from radiofix_estimator.surveys import read_survey
from radiofix_estimator.training.fitting import fit
from tests.support.fixtures import SHARED
from tests.support.ranges import Hall

NO_SURVEY = Scans.from_readings([])


def show(case: str, model: Model, scans: Scans) -> None:
    """Of the scans that get a fix."""
    located = model.locate(scans)
    error = np.linalg.norm(located.posterior.best.xy - scans.xy, axis=1)[located.fixed]
    radius = located.radius95[located.fixed]
    figures = error.mean(), (error <= radius).mean(), radius.mean(), located.fixed.mean()
    print(f"  {case:38}", *(f"{figure:7.2f}" for figure in figures), flush=True)


def stops(survey: Scans, count: int) -> Scans:
    """The scans of so many places, each as far as can be from those before."""
    points, kept = survey.xy @ [1, 1j], [0]
    while len(kept) < count:
        kept.append(int(abs(points[:, None] - points[kept]).min(axis=1).argmax()))
    return survey.take(np.isin(points, points[kept]))


def seconds(model: Model, scans: Scans) -> float:
    """Of the processor's time, at best."""
    times = []
    for _ in range(5):
        start = time.process_time()
        model.locate(scans)
        times.append(time.process_time() - start)
    return min(times)


def measure(survey: Scans, test: Scans, layout: Layout | None = None) -> None:
    """With no `layout`, the anchors' positions are those that the whole survey gives."""
    model, by_rssi = fit(survey), replace(test, ranges=None)
    assert model.ranging  # noqa: S101
    anchors = model.ranging.map.anchors
    found = zip(anchors.ids, anchors.xy.tolist(), strict=True)
    layout = layout or Layout({name: (x, y, survey.floor[0]) for name, (x, y) in found})
    show("survey; RSSI alone", model, by_rssi)
    show("survey; ranges and RSSI", model, test)
    show("survey; ranges alone", model, test.select(()))
    show("positions alone", placed := fit(NO_SURVEY, layout=layout), test)
    learnt = with_biases(placed, survey)
    show("positions and unlabelled scans" + " (kept)" * (not learnt), learnt or placed, test)
    show("positions and 5 stops", fit(stops(survey, 5), layout=layout), test)
    plain, batch = replace(model, ranging=None), slice(256)
    usual = seconds(plain, by_rssi.take(batch))
    ratios = [seconds(model, scans.take(batch)) / usual for scans in (by_rssi, test)]
    print("  cost against a model with no ranging: {:.2f} without, {:.1f} with".format(*ratios))


if __name__ == "__main__":
    print(f"{'':40} error m covered radius m   fixed")
    for folder in sorted((SHARED / "data" / "range-sets").iterdir()):
        print(folder.name)
        measure(*(read_survey(folder / f"{part}.csv.gz") for part in ("survey", "test")))
    print("simulated ultra-wideband: biases up to 1 m, a tenth of the paths blocked")
    hall = Hall(bias=(0.5, -0.8, 0.3, 1.0, -0.4, 0.2), blocked=0.1)
    measure(hall.survey(rssi=True), hall.anywhere(1_000, rssi=True), hall.layout)
