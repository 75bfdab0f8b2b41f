import hashlib
import io
import json
import pickle
import sys
import zipfile
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from radiofix_estimator.core.places import Places
from radiofix_estimator.core.posterior import Posterior
from radiofix_estimator.methods import parse_method
from radiofix_estimator.methods.base import Method
from radiofix_estimator.model import Model, ModelError, archive
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.errors import RadiofixError


def rewritten(model, change):
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(model.to_bytes())) as old,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        document = json.loads(old.read("model.json")) | change
        for name in old.namelist():
            new.writestr(name, json.dumps(document) if name == "model.json" else old.read(name))
    return packed.getvalue()


def test_a_model_is_named_by_its_files_hash(model, survey, tmp_path):
    model.save(tmp_path / "site.model")
    (file,) = tmp_path.iterdir()
    assert hashlib.sha256(file.read_bytes()).hexdigest().startswith(model.id)
    opened = Model.load(file)
    assert (opened.id, opened.summary, opened.rooms) == (model.id, model.summary, model.rooms)
    assert fit(survey.select(reversed(survey.transmitters))).id == model.id


@pytest.mark.parametrize("data", [b"", b"x,y\n1,2\n", pickle.dumps({"v": 1})])
def test_another_kind_of_file_is_refused(data):
    with pytest.raises(ModelError, match="not a radiofix model"):
        Model.from_bytes(data)


def test_damage_is_refused_or_changes_no_answer(model, scans):
    data, random, few = model.to_bytes(), np.random.default_rng(0), scans.take(slice(5))
    refused = 0
    for at in [*random.integers(len(data), size=60), *range(len(data) - 200, len(data), 3)]:
        with pytest.raises(ModelError):
            Model.from_bytes(data[:at])
        try:
            opened = Model.from_bytes(data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :])
        except ModelError:
            refused += 1
        else:
            np.testing.assert_array_equal(opened.locate(few).radius95, model.locate(few).radius95)
    assert refused > 60


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"v": 7}, "format 7, from a newer radiofix"),
        ({"method": "this:Class"}, "method .this:Class., from a newer radiofix"),
        ({"kind": "other"}, "damaged"),
        ({"transmitters": ["too few"]}, "damaged"),
        ({"estimator": None}, "damaged"),
    ],
)
def test_a_document_that_does_not_fit_is_refused(model, change, cause):
    assert Model.from_bytes(rewritten(model, {})).transmitters == model.transmitters
    with pytest.raises(ModelError, match=cause):
        Model.from_bytes(rewritten(model, change))


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(archive.MAX_BYTES + 1)
    with pytest.raises(ModelError, match="limit of 512 MB"):
        Model.load(tmp_path / "big")


def test_a_file_that_unpacks_too_far_is_refused_unread():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("model.json", "{}")
        bomb.getinfo("model.json").file_size = archive.MAX_BYTES + 1
    with pytest.raises(ModelError, match="unpacks to more"):
        Model.from_bytes(packed.getvalue())


@dataclass
class Guess(Method):
    place: Places

    @classmethod
    def fit(cls, survey, settings, seed):
        return cls(Places.of(survey)[[settings["row"]]])

    def weigh(self, scans, offline, priors):
        return Posterior.of(self.place, np.zeros((len(scans), 1)))


def test_a_users_own_method_runs_but_is_not_saved(survey, scans, monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(Guess=Guess))
    model = fit(survey, "mine:Guess:row=3")
    assert (model.locate(scans).posterior.best.xy == survey.xy[3]).all()
    with pytest.raises(ModelError, match="never imports"):
        model.to_bytes()


def test_a_method_is_named_with_its_settings():
    assert parse_method("KNN: k=6, b=0.5,c=yes") == ("knn", {"k": 6, "b": 0.5, "c": "yes"})


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        ("best", "Use one of auto"),
        ("knn:6", "as in knn:k=6"),
        ("knn:k=", "name=value"),
        ("absent:Class", "cannot import"),
        ("pathlib:Path", "not a subclass"),
        ("auto:cell=0", "cell"),
    ],
)
def test_a_bad_method_is_refused(survey, method, cause):
    with pytest.raises(RadiofixError, match=cause):
        fit(survey, method)
