"""Devices' free fields, through the commands."""

import pytest
from typer.testing import CliRunner

from radiofix.commands.device import app
from radiofix_estimator.surveys.devices import NAMES
from radiofix_schemas.device_fields import field_name
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.groups import Description
from radiofix_site.devices.forget import forget
from radiofix_site.devices.groups import describe
from radiofix_site.devices.renaming import rename_device
from radiofix_store import open_store
from radiofix_store.backup.file import write_backup
from radiofix_store.backup.restore import restore_backup

A, B, KEY = "c2:00:00:00:00:01", "c2:00:00:00:00:02", "5f3c" * 8
TABLE = f"Name;MAC;Serial No;Owner;Battery\npump;{A};00123;=cmd();CR2032\nbed;{B};;Ward 3;\n"


class Site:
    def __init__(self, folder):
        self.folder, self.url = folder, f"sqlite:///{folder}/store.db"

    def run(self, *words):
        return CliRunner().invoke(app, [*words, "--store", self.url], catch_exceptions=False).output

    def load(self, text, *options):
        (self.folder / "devices.csv").write_text(text)
        return self.run("import", str(self.folder / "devices.csv"), *options)

    def fields(self):
        with open_store(self.url) as store:
            return store.device_facts.fields()


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def test_they_are_imported_listed_safely_and_changed_only_where_that_is_asked(site):
    assert "Kept as fields: serial no, owner" in site.load(TABLE)
    listed = site.run("list")
    assert listed.splitlines() == [
        "name,id,kind,groups,owner,serial no",
        f"bed,{B},person,,Ward 3,",
        f"pump,{A},person,,'=cmd(),00123",
    ]
    assert "as they were: 2" in site.load(listed)
    site.load(f"name,mac,kind\npump,{A},asset\n")
    site.run("add", "pump", "badge-7", "--group", "icu")
    site.run("set", "bed", "--group", "beds")
    site.run("remove", "bed")
    site.run("add", "bed", B)
    assert site.fields() == {
        "pump": {"serial no": "00123", "owner": "=cmd()"},
        "bed": {"owner": "Ward 3"},
    }
    assert "fields changed" in site.load(f"name,mac,OWNER\npump,{A},Ann\nbed,{B},\n")
    changed = site.run("set", "pump", "--field", "Serial no=", "--field", "note=a=b")
    assert changed == "pump: asset, icu; owner=Ann; note=a=b.\n"
    assert site.fields() == {"pump": {"owner": "Ann", "note": "a=b"}}


def test_they_follow_a_name_and_a_backup_and_are_forgotten(site, tmp_path):
    site.load(TABLE)
    with open_store(site.url) as store, open_store(site.url, "other") as other:
        rename_device(store, "pump", "drip", Description(fields={"owner": "Ann"}))
        describe(store, {"pump": Description("asset")})
        kept = {"drip": {"serial no": "00123", "owner": "Ann"}, "bed": {"owner": "Ward 3"}}
        assert store.device_facts.fields() == kept
        assert other.device_facts.fields() == {}
        write_backup(store, backup := tmp_path / "site.backup")
        with open_store(f"sqlite:///{tmp_path}/new.db") as new:
            restore_backup(new, backup)
            assert new.device_facts.fields() == kept
        store.enrolment.remove("drip")
        forget(store, "drip")
        assert store.device_facts.fields() == {"bed": {"owner": "Ward 3"}}
    assert not any(b"00123" in path.read_bytes() for path in tmp_path.glob("store*"))


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        *((name, "s3cret") for name in ("Phone IRK", "bleIrk", "IRKs", "api_key", "WiFi password")),
        ("Identity Resolving Key", "s3cret"),
        ("notes", KEY),
        ("notes", f"was irk:{KEY[:20]}"),
        ("notes", bytes.fromhex(KEY).hex(":")),
        ("notes", "XzxfPF88XzxfPF88XzxfPA=="),
        ("notes", "x" * 201),
        ("serial", "1.23457E+11"),
    ],
)
def test_a_column_that_cannot_be_kept_costs_nothing_else(site, heading, value):
    said = site.load(f"name,mac,{heading},Kirk's shirt\npump,{A},{value},red\nbed,{B},fine,\n")
    assert f"Not kept, as {heading.lower()}" in said or "has rounded serial" in said
    assert site.fields() == {"pump": {"kirk's shirt": "red"}}
    if heading != "serial":
        with pytest.raises(RadiofixError) as refusal:
            site.run("set", "pump", "--field", f"{heading}={value}")
        assert value not in said + str(refusal.value)


def test_an_irk_column_that_is_passed_over_is_not_kept(site):
    site.load(f"name,beacon,irk\npump,{A},{KEY}\n", "--column", "id=beacon")
    site.load(f"bed,{B},s3cret\n", "--no-header", "--column", "name=1", "--column", "id=2")
    site.load(f"name,mac,patient\npump,{A},Ann\n", "--ignore", "patient")
    assert site.fields() == {}


def test_a_device_has_at_most_20_and_gets_the_values_of_all_its_rows(site):
    headings = ",".join(f"f{n}" for n in range(22))
    said = site.load(f"name,mac,{headings}\npump,{A}{',x' * 22}\npump,{B},y{',x' * 21}\n")
    assert "f20 comes after the 20 fields" in said
    assert site.fields()["pump"] == {f"f{n}": "x" for n in range(20)} | {"f0": "x; y"}
    with pytest.raises(RadiofixError, match="would have 21 fields"):
        site.load("name,mac,more\nnew,badge-1,x\npump,badge-2,x\n")
    assert "badge" not in site.run("list")


def test_no_field_would_be_imported_as_an_address():
    for name in (name for role in ("mac", "irk", "uuid", "major", "minor") for name in NAMES[role]):
        with pytest.raises(RadiofixError):
            field_name(name.title())
