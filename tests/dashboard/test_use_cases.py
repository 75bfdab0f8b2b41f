"""A use case gives the same outcome from the command as from the dashboard."""

from dataclasses import replace

import pytest

from radiofix_estimator.surveys import to_frames
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.site import Site, SiteFile
from radiofix_site.modelling.fitting import adopt_survey
from radiofix_store.tables.models import FILES
from tests.support.dashboard import finish
from tests.support.processes import run_radiofix
from tests.support.stored import PLANNED, PNG

BOW_TIE = {"coordinates": [[(0, 0), (4, 4), (4, 0), (0, 4), (0, 0)]]}


def command(served, *arguments, **options):
    return run_radiofix(*arguments, "--store", served.store.database.name, **options)


@pytest.mark.parametrize("entry", ["command", "dashboard", "up"])
@pytest.mark.parametrize("better", [True, False])
def test_a_fitted_model_goes_live_unless_it_may_be_worse(served, survey, entry, better):
    ground = survey.take(survey.floor == "1")
    before, after = (ground, survey) if better else (survey, ground)
    store, old = served.store, fit(before, "knn:k=4")
    store.models.push(old)
    if entry == "up":
        adopt_survey(store, after)
    else:
        store.surveys.add(to_frames(after))
        if entry == "command":
            assert ("is now active" if better else "stays") in command(
                served, "surveys", "refit", status=0 if better else 1
            ).stdout
        else:
            assert finish(served.api, served.api.post("models/refit"))["result"]["active"] is better
    _, new = store.models.all()
    assert (new.active, new.summary["survey"]["scans"]) == (better, len(after))
    assert new.summary["settings"]["k"] == 4


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (SiteFile(floors=[{"name": "Ground"}]), "(Ground) are not the survey's (1, 2)"),
        (SiteFile(floors=PLANNED.floors, images={"ground": PNG[:45]}), "image is damaged"),
        (
            SiteFile(floors=[{"name": "1", "rooms": [{"name": "lab", "geometry": BOW_TIE}]}]),
            "'lab' on floor 1 crosses itself",
        ),
    ],
)
def test_an_unsound_site_file_is_refused(served, model, tmp_path, file, cause):
    served.store.models.push(model)
    (tmp_path / "site.json").write_text(file.model_dump_json())
    assert cause in command(served, "site", "import", tmp_path / "site.json", status=1).stderr
    assert cause in served.api.put("site/file", content=file.model_dump_json()).json()["detail"]
    assert served.store.site.get() == Site()


@pytest.mark.parametrize(("row", "cause"), [(",Attic", "'Attic'"), ("2,Lab", "'Lab' on floor 2")])
def test_a_prior_of_an_unknown_room_is_refused(served, model, tmp_path, row, cause):
    served.store.models.push(model)
    (tmp_path / "prior.csv").write_text(f"floor,room,device,weight\n{row},cart,3\n")
    refused = command(served, "prior", "set", tmp_path / "prior.csv", status=1)
    assert f"no room named {cause}" in refused.stderr
    assert not served.store.priors.all()


def test_everything_passes_over_a_damaged_model_as_a_worker_does(served, model, tmp_path):
    store, damaged = (
        served.store,
        replace(model, summary=model.summary | {"dropped": {"other": "never heard"}}),
    )
    for each in (model, damaged):
        store.models.push(each)
    store.kv.write({(FILES, damaged.id): damaged.to_bytes()[:-99]})
    assert [floor["name"] for floor in served.api.get("survey/outline").json()] == ["1", "2"]
    assert [facts["id"] for facts in served.api.get("health").json()["models"]] == [model.id]
    command(served, "model", "pull", "-o", tmp_path / "pulled.model")
    assert (tmp_path / "pulled.model").read_bytes() == model.to_bytes()
    findings = {one["code"]: one["cause"] for one in served.api.get("health").json()["findings"]}
    assert f"model {damaged.id} cannot be used" in findings["model_unusable"]


def test_only_the_command_line_is_told_of_commands(served):
    assert "radiofix model list" in command(served, "model", "rollback", status=1).stderr
    assert served.api.post("models/rollback").json() == {
        "detail": "there is no earlier model to go back to"
    }
