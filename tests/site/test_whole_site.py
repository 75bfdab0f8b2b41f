"""Features against each other: random sequences of them on a whole site, in virtual time.

CI runs the same few sequences each time. This runs 1,000 others on each store, and prints a tally
of what they did. A failure lists each call that led to it; WHOLE_SITE_SHRINK=1 shortens that list.

    WHOLE_SITE_SEQUENCES=1000 WHOLE_SITE_SEED=1 pytest -s tests/site/test_whole_site.py
"""

import os
from collections import Counter
from functools import lru_cache

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from radiofix_estimator.model import Model
from tests.support import servers
from tests.support.whole_site.machine import WholeSite
from tests.support.whole_site.stores import RedisStore, SqliteStore

SEQUENCES = int(os.environ.get("WHOLE_SITE_SEQUENCES", "10"))  # on each store
SEED = int(os.environ.get("WHOLE_SITE_SEED", "0"))
SHRINKS = os.environ.get("WHOLE_SITE_SHRINK") == "1"  # which takes up to five minutes
STEPS = 17  # of which the first opens the site


@pytest.fixture(params=["sqlite", pytest.param("redis", marks=pytest.mark.server)])
def store(request, tmp_path):
    if request.param == "sqlite":
        yield SqliteStore(tmp_path)
    else:
        with servers.Redis("--appendonly", "no", "--rdbcompression", "no") as server:
            yield RedisStore(server)


@pytest.mark.slow
@pytest.mark.timeout(600 + 5 * SEQUENCES)
def test_a_site_does_what_its_users_expect_whatever_they_do_to_it(store, tmp_path, monkeypatch):
    monkeypatch.setattr(Model, "from_bytes", lru_cache(32)(Model.from_bytes))  # for speed
    tally = Counter()

    @seed(SEED + isinstance(store, RedisStore) * 2**32)  # so that the stores get different ones
    def machine():
        return WholeSite(store, tmp_path, tally)

    options = settings(
        max_examples=SEQUENCES,
        stateful_step_count=STEPS,
        phases=[Phase.generate, Phase.shrink] if SHRINKS else [Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=[HealthCheck.too_slow],
    )
    try:
        run_state_machine_as_test(machine, settings=options)
    finally:
        print("", *(f"{n:7} {what}" for what, n in sorted(tally.items())), sep="\n")  # noqa: T201
