import io
import json

import pandas as pd
import pytest

import radiofix_estimator as rf
from radiofix_estimator.model import Model
from radiofix_estimator.surveys import Hints, read_replacements
from radiofix_schemas.errors import RadiofixError
from tests.support.changing import IDS, new_ids, renamed, sample_into, surveyed, walks
from tests.support.processes import run_radiofix

NAMES = new_ids(IDS[:12])
OLD, NEW = IDS[0], NAMES[IDS[0]]


def test_fit_with_recent_scans_says_what_it_changed_and_why(tmp_path, model):
    survey, recent, out = (tmp_path / name for name in ("survey.csv", "recent.csv", "m.model"))
    rf.to_dataframe(surveyed()[1]).to_csv(survey, index=False)
    scans = rf.to_dataframe(renamed(walks(), NAMES)).drop(columns=["x", "y", "floor", "room"])
    scans.to_csv(recent, index=False)
    said = run_radiofix("fit", survey, "--recent", recent, "-o", out).stdout
    assert f"Repaired: 12 replaced\n  {NEW} replaced: sounds as {OLD} did, in " in said
    assert "and 2 more replaced" in said
    assert Model.load(out).transmitters == tuple(NAMES.get(name, name) for name in IDS)
    assert rf.fit(survey, recent=scans).id == Model.load(out).id
    located = pd.read_csv(io.StringIO(run_radiofix("locate", out, recent).stdout))
    assert not located["outside"].any()

    scans.assign(device="mine").to_csv(recent, index=False)
    said = run_radiofix("fit", survey, "--recent", recent, "-o", out).stdout
    assert "Not repaired: 12 replaced" in said
    assert "leave the device out" in said
    assert Model.load(out).transmitters == model.transmitters


def test_a_replacement_is_declared_listed_undone_and_asked_for(store, store_url, model):
    def radiofix(*words, status=0):
        return run_radiofix(*words, "--store", store_url, status=status).output

    sample_into(store, walks())
    assert "Replaced 1." in radiofix("transmitter", "replace", OLD.replace(":", "-"), NEW.upper())
    assert store.relearning["scan"].recent.count() == 0
    assert "1 replaced" in radiofix("model", "list")
    assert f"{NEW} replaced: takes the place of {OLD}" in radiofix(
        "model", "show", store.models.active()
    )
    assert 'transmitter "nobody"' in radiofix("transmitter", "replace", "nobody", NEW, status=1)
    assert model.id in radiofix("model", "rollback")
    sample_into(store, renamed(walks(), {OLD: NEW}))
    assert "Repaired: 1 replaced" in radiofix("relearn")
    listed = [json.loads(line) for line in radiofix("model", "list", "--json").splitlines()]
    assert listed[-1]["summary"]["update"]["changes"][0]["former"] == OLD


def test_a_table_of_replacements_changes_a_model_file(tmp_path, model):
    table, file = tmp_path / "swaps.csv", tmp_path / "site.model"
    table.write_text("old,new\n" + "".join(f"{old},{new}\n" for old, new in NAMES.items()))
    model.save(file)
    run_radiofix("transmitter", "replace", table, "--model-file", file)
    assert Model.load(file).transmitters == tuple(NAMES.get(name, name) for name in IDS)
    assert "no file" in run_radiofix("transmitter", "replace", OLD, status=1).stderr


@pytest.mark.parametrize(
    "text",
    [
        "old,new\n{0},{1}\n",
        "Swapped in March\n\nRoom;New MAC;Old MAC\nHall;{1};{0}\n;;\n",
        "\ufeffFROM\tTO\r\n {0} \t{1}\r\n",
    ],
)
def test_a_table_is_read_as_people_save_it(tmp_path, text):
    (file := tmp_path / "swaps.csv").write_text(text.format(OLD.upper(), NEW.replace(":", "")))
    assert read_replacements(file, Hints()) == [(OLD, NEW)]


def test_a_table_that_is_unclear_or_incomplete_is_refused(tmp_path):
    (file := tmp_path / "swaps.csv").write_text(f"{OLD},{NEW}\n")
    with pytest.raises(RadiofixError, match="--no-header"):
        read_replacements(file, Hints())
    assert read_replacements(file, Hints(header=False)) == [(OLD, NEW)]
    file.write_text(f"old,new\n{OLD},{NEW}\n{IDS[1]},\n")
    with pytest.raises(RadiofixError, match="line 3: a replacement needs both"):
        read_replacements(file, Hints())
