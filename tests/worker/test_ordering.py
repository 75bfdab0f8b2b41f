import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiofix_store.device_state import Ordering
from radiofix_worker.device import ordering

NOW, YEAR = 1.8e9, 3.2e7


def gaps(times, *, every=1.0, numbers=None, checksums=None):
    state = Ordering()
    return [
        ordering.advance(
            state,
            NOW + t,
            numbers[n] if numbers else (None, None),
            checksums[n] if checksums else 0,
            NOW + n * every,
            NOW + n * every,
        )
        for n, t in enumerate(times)
    ][1:]


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([0, 2, 1, 2, 3], [2, None, None, 1]),  # overtaken, then doubled
        ([0, -YEAR, 2], [None, 2]),  # one very old scan
        ([0, YEAR, 2, 3], [YEAR, 1, 1]),  # one scan from the future
        ([0, -YEAR, 1 - YEAR, 2 - YEAR, 3 - YEAR], [None, None, 3, 1]),  # set years back
        ([0, -30, -29, -28, -27], [None, None, 3, 1]),  # stepped back a little
    ],
)
def test_late_scans_and_wrong_clocks(times, expected):
    assert gaps(times) == expected


def test_a_burst_that_was_overtaken_stays_late():
    assert gaps([9, 1, 2, 3, 4, 5], every=0.01) == [None] * 5


def test_a_clock_that_stands_still_does_not_freeze_the_track():
    assert gaps([0, 0, 0], checksums=[1, 2, 3]) == [1, 1]


@pytest.mark.parametrize(
    ("times", "checksums"),
    [
        ([-99] * 8, range(8)),  # and then stands still
        ([-99, -99, -98, -98, -97, -97, -96, -96], range(8)),  # and counts whole seconds
        ([-99, -99, -98, -98, -97, -97, -96, -95], [0, 0, 1, 1, 2, 2, 3, 4]),  # among doubles
    ],
)
def test_a_clock_that_steps_back_does_not_freeze_the_track(times, checksums):
    assert None not in gaps([0, *times], checksums=[99, *checksums])[-2:]


def test_one_old_frame_stays_late_however_often_it_comes():
    assert gaps([0, *[-999] * 8]) == [None] * 8


def test_numbers_outrank_the_clock_and_a_restart_is_not_late():
    numbers = [("a", 1), ("a", 3), ("a", 2), ("b", 0)]
    assert gaps([0, -50, 9, -99], numbers=numbers) == [1, None, 2]


def test_a_backlog_that_follows_a_live_scan_is_no_step_of_the_clock():
    assert gaps([0, *range(-3_600, -3_000, 2)], every=0.1) == [None] * 300


@given(st.lists(st.integers(0, 20), min_size=2, max_size=30))
def test_no_shuffle_of_a_burst_runs_the_track_backwards(times):
    stepped = [t for t, gap in zip(times[1:], gaps(times, every=0.01), strict=True) if gap]
    assert [times[0], *stepped] == sorted({times[0], *stepped})
    assert max(times) in (times[0], *stepped)
