import shutil

import numpy as np
import pandas as pd
import pytest

import radiofix
from radiofix.simulation import Walker
from tests.docs.pages import Example
from tests.docs.sandbox import Sandbox
from tests.support.fixtures import Stack
from tests.support.live import OFFICE, Client, RunningWorker


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """A folder of the files that examples name, from the ground floor of the simulated office."""
    folder, rng = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)

    def table(points, repeats=1):
        return radiofix.to_dataframe(OFFICE.scans(points, rng, repeats))

    def walk(device):
        walker = Walker(OFFICE.building, rng)
        points = [walker.advance(2) for _ in range(200)]
        points = [point for point in points if point.floor == "1"][:20]
        return table(points).assign(device=device, time=1_767_225_600 + 2 * np.arange(len(points)))

    grid = [point for point in OFFICE.building.grid(4, 2) if point.floor == "1"]
    table(grid, repeats=2).to_csv(folder / "survey.csv", index=False)
    table(grid).to_csv(folder / "later.csv", index=False)
    walks = pd.concat([walk("cart-7"), walk("cart-8")])
    walks.to_csv(folder / "truth.csv", index=False)
    for name in ("scans.csv", "walks.csv"):
        walks.drop(columns=["x", "y", "floor", "room"]).to_csv(folder / name, index=False)
    radiofix.fit(folder / "survey.csv", "knn:k=3").save(folder / "given.model")
    return folder


@pytest.fixture
def sandbox(tmp_path, inputs):
    with Sandbox(tmp_path) as sandbox:
        shutil.copytree(inputs, sandbox.folder, dirs_exist_ok=True)
        yield sandbox


@pytest.fixture
def site_file(sandbox):
    """The example of a site's description, as site.json."""
    (sandbox.folder / "site.json").write_text(Example("docs/reference/sites.md", '"floors"').text)


@pytest.fixture
def open_site(mosquitto, sandbox):
    """Starts a worker with a model, on the default broker and store. Returns a client of it."""

    def start(site="default", **settings):
        sandbox.serve(1883, mosquitto)
        sandbox.run(f"radiofix model push given.model --site {site}")
        worker = RunningWorker(Stack(mosquitto.url, sandbox.store_url), [site], **settings)
        client = sandbox.enter_context(Client(mosquitto.url, site))
        client.worker = sandbox.enter_context(worker)
        return client

    return start
