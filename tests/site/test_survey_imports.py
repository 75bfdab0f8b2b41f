"""Any import can be removed whole, at any time."""

import pytest
from typer.testing import CliRunner

from radiofix.commands.surveys import app
from radiofix_estimator.surveys import read_survey, to_frames
from radiofix_schemas.errors import RadiofixError
from radiofix_site.modelling.imports import list_imports
from radiofix_site.plans.renaming import rename_floor
from radiofix_store import open_store
from radiofix_store.backup.file import write_backup
from radiofix_store.backup.restore import restore_backup

HEADER, MAY, JUNE = "x,y,floor,ap\n", "1,1,1,-50\n5,1,1,-60\n9,1,2,-70\n", "1,5,1,-55\n"


@pytest.fixture
def store(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as opened:
        yield opened


@pytest.fixture
def surveys(store, tmp_path):
    """Runs `radiofix surveys`, with may.csv imported and then june.csv, which repeats it."""

    def run(*arguments):
        words = [*map(str, arguments), "--data-dir", str(tmp_path)]
        return CliRunner().invoke(app, words, catch_exceptions=False).output

    for name, rows in {"may.csv": MAY, "june.csv": MAY + JUNE}.items():
        (tmp_path / name).write_text(HEADER + rows)
        run("import", tmp_path / name)
    return run


def listed(store):
    return [(one.name, one.scans, one.floors) for one in list_imports(store)]


def test_an_import_is_what_it_added_and_goes_whole(store, surveys, tmp_path):
    assert "Stored 0 scans; 3 were there" in surveys("import", tmp_path / "may.csv")
    assert listed(store) == [("may.csv", 3, ["1", "2"]), ("june.csv", 1, ["1"])]
    surveys("remove", next(visit.id for visit in store.surveys.visits() if visit.first.x == 9))
    may = next(line.split() for line in surveys("imports").splitlines() if "may.csv" in line)
    assert "Removed 2 scans" in surveys("remove", "--import", may[0])
    assert [frame.y for _, frame in store.surveys.scans()] == [5]
    assert "Removed 1 scan" in surveys("remove", "--import", "june.csv")
    assert (store.surveys.count(), listed(store)) == (0, [])
    assert "csv" not in str(store.settings.all())


def test_an_import_outlasts_the_renaming_of_its_floor(store, surveys):
    rename_floor(store, "1", "Ground")
    assert listed(store) == [("may.csv", 3, ["2", "Ground"]), ("june.csv", 1, ["Ground"])]
    surveys("remove", "--import", "may.csv")
    assert store.surveys.count() == 1


def test_imports_are_restored_from_a_backup(store, surveys, tmp_path):
    write_backup(store, tmp_path / "backup")
    with open_store(f"sqlite:///{tmp_path}/other.db") as other:
        restore_backup(other, tmp_path / "backup")
        assert list_imports(other) == list_imports(store) != []


def test_what_an_earlier_release_imported_can_be_removed_too(store, surveys, tmp_path):
    (tmp_path / "old.csv").write_text(HEADER + "7,7,3,-80\n8,8,3,-81\n")
    store.surveys.add(to_frames(read_survey(tmp_path / "old.csv")))
    assert "Removed 2 scans" in surveys("remove", "--import", "earlier")
    assert store.surveys.count() == 4


def test_an_unknown_import_or_visit_is_refused_with_the_near_match(store, surveys, tmp_path):
    visit = store.surveys.visits()[0].id
    (tmp_path / "may.csv").write_text(HEADER + "2,2,1,-52\n")
    surveys("import", tmp_path / "may.csv")
    for words, cause in (
        (["--import", "June.csv"], 'no such import "June.csv"; did you mean "june.csv"'),
        (["--import", "may.csv"], "2 imports are of may.csv"),
        ([visit[:-1]], f'no such visit .* did you mean "{visit}"'),
        ([visit, "--device", "importd"], 'did you mean "imported"'),
    ):
        with pytest.raises(RadiofixError, match=cause):
            surveys("remove", *words)
    assert store.surveys.count() == 5
