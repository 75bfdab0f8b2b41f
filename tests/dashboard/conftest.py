import contextlib
import io
import threading
import time
from functools import partial

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from radiofix.simulation import office
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.frames import ScanFrame, encode
from tests.support import hospital
from tests.support.dashboard import chromium, serving, serving_https
from tests.support.mqtt import Probe
from tests.support.page import PATIENCE


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE)
    with chromium() as started:
        yield started


@pytest.fixture
def store_url(tmp_path):
    return f"sqlite:///{tmp_path / 'store.db'}"


@pytest.fixture
def served(embedded, store_url):
    with serving(embedded.url, store_url) as dashboard:
        yield dashboard


@pytest.fixture
def working(embedded, store_url):
    """A dashboard with a worker beside it."""
    with serving(embedded.url, store_url, worker=True) as dashboard:
        yield dashboard


@pytest.fixture
def put(working):
    """Makes the site a hospital, and puts a device in one of its rooms."""
    working.store.site.put(hospital.site())
    with Probe(working.broker) as probe:
        yield partial(hospital.put, probe)


@pytest.fixture
def secured(embedded, store_url, tmp_path):
    """A dashboard with its own HTTPS, a viewer `lobby` and an editor `admin`."""
    with serving_https(embedded.url, store_url, tmp_path) as dashboard:
        yield dashboard


@pytest.fixture(scope="session")
def plan():
    """A plain yellow PNG of 640 by 320 pixels."""
    file = io.BytesIO()
    Image.new("RGB", (640, 320), "yellow").save(file, "PNG")
    return file.getvalue()


@pytest.fixture(scope="session")
def survey():
    return office().survey(np.random.default_rng(0), spacing=4.0, repeats=2)


@pytest.fixture(scope="session")
def model(survey):
    return fit(survey, "knn:k=4")


class Carried:
    """A device in the simulated office that scans twenty times a second wherever it is put."""

    def __init__(self, broker, name):
        self.name, self.at = name, (5.0, 3.0)
        self.done = threading.Event()
        self.thread = threading.Thread(target=self._scan, args=[broker])
        self.thread.start()

    def _scan(self, broker):
        radio, rng = office(), np.random.default_rng(0)
        with Probe(broker) as probe:
            while not self.done.wait(0.05):
                levels = radio.scan(radio.building.position(*self.at, "1"), rng)
                frame = ScanFrame(t=time.time(), rssi=levels)
                probe.send(f"radiofix/default/scan/{self.name}", encode(frame))


@pytest.fixture
def carry(embedded):
    """Starts a simulated device by name."""
    with contextlib.ExitStack() as started:

        def start(name):
            device = Carried(embedded.url, name)
            started.callback(device.thread.join)
            started.callback(device.done.set)
            return device

        yield start
