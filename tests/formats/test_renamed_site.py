"""A release left a renamed floor's old name in history and in earlier models."""

import csv
import json
import shutil
from datetime import datetime
from pathlib import Path

import pytest

from radiofix_site.restoring import restore
from radiofix_store import open_store
from tests.support.stored import NOON
from tests.support.two_floors import House

RELEASES = [path.parent for path in Path(__file__).with_name("released").glob("*/renamed.db")]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
@pytest.mark.parametrize("source", ["store", "backup"])
def test_it_opens_whole_under_the_new_names(release, source, tmp_path):
    then = json.loads((release / "renamed.json").read_text())
    stays = [*csv.DictReader(then["stays"].splitlines())]
    assert [stay["floor"] for stay in stays] == ["2", "Up", "Up"]
    for end in (".db", "-history.db") if source == "store" else ():
        shutil.copy(release / f"renamed{end}", tmp_path / f"store{end}")
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        if source == "backup":
            restore(store, release / "renamed.backup")
        house = House(store)
        house.now = datetime.fromisoformat(stays[-1]["until"]).timestamp() + 5 - NOON
        assert house.settle() == []

        assert [(rule.floor, rule.zone) for rule in store.rules.all()] == [("Up", "Nursery")]
        assert house.rooms_in_history() == [("Up", "Nursery"), ("Up", "Nursery"), ("Up", "Hall")]
        seconds = [float(stay["seconds"]) for stay in stays]
        assert {(t.floor, t.zone): t.device_seconds for t in store.history.totals()} == {
            ("Up", "Nursery"): pytest.approx(sum(seconds[:2]), abs=0.2),
            ("Up", "Hall"): pytest.approx(seconds[2], abs=0.2),
        }
        first = store.models.activations()[-1]
        while store.models.active() != first:
            store.models.rollback()
        assert house.be("bedroom") == ("Up", "Nursery")
        assert house.answers[-1]["model"] == first
        if source == "store":  # that release's backups hold no alerts
            assert house.settle() == ["-pump is back in Nursery"]
            assert house.alerts[0]["alert"] == then["alerts"][0]["fired"]["id"]
