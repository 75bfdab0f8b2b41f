"""What a release stored opens whole: each specimen reads as it did in the commit that wrote it."""

import json
import shutil
from pathlib import Path

import numpy as np
import psycopg
import pytest

import radiofix
from radiofix_dashboard.users import Users
from radiofix_estimator.core.fixes import Fix
from radiofix_estimator.methods import METHODS
from radiofix_schemas.site import read_site_file
from radiofix_site.tokens import Tokens
from radiofix_store import open_store
from radiofix_store.backup.restore import restore_backup
from tests.formats import busy_site, specimens
from tests.support.fixtures import Stack

RELEASED = sorted(Path(__file__).with_name("released").iterdir())
MODELS = sorted(path for release in RELEASED for path in release.glob("models/*.model"))
PLACE = slice(2, 4)  # the floor and room of a fix
each_release = pytest.mark.parametrize("release", RELEASED, ids=lambda path: path.name)
each_with_a_busy_site = pytest.mark.parametrize(
    "release", [one for one in RELEASED if (one / "busy.backup").exists()], ids=lambda p: p.name
)


def expected(release):
    return json.loads((release / "expected.json").read_text())


def close_to(value, tolerance=0.011):
    """Nested JSON, allowing for the last digit that is published."""
    if isinstance(value, list):
        return [close_to(each, tolerance) for each in value]
    if isinstance(value, dict):
        return {key: close_to(each, tolerance) for key, each in value.items()}
    return pytest.approx(value, abs=tolerance) if isinstance(value, float) else value


def assert_same_track(found, then, alone, tolerance=0.011):
    """All is as it was, but for the room: that of a position may then have contradicted it.

    With no position, the room filter may be two scans sooner or later.
    """
    assert len(found) == len(then)
    for row, (new, old) in enumerate(zip(found, then, strict=True)):
        same = PLACE.start if new[0] is None else PLACE.start + 1  # else the room decides the floor
        assert new[:same] + new[PLACE.stop :] == close_to(old[:same] + old[PLACE.stop :], tolerance)
        near = slice(max(row - 2, 0), row + 3)
        assert (
            new[0] is not None or new[PLACE] in [each[PLACE] for each in then[near]] + alone[near]
        )


def assert_nearly_same(found, then):
    """A converted `auto` compares fingerprints in a slightly different way, and as well."""
    for mode, rows in then.items():
        new, old = (
            np.array([[r[0], r[1], r[4]] for r in each], float) for each in (found[mode], rows)
        )
        assert (np.isnan(new) == np.isnan(old)).all()
        moved, widened = (
            np.nan_to_num(np.hypot(*(new - old).T[:2])),
            np.nan_to_num(new / old - 1)[:, 2],
        )
        assert moved.mean() < 0.1
        assert moved.max() < 1
        assert np.median(np.abs(widened)) < 0.03
        assert [row[-1] for row in found[mode]] == [row[-1] for row in rows]
        rooms = [row[PLACE] for row in then["single"]]
        strays = [
            row
            for row, fix in enumerate(found[mode])
            if fix[PLACE]
            not in [each[PLACE] for each in rows[max(row - 2, 0) : row + 3]] + [rooms[row]]
        ]
        assert len(strays) <= 1


def assert_same_contents(store, then):
    """Devices' points of the same time come in any order."""
    found, then = (
        each | {"points": sorted(each["points"], key=lambda point: (point[1], point[0]))}
        for each in (specimens.contents(store), then)
    )
    assert found == then


@pytest.fixture(params=["sqlite", "redis"])
def stored(request, release, tmp_path):
    """The URL of a copy of each stored specimen, and what is expected of it."""
    if request.param == "sqlite":
        for file in release.glob("*.db"):
            shutil.copy(file, tmp_path)
        url = f"sqlite:///{tmp_path / 'store.db'}"
    else:
        redis = request.getfixturevalue("redis")
        specimens.load_redis(redis.client(), (release / "redis.msgpack").read_bytes())
        url = redis.url
    return url, expected(release)[request.param]


def test_every_method_has_a_specimen():
    assert {path.stem for path in MODELS} >= set(METHODS)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parents[1].name}-{path.stem}")
def test_a_model_keeps_its_id_summary_and_answers(path):
    release, model = path.parents[1], radiofix.Model.load(path)
    then = expected(release)["models"][path.stem]
    assert (model.id, model.to_bytes()) == (then["id"], path.read_bytes())
    assert json.loads(json.dumps(model.summary)) == then["summary"]
    found, single = specimens.answers(model, release), then["answers"]["single"]
    if model.method == "auto" and release.name == "1bd8ec1":
        assert_nearly_same(found, then["answers"])
        return
    assert found["single"] == close_to(single)
    for mode in ("track", "smooth"):
        assert_same_track(found[mode], then["answers"][mode], [row[PLACE] for row in single])


@each_release
@pytest.mark.parametrize("tracker", specimens.TRACKERS)
def test_a_track_carries_on(release, tracker):
    track = (release / f"tracks/{tracker.partition(':')[0]}.track").read_bytes()
    fixes, _ = specimens.continued(release, tracker, track)
    then = expected(release)["tracks"][tracker]
    alone = [fix[Fix._fields.index("scan")][PLACE] for fix in then]
    numbers = slice(Fix._fields.index("heading"))  # the converted model moves them a little
    assert_same_track([f[numbers] for f in fixes], [f[numbers] for f in then], alone, tolerance=1.0)
    assert fixes[0][: PLACE.start + 1] == close_to(then[0][: PLACE.start + 1], 0.05)


@each_release
def test_a_site_file_loses_nothing(release):
    site = read_site_file(release / "site.json")
    assert site.model_dump(mode="json") == expected(release)["sqlite"]["contents"]["site"]


@each_release
def test_a_store_opens_whole(stored):
    url, then = stored
    with open_store(url) as store:
        assert_same_contents(store, then["contents"])
        user = Users(store).verify("admin", specimens.PASSWORD)
        assert (user.role, user.groups) == ("editor", ())


@each_release
def test_a_worker_carries_on_from_a_store(stored, mosquitto):
    url, then = stored
    assert specimens.next_answers(Stack(mosquitto.url, url)) == close_to(then["next"])


@each_release
@pytest.mark.parametrize("target", ["sqlite", "redis"])
def test_a_backup_restores_whole(release, target, tmp_path, request):
    sqlite = f"sqlite:///{tmp_path / 'store.db'}"
    with open_store(
        sqlite if target == "sqlite" else request.getfixturevalue("redis").url
    ) as store:
        restore_backup(store, release / "site.backup")
        assert_same_contents(store, expected(release)["sqlite"]["contents"])


@each_with_a_busy_site
def test_rules_webhooks_tokens_and_usage_open_whole_and_carry_on(stored):
    url, then = stored
    with open_store(url, busy_site.NAME) as store:
        # Of two stays that end together, the release's Redis had either first.
        then["busy"]["stays"].sort(key=lambda stay: (stay[4], stay[0], stay[2]))
        assert busy_site.contents(store) == then["busy"]
        assert busy_site.unfinished(store) == then["unfinished"]
        assert Tokens(store).holder("sightings", then["token"]) == "gateway"
        assert busy_site.carry_on(store, url) == then["posted"]


@each_with_a_busy_site
def test_their_backup_restores_whole(release, tmp_path):
    with open_store(f"sqlite:///{tmp_path / 'store.db'}", busy_site.NAME) as store:
        restore_backup(store, release / "busy.backup")
        assert busy_site.contents(store) == expected(release)["sqlite"]["busy"]


@each_with_a_busy_site
def test_history_in_postgresql_opens_whole(release, postgres, tmp_path):
    database = postgres.new_database()
    with psycopg.connect(database) as connection:
        connection.execute((release / "history.sql").read_text())
    url = f"sqlite:///{shutil.copy(release / 'store.db', tmp_path)}"
    with open_store(url, busy_site.NAME) as store:
        store.site_settings.change({"history": database})
        assert busy_site.history(store).items() <= expected(release)["sqlite"]["busy"].items()
