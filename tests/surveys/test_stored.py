import csv

import numpy as np
import openpyxl
import pytest
from typer.testing import CliRunner

from radiofix.commands.surveys import app
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.surveys import from_frames, read_survey, to_frames
from radiofix_estimator.surveys.writing import write_survey
from radiofix_schemas.errors import RadiofixError
from radiofix_store import open_store
from tests.support.scans import content

AWKWARD = Scans.from_readings(
    [{"time": -50.25, "=cmd": -60}, {}, {"noise": -100}, {"noise": -100}],
    xy=[(0.1, 4864920.778), (1, 2), (np.nan, np.nan), (np.nan, np.nan)],
    floor=["-1", "", "007", "007"],
    room=["=1+1", '\'=a, "b"', "Küche; 1,2", "Küche; 1,2"],
    time=[1767225600.125, 1767225601, np.nan, np.nan],
    device=["@cart", "@cart", "", ""],
)


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.XLSX"])
def test_an_export_reads_back_the_same(tmp_path, name):
    write_survey(tmp_path / name, AWKWARD, ["v"] * 4)
    assert content(read_survey(tmp_path / name)) == content(AWKWARD)


def test_no_exported_cell_is_a_formula(tmp_path):
    for name in ("out.csv", "out.xlsx"):
        write_survey(tmp_path / name, AWKWARD, ["+v"] * 4)
    rows = csv.reader((tmp_path / "out.csv").read_text("utf-8").splitlines())
    assert not [cell for row in rows for cell in row if cell.startswith(("=", "+", "@"))]
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active for cell in row]
    assert {cell.data_type for cell in cells if cell.value in ("=1+1", "007")} == {"s"}


def test_frames_keep_every_scan_and_double_none():
    frames = to_frames(AWKWARD)
    assert content(from_frames(frames)) == content(AWKWARD)
    assert len({frame.id for _, frame in frames}) == 4
    assert to_frames(AWKWARD, known=frames[:3]) == frames[3:]


def test_a_room_typed_two_ways_is_one_room_as_in_a_file():
    stored = to_frames(Scans.from_readings([{"a": -50}] * 3, room=["hall", "Hall", "hall"]))
    assert list(from_frames(stored).room) == ["hall"] * 3
    assert not to_frames(from_frames(stored), known=stored)


def test_a_return_to_a_room_is_another_visit():
    survey = Scans.from_readings([{"a": -50}] * 4, room="rrsr", time=[1, 2, 3, 9000])
    first, same, other, again = (frame.visit for _, frame in to_frames(survey))
    assert first == same
    assert len({first, other, again}) == 3


def test_a_mistaken_visit_is_imported_held_back_and_removed(tmp_path, save):
    url = f"sqlite:///{tmp_path}/store.db"
    rng = np.random.default_rng(0)

    def surveys(*arguments):
        words = [*map(str, arguments), "--store", url]
        return CliRunner().invoke(app, words, catch_exceptions=False).output

    def visit(room, a, b, count):
        return "".join(
            f"{room},{a + rng.normal():.1f},{b + rng.normal():.1f}\n" for _ in range(count)
        )

    def active():
        with open_store(url) as store:
            return store.models.active()

    good = save("room,a,b\n" + visit("[b]lab", -40, -80, 20) + visit("hall", -80, -40, 20))
    assert "Stored 40 scans" in surveys("import", good)
    assert "is now active" in surveys("refit", "--method", "knn:k=3")
    first = active()

    surveys("import", save("room,a,b\n" + visit("hall", -40, -80, 33)))
    refused = surveys("refit")
    assert "Before" in refused
    assert "may be worse" in refused
    assert active() == first

    listed = surveys("list")
    assert "[b]lab" in listed
    mistaken = next(line.split()[0] for line in listed.splitlines() if " 33 " in line)
    assert "Removed 33 scans" in surveys("remove", mistaken)
    with pytest.raises(RadiofixError, match="no such visit"):
        surveys("remove", mistaken)

    surveys("export", "-o", tmp_path / "out.xlsx")
    assert "Stored 0 scans; 40 were there" in surveys("import", tmp_path / "out.xlsx")
