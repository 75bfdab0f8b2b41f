"""Picking each scan's likeliest cells."""

import numpy as np
import pytest

from radiofix_estimator.radio_map.search import _largest


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [1, 32, 5_000])
def test_the_highest_scores_are_found_among_ties_zeros_and_infinities(count, dtype):
    scores = np.random.default_rng(0).normal(0, 3, (6, 700)).round(1).astype(dtype)
    scores[0], scores[1], scores[2, 5:], scores[3] = 0, -np.inf, -np.inf, scores[3] - 1e4
    columns = _largest(scores, count)
    assert (np.diff(columns) > 0).all()
    found = np.sort(np.take_along_axis(scores, columns, axis=1))
    np.testing.assert_array_equal(found, np.sort(scores)[:, -count:])
