"""Ids as people type them, and lists of devices as they save them."""

import openpyxl
import pytest
from typer.testing import CliRunner

from radiofix.commands.device import app
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.identities import device_id
from radiofix_store import open_store

MAC, OTHER = "02:00:00:bb:00:01", "02:00:00:bb:00:02"
UUID = "00112233-4455-6677-8899-aabbccddeeff"
BEACON, KEY = f"ibeacon:{UUID}-3-41", "5f3c" * 8


@pytest.fixture
def device(tmp_path):
    """Runs `radiofix device`, and gives what it said and what is then enrolled."""

    def run(*arguments):
        words = [*map(str, arguments), "--data-dir", str(tmp_path)]
        said = CliRunner().invoke(app, words, catch_exceptions=False).output
        with open_store(f"sqlite:///{tmp_path}/store.db") as store:
            return said, store.enrolment.names()

    return run


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("AA:BB:CC:00:11", "six pairs"),
        ("AA:BB:CC:00:11:", "six pairs"),
        ("AA-BB-CC-00-11-22-33", "six pairs"),
        ("AA:BB:CC:O0:11:22", "six pairs"),
        ("AA:BB:CC:00;11:22", "six pairs"),
        ("AA:BB:CC:0011:22", "six pairs"),
        ("AABBCCO01122", "six pairs"),
        ("aabb.cc00.112", "six pairs"),
        ("known:aabbcc00112", "six pairs"),
        ("20000110001", "six pairs"),
        ("2.00001E+10", "spreadsheet"),
        ("2,00001E+10", "spreadsheet"),
        (f"{MAC}, {OTHER}", "each address by itself"),
        (UUID, "UUID-MAJOR-MINOR"),
        (f"{UUID}-3-41", "UUID-MAJOR-MINOR"),
        (f"ibeacon:{UUID}", "UUID-MAJOR-MINOR"),
        (f"ibeacon:{UUID}-3-70000", "up to 65535"),
        ("eddystone:0011-22", "NAMESPACE-INSTANCE"),
        (f"irk:{KEY[1:]}", "32 hex digits"),
        ("XzxfPF88XzxfPF88XzxfPA==", "32 hex digits"),
        ("hello there", "one-word alias"),
        ("keys?", "one-word alias"),
        ("https://tags.example/7", "one-word alias"),
        ("::", "six pairs|one-word alias"),
    ],
)
def test_a_mistyped_id_is_refused(device, tmp_path, text, cause):
    with pytest.raises(RadiofixError, match=cause) as refusal:
        device("add", "keys", MAC, text)
    assert KEY[1:] not in str(refusal.value)
    (tmp_path / "tags.csv").write_text(f'name,id\nkeys,{MAC}\ncart,"{text}"\n')
    with pytest.raises(RadiofixError, match=f"line 3: .*{cause}"):
        device("import", tmp_path / "tags.csv")
    assert device("list")[1] == {}


@pytest.mark.parametrize(
    "text",
    [
        *(f"{MAC}:", "02 00 00 BB 00 01", BEACON, KEY, "1234"),
        *("badge-12", "tag:7", "phone-of-a-guest", "schlüssel", "known:020000bb0002"),
        *("apple:1005:9-26", "apple:iphone13-3", "md:0499:26", "node:living_room", "name:mi-band"),
    ],
)
def test_an_id_or_alias_is_enrolled(device, text):
    assert device("add", "keys", text)[1] == {device_id(text): "keys"}


def test_an_odd_id_can_be_insisted_on_and_a_swap_is_noticed(device):
    with pytest.raises(RadiofixError, match="swap them"):
        device("add", MAC, "keys")
    assert device("add", "keys", UUID, "--exact")[1] == {UUID: "keys"}


@pytest.mark.parametrize(
    ("text", "options", "ids", "said"),
    [
        (f"name,id,Owner,Dept\nkeys,{MAC},Ann,3\n", [], [MAC], "Kept as fields: owner, dept"),
        (f"ID,Name,MAC\n1,keys,{MAC}\n", [], [MAC], "Columns ignored: ID"),
        (f"name,id,note\nkeys,{MAC}\n", [], [MAC], "1 id"),
        (f"name,id,mac\nkeys,fob,{MAC}\n", [], ["fob", MAC], "2 ids"),
        (f"Tag,MAC,UUID,Major,Minor\nkeys,{MAC},{UUID},3,41\n", [], [MAC, BEACON], "Tag as name"),
        (f"name,mac,IRK\nkeys,n/a,{KEY}\n", [], [device_id(KEY)], "1 id"),
        (f"name,id\nkeys,{MAC}\nTotal,1\n", [], [MAC], "Left out as totals: line 3"),
        (f"name,id\nkeys,{MAC}\nkeys,{OTHER}\n", [], [MAC, OTHER], "2 ids"),
        (f"keys,{MAC}\n", ["--no-header", "--column=name=1", "--column=id=2"], [MAC], "1 as name"),
        (f"Was,Wo\nkeys,{MAC}\n", ["--column=name=Was", "--column=id=Wo"], [MAC], "Wo as id"),
    ],
)
def test_every_column_of_a_list_is_used_or_named(device, tmp_path, text, options, ids, said):
    path = tmp_path / "tags.csv"
    path.write_text(text)
    if options:
        with pytest.raises(RadiofixError, match=r"--column name=NAME .* --no-header"):
            device("import", path)
    output, enrolled = device("import", path, *options)
    assert enrolled == dict.fromkeys(ids, "keys")
    assert said in output


def test_a_sheet_of_devices_can_be_chosen(device, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "tags.xlsx"
    for title, address in (("Old", OTHER), ("New", MAC)):
        sheet = book.create_sheet(title)
        sheet.append(["name", "id"])
        sheet.append(["car\xa0keys", address])
    book.save(path)
    with pytest.raises(RadiofixError, match="--sheet"):
        device("import", path)
    assert device("import", path, "--sheet", "new")[1] == {MAC: "car keys"}


@pytest.mark.parametrize(
    "text",
    [
        f"name,id,kind,groups\npump,{MAC},asset,icu;pumps\nann,,person,nurses\n",
        f'Tags\n\nName;MAC;Kind;Group\npump;{MAC};Asset;"Pumps, ICU"\nann;n/a;;Nurses\n',
        f"name,id,kind,group\npump,{MAC},,pumps\npump,{MAC},thing,icu\nann,,,nurses\n",
    ],
)
def test_kinds_and_groups_are_imported_and_listed(device, tmp_path, text):
    (tmp_path / "tags.csv").write_text(text)
    assert "only for devices that scan: ann" in device("import", tmp_path / "tags.csv")[0]
    listed = f"name,id,kind,groups\nann,,person,nurses\npump,{MAC},asset,icu;pumps\n"
    assert device("list")[0] == listed


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (f"pump,{MAC},pump,", "line 2: a kind is person or asset"),
        (f"pump,{MAC},asset,\npump,{OTHER},person,", "line 3: pump is both"),
        (f"pump,{MAC},,Asset", "line 2: asset is a kind"),
        (f"keys,{MAC},,\npump,,,", "line 3: a device needs both"),
    ],
)
def test_a_wrong_kind_or_group_enrols_nothing(device, tmp_path, rows, cause):
    (tmp_path / "tags.csv").write_text(f"name,id,kind,groups\n{rows}\n")
    with pytest.raises(RadiofixError, match=cause):
        device("import", tmp_path / "tags.csv")
    assert device("list")[0] == "name,id\n"


def test_a_kind_and_groups_stay_until_they_are_given_again(device):
    device("add", "pump", MAC, "--kind", "asset", "--group", "Pumps", "--group", "icu")
    device("add", "pump", OTHER)
    assert device("list")[0].count(",asset,icu;pumps") == 2
    assert "pump: asset, spare." in device("set", "pump", "--group", "spare")[0]
    assert "pump: asset." in device("set", "pump", "--no-groups")[0]
    device("remove", "pump")
    assert "pump" not in device("list")[0]
