"""A command that cannot do what it is asked says so, and changes nothing."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import typer
from typer.core import TyperOption
from typer.testing import CliRunner

from radiofix.main import application
from radiofix.simulation import office
from radiofix_broker.commands.running import describe
from radiofix_dashboard.users import Users
from radiofix_estimator.model import Model
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.rules import Hours, Rule
from radiofix_schemas.webhooks import Endpoint
from radiofix_site.alerts.rules import save_rules
from radiofix_site.alerts.webhooks import set_webhook
from radiofix_site.tokens import Tokens
from radiofix_store import open_store
from tests.support.servers import Redis
from tests.support.stored import NOON, move

NO_BROKER = "--broker", "mqtt://127.0.0.1:9"
RELEASED = sorted((Path(__file__).parents[1] / "formats" / "released").iterdir())


def invoke(*words):
    words = [str(word) for word in words]
    return CliRunner().invoke(application(words), words, catch_exceptions=False)


def refusal(*words):
    with pytest.raises(RadiofixError) as refused:
        invoke(*words)
    return describe(refused.value)


def said(*words):
    result = invoke(*words)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture
def north(tmp_path):
    """One of two sites, with one of each thing that has a name."""
    url = f"sqlite:///{tmp_path}/store.db"
    with open_store(url, "south") as south:
        move(south, "cart", NOON)
    with open_store(url, "north") as store:
        move(store, "pump-1", NOON)
        Users(store).put("annabel", "viewer", "a long password")
        Tokens(store).issue("gateway", "sightings")
        set_webhook(store, Endpoint(name="pager", url="http://127.0.0.1:9/"))
        yield store


@pytest.fixture
def at(north):
    return "--store", north.database.name, "--site"


def commands(command, path=()):
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, (*path, name))
    if not hasattr(command, "commands"):
        yield path, command


def test_no_option_of_any_command_takes_the_last_of_two_values():
    tried = 0
    for path, command in commands(typer.main.get_command(application([]))):
        for option in command.params:
            if not isinstance(option, TyperOption) or option.multiple:
                continue
            name, values = option.opts[0], option.nargs
            words = [name, *["1"] * values, option.opts[-1], *["2"] * values]
            if option.is_flag:
                words = option.secondary_opts and [name, *option.secondary_opts]
            if words:
                tried += 1
                with pytest.raises(RadiofixError, match="given twice"):
                    command.make_context(" ".join(path), words)
    assert tried > 200


def test_the_same_value_twice_is_taken(at):
    assert "annabel" in said("user", "list", *at, "north", "--site=north")
    assert "give --site once" in refusal("user", "list", *at, "north", "--site=south")


@pytest.mark.parametrize(
    "words",
    [
        "site export",
        "device add keys aa:bb:cc:dd:ee:ff",
        "device list",
        "settings history-days 3",
        "user add bob",
        "token add phone",
        "webhook add chat http://127.0.0.1:9/",
        "model list",
        "rule list",
        "history",
        "usage",
        "backup never-written",
        f"forget pump-1 {' '.join(NO_BROKER)}",
    ],
)
def test_a_mistyped_site_names_those_that_exist_and_is_not_made(at, tmp_path, words):
    text = refusal(*words.split(), *at, "nroth")
    assert 'no such site "nroth"; did you mean "north"? This store has north, south' in text
    with closing(sqlite3.connect(tmp_path / "store.db")) as sql:
        assert {*sql.execute("SELECT site FROM shelf")} == {("north",), ("south",)}


def test_any_command_begins_a_first_site_but_only_some_a_second(redis, tmp_path):
    where = "--store", redis.url, "--site"
    said("site", "export", *where, "only looked at")
    said("settings", "history-days", 3, *where, "h:q}")
    assert 'there is only "h:q}"' in refusal("settings", "--store", redis.url)
    (file := tmp_path / "site.json").write_text(json.dumps({"floors": [{"name": "1"}]}))
    assert "more than case" in refusal("site", "import", file, *where, "H:Q}")
    assert "annexe is new. This store also has h:q}" in said(
        "site", "import", file, *where, "annexe"
    )
    said("settings", "history-days", 3, *where, "annexe")


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        (f"forget Pump-1 {' '.join(NO_BROKER)}", "pump-1"),
        ("settings away-seconds 60 --for Pump-1", "pump-1"),
        ("settings away-seconds default --for pump1", "pump-1"),
        ("settings timezone UTC", "time-zone"),
        ("user remove anabel", "annabel"),
        ("token revoke Gateway", "gateway"),
        *((f"webhook {verb} pagr", "pager") for verb in ("remove", "rotate", "test", "enable")),
    ],
)
def test_an_unknown_name_is_refused_with_its_near_match(north, at, words, meant):
    before = north.revisions()
    assert f'did you mean "{meant}"?' in refusal(*words.split(), *at, "north")
    assert north.revisions() == before


def test_forgetting_can_be_run_again_until_the_broker_is_cleared(north, at, embedded):
    assert "were not cleared" in refusal("forget", "pump-1", *NO_BROKER, *at, "north")
    assert north.health.forgotten() == ["pump-1"]
    again = "forget", "pump-1", "--broker", embedded.url, *at, "north"
    assert "Cleared its retained messages" in said(*again)
    assert 'no such device "pump-1"' in refusal(*again)


def test_a_restore_says_what_it_left_out_and_what_waits(at, tmp_path):
    said("backup", file := tmp_path / "north.backup", *at, "north")
    said("user", "remove", "annabel", *at, "north")
    assert "still revoked: user annabel." in said("restore", file, "--replace", *at, "north")
    assert "wait to be turned on: pager." in said("restore", file, *at, "trial")
    assert "another site's backup" in said("webhook", "list", *at, "trial")
    assert said("webhook", "enable", "pager", *at, "trial") == "Turned pager on.\n"
    assert "0 waiting" in said("webhook", "list", *at, "trial")


def test_a_change_of_database_says_that_history_has_moved(north, at, tmp_path):
    assert "has moved" in said("settings", "history", f"sqlite:///{tmp_path}/h.db", *at, "north")
    assert north.history.archive().size() > 0


def test_the_time_zone_stays_while_a_rule_has_hours(north, at):
    night = Rule(name="night", when="inside", zone="Store", hours=Hours(start="22:00", end="06:00"))
    save_rules(north, [night], time_zone="Asia/Tokyo")
    assert "the rule 'night'" in refusal("settings", "time-zone", "default", *at, "north")
    assert north.site_settings.get().time_zone == "Asia/Tokyo"
    save_rules(north, [], remove=["night"])
    said("settings", "time-zone", "default", *at, "north")


def test_pull_takes_a_sites_only_model(north, at, tmp_path):
    survey = office().survey(np.random.default_rng(0), spacing=8.0, repeats=1)
    north.models.push(model := fit(survey, "knn:k=1", kind="heard"))
    pull = "model", "pull", "-o", tmp_path / "pulled", *at, "north"
    assert "of the kind scan" in refusal(*pull, "--kind", "scan")
    said(*pull)
    assert Model.load(tmp_path / "pulled").id == model.id
    north.models.push(fit(survey, "knn:k=2", kind="heard"))
    assert model.id in said("model", "rollback", *at, "north")


def test_a_login_that_may_not_list_sites_can_still_use_one():
    user = "--user", "app", "on", ">hunter2", "~radiofix:*", "+@all", "-scan"
    with Redis(*user) as server:
        where = "--store", server.url.replace("://", "://app:hunter2@"), "--site"
        for site in ("north", "south"):
            assert said("settings", "history-days", 3, *where, site) == "3\n"


@pytest.mark.parametrize("release", RELEASED, ids=lambda path: path.name)
def test_the_sites_of_a_released_store_are_found(release, tmp_path):
    shutil.copy(release / "store.db", tmp_path)
    assert 'did you mean "default"?' in refusal(
        "settings", "--data-dir", tmp_path, "--site", "defalt"
    )
    assert "history-days" in said("settings", "--data-dir", tmp_path)


def test_a_logins_site_and_name_are_told_apart_from_slips(tmp_path):
    add, here = ("login", "add", "-o", tmp_path), ("--data-dir", tmp_path, "--site")
    said(*add, "cart-7", *here, "north")
    assert 'mean "north"?' in refusal("login", "revoke", "cart-7", *here, "nroth")
    assert 'mean "cart-7"?' in refusal("login", "revoke", "Cart-7", *here, "north")
    assert "nroth is new here; the others are north" in said(*add, "van", *here, "nroth")
