"""Bad plans, floors, priors and ids are refused alike, wherever they are given."""

import io
import struct
import zlib

import pytest
from PIL import Image
from typer.testing import CliRunner

import radiofix
from radiofix.commands import prior, site, user
from radiofix_estimator.core import Scans
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.site import Site, SiteFile
from tests.support.stored import PLANNED, PNG

BOW_TIE = {"coordinates": [[(0, 0), (4, 4), (4, 0), (0, 4), (0, 0)]]}


def run(app, *arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False).output


def png_of(side):
    """A PNG file whose header gives it this width and height."""
    header = b"IHDR" + struct.pack(">II", side, side) + PNG[24:29]
    return PNG[:12] + header + struct.pack(">I", zlib.crc32(header)) + PNG[33:]


def cut_short(kind):
    file = io.BytesIO()
    Image.effect_noise((200, 200), 50).save(file, kind)
    return file.getvalue()[: file.tell() // 2]


@pytest.mark.parametrize(
    ("floors", "image", "cause"),
    [
        (PLANNED.floors, png_of(40_000), "at most 50 million pixels"),
        (PLANNED.floors, png_of(10_000), "at most 50 million pixels"),
        *((PLANNED.floors, cut_short(kind), "is damaged") for kind in ("PNG", "JPEG", "WEBP")),
        ([{"name": "Ground"}], PNG, "are not the survey's"),
        ([{"name": "1", "zones": [{"name": "z", "geometry": BOW_TIE}]}], PNG, "crosses itself"),
    ],
    ids=["huge", "large", "png", "jpeg", "webp", "floors", "outline"],
)
def test_a_bad_site_is_refused_everywhere(served, model, survey, tmp_path, floors, image, cause):
    served.store.models.push(model)
    file, path = SiteFile(floors=floors, images={"ground": image}), tmp_path / "site.json"
    path.write_text(file.model_dump_json())
    with pytest.raises(RadiofixError, match=cause):
        run(site.app, "import", path, "--store", served.store.database.name)
    with pytest.raises(RadiofixError, match=cause):
        radiofix.locate(model, survey, site_file=path)
    answers = [served.api.put("site/file", content=path.read_bytes())]
    if not file.image_keys():
        answers.append(served.api.put("site", content=file.site.model_dump_json()))
    if not file.floors[0].zones:
        place = {"floor": file.floors[0].name, "scale": 0.1}
        answers.append(served.api.put("site/plan", content=image, params=place))
    assert all(cause in answer.json()["detail"] for answer in answers)
    assert served.store.site.get() == Site()


def test_floors_that_a_later_model_has_outdated_can_still_be_edited(served, model):
    served.store.site.put(Site(floors=[{"name": "Ground"}, {"name": "Upper"}]))
    served.store.models.push(model)
    served.api.put("site", json={"floors": [{"name": "Ground"}]}).raise_for_status()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("room,weight\nHall,2\n", "no room named 'Hall'; it has r, s"),
        ("floor,room,weight\n1,r,2\n", "no floor named '1'; it has none"),
        ("x,y,radius,weight\n1,2,3,2\n", "has no x and y"),
        ("device,room,weight\ndog,r,2\n", "leave out --device"),
        ("device,room,weight\ncart,r,2\n,s,3\n", "name a device in each"),
        ("r,2\ns,3\n", "first row names its columns"),
    ],
)
def test_a_prior_that_would_not_apply_is_refused(served, tmp_path, text, cause):
    survey = Scans.from_readings([{"a": -50}, {"a": -70}] * 2, room="rsrs")
    served.store.models.push(radiofix.fit(survey, "nearest"))
    (path := tmp_path / "prior.csv").write_text(text)
    with pytest.raises(RadiofixError, match=cause):
        run(prior.app, "set", path, "--device=cart", "--store", served.store.database.name)
    assert not served.store.priors.all()


def test_a_prior_that_could_not_be_checked_says_so(tmp_path):
    (path := tmp_path / "prior.csv").write_text("device,room,weight\ncart,Hall,2\n")
    assert "could not be checked" in run(prior.app, "set", path, "--data-dir", tmp_path)


@pytest.mark.parametrize("text", ["AA:BB:CC:00:11", "AA:BB:CC:O0:11:22", "2.00001E+10"])
def test_the_tags_step_refuses_a_mistyped_id(served, text):
    assert text in served.api.post("tags", json={"name": "keys", "id": text}).json()["detail"]
    assert not served.store.enrolment.names()
    served.api.post("tags", json={"name": "keys", "id": text, "exact": True}).raise_for_status()


def test_a_user_is_added_in_a_new_relative_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(user.app, "add", "ann", "--data-dir", "new/data")
    assert "ann" in run(user.app, "list", "--data-dir", tmp_path / "new/data")
