"""A dashboard served from this process, and Chromium to open it in."""

import contextlib
import ssl
import threading
from typing import NamedTuple

import httpx
from playwright.sync_api import sync_playwright

from radiofix.hosting.page import Page, local_page
from radiofix.hosting.services import Services
from radiofix_broker import Broker
from radiofix_broker.hosting.mosquitto.certificates import authority, certify_server
from radiofix_broker.hosting.ports import LOOPBACK, listen
from radiofix_dashboard.access import Access
from radiofix_dashboard.users import Users
from radiofix_store import Store, open_store
from tests.support.servers import UnavailableError, find_program
from tests.support.waiting import wait_until

CHROMIUMS = ("chromium", "chromium-browser", "google-chrome")


class Served(NamedTuple):
    """`api` is a client whose paths start below the site's."""

    url: str
    broker: str
    store: Store
    api: httpx.Client


@contextlib.contextmanager
def serving(broker, store_url, *, page=None, worker=False, **client_options):
    """A dashboard for the default site, by default on a free loopback port."""
    page, address = page or local_page(0), Broker.from_url(broker)
    with open_store(store_url) as store, Services(threading.Event(), store) as services:
        if worker:
            services.worker(address, store_url)
        services.dashboard(address, page)
        base = f"{page.url}/api/sites/default"
        with httpx.Client(base_url=base, timeout=60, trust_env=False, **client_options) as api:
            api.get(f"{page.url}/api/session")
            yield Served(page.url, broker, store, api)


@contextlib.contextmanager
def serving_https(broker, store_url, folder, *, provider=None, worker=False):
    """A dashboard with its own HTTPS, a viewer `lobby` and an editor `admin`."""
    certify_server(folder, [LOOPBACK])
    listener = listen(LOOPBACK, 0, "--http-port")
    url = f"https://{LOOPBACK}:{listener.getsockname()[1]}"
    files = {"cert_file": folder / "server.crt", "key_file": folder / "server.key"}
    page = Page(listener, Access(urls=(url,), provider=provider, **files), url)
    trust = ssl.create_default_context(cafile=authority(folder))
    with serving(broker, store_url, page=page, worker=worker, verify=trust) as dashboard:
        Users(dashboard.store).put("lobby", "viewer", "lobby's password")
        Users(dashboard.store).put("admin", "editor", "admin's password")
        yield dashboard


@contextlib.contextmanager
def chromium():
    """The Chromium on PATH, with no window."""
    path = next(filter(None, map(find_program, CHROMIUMS)), None)
    if path is None:
        raise UnavailableError("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def finish(api, response):
    """The job that a response started, once it has ended."""
    path = f"jobs/{response.raise_for_status().json()['id']}"
    wait_until(lambda: api.get(path).json()["state"] != "running", "the job to end", 150)
    return api.get(path).json()
