import pytest

from radiofix_estimator.model import Model
from tests.support.processes import run_radiofix

SURVEY = "x,y,room,ap1,ap2,ap3\n" + "".join(
    f"{x},0,{'hall' if x < 10 else 'den'},{-40 - 2 * x},{-80 + 2 * x},100\n"
    for x in range(0, 20, 2)
)


def test_fit_says_what_it_read_and_what_to_expect(tmp_path):
    (tmp_path / "survey.csv").write_text(SURVEY)
    done = run_radiofix("fit", "survey.csv", "-o", "m", "--kind", "heard", cwd=tmp_path)
    model = Model.load(tmp_path / "m")
    assert model.kind == "heard"
    assert "10 scans" in done.stderr
    assert "never heard: ap3" in done.stderr
    for said in ("Receivers: 2 used", "mean error", "the right room", model.id):
        assert said in done.stdout


def test_positions_alone_make_a_model_that_says_it_is_unchecked(tmp_path):
    (tmp_path / "aps.csv").write_text("transmitter,x,y\na,0,0\nb,10,0\nc,5,8\n")
    done = run_radiofix("fit", "aps.csv", "-o", "m", "--method", "propagation", cwd=tmp_path)
    assert "unchecked" in done.stdout
    assert Model.load(tmp_path / "m").transmitters == ("a", "b", "c")


@pytest.mark.parametrize(
    ("output", "cause"),
    [("survey.csv", "is an input"), (".", "cannot write ."), ("no/m", "cannot write no/m")],
)
def test_a_bad_output_is_refused_before_fitting(tmp_path, output, cause):
    (tmp_path / "survey.csv").write_text(SURVEY)
    assert cause in run_radiofix("fit", "survey.csv", "-o", output, cwd=tmp_path, status=1).stderr
    assert (tmp_path / "survey.csv").read_text() == SURVEY
