"""The survey file of `up`, as it is edited and as its devices are forgotten."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest

from radiofix_estimator.core import Scans
from radiofix_estimator.core.folds import groups
from radiofix_estimator.surveys import from_frames, to_frames
from radiofix_estimator.training.fitting import fit
from radiofix_site.modelling.fitting import adopt_survey
from radiofix_site.modelling.surveys import import_survey
from radiofix_store import StoreError, open_store
from radiofix_store.tables import surveys as stored_surveys

START = 1767225600.0


def survey_of(*devices, transmitters=4):
    """A scan for each device named, and the same first scans whatever follows them."""
    rng, rows = np.random.default_rng(0), np.arange(len(devices))
    levels = rng.integers(-6, 6, (100, transmitters))[rows] - 50 - 20 * (rows // 5 % 2)[:, None]
    return Scans.from_dense(
        levels,
        "abcd"[:transmitters],
        room=np.where(rows // 5 % 2, "lab", "hall"),
        time=START + 2 * rows,
        device=devices,
    )


FIRST = ["alice"] * 10 + ["bob"] * 10


@pytest.fixture
def store(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as opened:
        opened.models.push(fit(survey_of(*FIRST), "nearest"))  # whose method is quick to refit
        yield opened


def devices(store):
    return sorted(scan.device.partition("-")[0] for scan in store.surveys.scans())


def adopt_as_released(store, survey):
    """What a store holds whose digest is of version 1."""
    frames = to_frames(survey)
    store.surveys.add((d, frame.model_copy(update={"id": f"up-{frame.id}"})) for d, frame in frames)
    rows = [
        (([np.nan] * 2, "", room), sorted(survey.readings(row).items()))
        for row, room in enumerate(survey.room)
    ]
    digest = hashlib.sha256("".join(map(repr, rows)).encode()).hexdigest()
    store.settings.put("survey-file-scan", {"v": 1, "digest": digest})


def forget_as_released(store, device):
    own = [scan for scan in store.surveys.scans() if scan.device == device]
    blank = [s.frame.model_copy(update={"id": str(n), "t": n % 5}) for n, s in enumerate(own)]
    store.surveys.add([("forgotten-0a1b2c3d", frame) for frame in blank], replacing=own)


@pytest.mark.parametrize("added", ["alice", "bob", "carol"])
@pytest.mark.parametrize("transmitters", [2, 4])
def test_a_forgotten_device_neither_returns_nor_doubles(store, tmp_path, added, transmitters):
    adopt_survey(store, survey_of(*FIRST, transmitters=transmitters))
    store.surveys.anonymise("alice")
    assert not adopt_survey(store, survey_of(*FIRST, transmitters=transmitters))
    for count in (1, 30):
        names = FIRST + [added] * count
        assert adopt_survey(store, survey_of(*names, transmitters=transmitters))
        assert devices(store) == sorted(name.replace("alice", "forgotten") for name in names)
    assert all(s.frame.t < 1e6 for s in store.surveys.scans() if s.device.startswith("forgotten"))
    store.database.scrub()
    assert all(b"alice" not in file.read_bytes() for file in tmp_path.glob("store.db*"))


@pytest.mark.parametrize("field", ["levels", "time", "room"])
def test_a_forgotten_device_stays_so_when_its_rows_are_corrected(store, field):
    survey = survey_of(*FIRST)
    adopt_survey(store, survey)
    store.surveys.anonymise("alice")
    change = "s" if field == "room" else 3
    assert adopt_survey(store, replace(survey, **{field: getattr(survey, field) + change}))
    assert devices(store) == ["bob"] * 10 + ["forgotten"] * 10


def test_a_device_that_an_earlier_version_forgot_stays_so(store):
    adopt_as_released(store, survey_of(*FIRST))
    forget_as_released(store, "alice")
    assert not adopt_survey(store, survey_of(*FIRST))
    adopt_survey(store, survey_of(*FIRST, "alice"))
    assert devices(store) == ["bob"] * 10 + ["forgotten"] * 11


def test_importing_a_file_again_does_not_bring_a_forgotten_device_back(store):
    import_survey(store, survey_of(*FIRST), "scan")
    store.surveys.anonymise("alice")
    assert len(import_survey(store, survey_of(*FIRST), "scan")) == 0
    assert len(import_survey(store, survey_of(*FIRST, "alice", "carol"), "scan")) == 2
    assert len(import_survey(store, survey_of(*FIRST, "alice", "carol"), "scan")) == 0
    assert devices(store) == ["bob"] * 10 + ["carol"] + ["forgotten"] * 11


@pytest.mark.parametrize("adopt", [adopt_survey, adopt_as_released])
@pytest.mark.parametrize(("field", "change"), [("time", 3600), ("device", "2")])
def test_corrected_times_or_devices_are_refitted(store, adopt, field, change):
    survey = survey_of(*FIRST)
    adopt(store, survey)
    corrected = replace(survey, **{field: getattr(survey, field) + change})
    assert adopt_survey(store, corrected)
    assert [*getattr(from_frames(store.surveys.scans()), field)] == [*getattr(corrected, field)]
    assert not adopt_survey(store, corrected)


def test_a_file_that_an_earlier_version_adopted_is_unchanged(store):
    adopt_as_released(store, survey_of(*FIRST))
    store.surveys.remove(store.surveys.visits()[0].id)
    before = store.surveys.scans()
    for _ in range(2):
        assert not adopt_survey(store, survey_of(*FIRST))
    assert store.surveys.scans() == before


def test_a_failure_to_store_a_changed_file_keeps_the_earlier_scans(store, monkeypatch):
    adopt_survey(store, survey_of(*FIRST))
    before, write = (store.surveys.scans(), store.models.active()), store.kv.write
    with monkeypatch.context() as patch:
        patch.setattr(stored_surveys, "MAX_SCANS", 20)
        with pytest.raises(StoreError, match="at most 20"):
            adopt_survey(store, survey_of(*FIRST, "bob"))
    assert (store.surveys.scans(), store.models.active()) == before

    def disk_full(changes, **options):
        if any(value for (table, _), value in changes.items() if table == stored_surveys.SCANS):
            raise StoreError("the disk is full")
        return write(changes, **options)

    monkeypatch.setattr(store.kv, "write", disk_full)
    with pytest.raises(StoreError, match="disk is full"):
        adopt_survey(store, survey_of(*FIRST, "bob"))
    assert store.surveys.scans() == before[0]


@pytest.mark.parametrize("timed", [True, False])
def test_a_forgotten_devices_walks_stay_apart_and_in_order(store, timed):
    walk, step = np.divmod(np.arange(60), 20)
    survey = Scans.from_readings(
        [{"a": -40 - n} for n in range(60)],
        xy=np.column_stack([step, 30 * walk]),
        time=START + 86_400 * walk + step if timed else None,
        device=["alice"] * 60,
    )
    store.surveys.add(to_frames(survey))
    store.surveys.anonymise("alice")
    after = from_frames(store.surveys.scans())
    assert after.xy.tolist() == survey.xy.tolist()
    assert groups(after).tolist() == groups(survey).tolist()
    assert not (after.time > 3600).any()
