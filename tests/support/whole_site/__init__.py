"""A whole site in virtual time, for tests/site/test_whole_site.py.

`driver` works the site, `expected` says what should come of it, and `checks` compares the two.
`machine` and the files of steps do each action to both, and `timing` lets time pass between them.
"""

import pytest

pytest.register_assert_rewrite(__name__ + ".checks", __name__ + ".machine")
