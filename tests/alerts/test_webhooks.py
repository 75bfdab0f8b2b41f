"""Posting to endpoints on loopback. The guard is tested with no connection at all."""

import json
import ssl
import threading
import time
from contextlib import nullcontext

import httpx
import pytest
import standardwebhooks
from pydantic import ValidationError

from radiofix_broker.background import repeating
from radiofix_broker.hosting.mosquitto.certificates import authority, certify_server
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.messages import Alert, Event
from radiofix_schemas.webhooks import Endpoint, Webhook
from radiofix_site.alerts import webhooks
from radiofix_store import open_store
from radiofix_store.tables.queues import Post
from radiofix_worker.services.runner import Runner
from radiofix_worker.services.webhooks import posting, service
from tests.support.endpoint import HookServer
from tests.support.health import stored_findings
from tests.support.timeline import Timeline
from tests.support.waiting import wait_until

POST = Post("msg_1", None, b"{}")


@pytest.fixture
def store(tmp_path, monkeypatch):
    """One whose queues are being worked off, with short pauses."""
    monkeypatch.setattr(service, "LONGEST_RETRY_SECONDS", 0.02)
    monkeypatch.setattr(service.Sender, "seconds", 0.02)
    with open_store(f"sqlite:///{tmp_path}/store.db") as opened:
        worker = Timeline(opened)
        runner = Runner(worker.pipeline, [service.Sender])
        with repeating(lambda: (worker.follow_settings(), runner.tick()), 0.02):
            yield opened
        runner.stop()


def raise_alerts(store, *names, events=()):
    common = {"alert": "a", "rule": "r", "type": "fired", "t": time.time(), "text": "é"}
    posts = webhooks.queued(store, [Alert(id=name, **common) for name in names], events)
    store.kv.write({}, append=posts)


def test_posts_are_signed_and_retried_in_order_under_one_id(store):
    with HookServer(lambda _: 503) as server:
        secret = webhooks.set_webhook(store, Endpoint(name="w", url=server.url, events=True))
        event = Event(id="Zoë.\r\n/1/0", device="Zoë.", rev=1, type="away", t=1, reason="")
        raise_alerts(store, "1", "2", events=[event])
        wait_until(lambda: len(server.posts) > 25)
        (concern,) = stored_findings(store)
        assert concern.cause.startswith("the webhook w fails, with 3 waiting: it answered 503")
        server.answer = lambda _: 200
        wait_until(lambda: not webhooks.webhook_reports(store)[0].waiting)
    bodies = [standardwebhooks.Webhook(secret).verify(p.body, p.headers) for p in server.taken]
    assert sorted(body["type"] for body in bodies) == ["alert.fired", "alert.fired", "event.away"]
    assert [post.data["id"] for post in server.taken if "rule" in post.data] == ["1", "2"]
    assert len({(post.headers["webhook-id"], post.data["id"]) for post in server.posts}) == 3
    assert not stored_findings(store)


def test_neither_a_slow_endpoint_nor_a_refused_post_holds_others_up(store):
    release = threading.Event()
    with (
        HookServer(lambda _: release.wait(60) and 200) as slow,
        HookServer(lambda body: 400 if json.loads(body)["data"]["id"] == "1" else 200) as picky,
    ):
        for name, server in (("a", slow), ("b", picky)):
            webhooks.set_webhook(store, Endpoint(name=name, url=server.url))
        raise_alerts(store, "1", "2")
        wait_until(lambda: picky.taken)
        assert not slow.posts
        release.set()
        wait_until(lambda: len(slow.taken) == 2)
    assert [report.waiting for report in webhooks.webhook_reports(store)][1] == 1


def test_the_test_says_what_went_wrong_and_no_redirect_is_followed(store):
    with HookServer() as server:
        webhooks.set_webhook(store, Endpoint(name="w", url=server.url))
        webhooks.try_webhook(store, "w")
        server.answer = lambda _: 307
        with pytest.raises(RadiofixError, match="307 Temporary Redirect; redirects are not"):
            webhooks.try_webhook(store, "w")
    assert [post.path for post in server.posts] == ["/hook", "/hook"]
    assert "307" in webhooks.webhook_reports(store)[0].error


def test_posts_keep_their_order_when_the_clock_steps_back(store, monkeypatch):
    with HookServer(lambda _: 503) as server:
        webhooks.set_webhook(store, Endpoint(name="w", url=server.url))
        raise_alerts(store, "fired")
        with monkeypatch.context() as step:
            step.setattr(time, "time", lambda now=time.time: now() - 3_600)
            step.setattr(time, "time_ns", lambda now=time.time_ns: now() - 3_600 * 10**9)
            raise_alerts(store, "cleared")
        server.answer = lambda _: 200
        wait_until(lambda: len(server.taken) == 2)
    assert [post.data["id"] for post in server.taken] == ["fired", "cleared"]


def test_a_410_disables_a_webhook_until_it_is_saved_again(store):
    with HookServer(lambda _: 410) as server:
        webhooks.set_webhook(store, endpoint := Endpoint(name="w", url=server.url))
        raise_alerts(store, "1", "2")
        wait_until(lambda: not webhooks.webhook_reports(store)[0].waiting)
        raise_alerts(store, "3")
        (concern,) = stored_findings(store)
        assert "410 Gone, and is disabled" in concern.cause
        assert len(server.posts) == 1
        server.answer = lambda _: 200
        webhooks.set_webhook(store, endpoint)
        raise_alerts(store, "4")
        wait_until(lambda: server.taken)
    assert [post.data["id"] for post in server.taken] == ["4"]
    assert not stored_findings(store)


@pytest.mark.parametrize("hours", [24, 0])
def test_the_old_secret_signs_too_during_the_overlap(store, hours):
    with HookServer() as server:
        old = webhooks.set_webhook(store, Endpoint(name="w", url=server.url))
        new = webhooks.rotate_secret(store, "w", hours)
        webhooks.try_webhook(store, "w")
    (post,) = server.taken
    assert standardwebhooks.Webhook(new).verify(post.body, post.headers)
    with nullcontext() if hours else pytest.raises(standardwebhooks.WebhookVerificationError):
        standardwebhooks.Webhook(old).verify(post.body, post.headers)


def test_a_full_queue_and_an_old_post_are_given_up_with_a_word(store, monkeypatch):
    monkeypatch.setattr(webhooks, "MAX_WAITING", 1)
    with HookServer(lambda _: 503) as server:
        webhooks.set_webhook(store, Endpoint(name="w", url=server.url))
        raise_alerts(store, "1")
        raise_alerts(store, "2")
        assert webhooks.webhook_reports(store)[0].waiting == 1
        monkeypatch.setattr(service, "GIVE_UP_DAYS", 0)
        wait_until(lambda: not webhooks.webhook_reports(store)[0].waiting)
    assert webhooks.webhook_reports(store)[0].error.startswith("gave up after")


@pytest.mark.parametrize(
    "host",
    ["169.254.7.7", "0xa9fe0707", "2851997447", "0251.254.7.7", "[fe80::7]", "[::ffff:a9fe:707]"],
)
def test_a_link_local_url_is_refused_however_it_is_written(host):
    with pytest.raises(ValidationError, match="link-local"):
        Endpoint(name="w", url=f"http://{host}/")


@pytest.mark.parametrize(
    ("addresses", "sent_to"),
    [
        (["192.0.2.7"], ["192.0.2.7"]),
        (["192.0.2.7", "169.254.7.7"], []),
        (["fe80::7%eth0"], []),
        (["64:ff9b::a9fe:707"], []),
    ],
)
def test_a_name_is_checked_as_it_resolves_and_that_address_is_used(addresses, sent_to):
    requests = []
    transport = httpx.MockTransport(lambda request: requests.append(request) or httpx.Response(200))
    webhook = Webhook(name="w", url="https://hooks.example.org/in")
    failure = posting.attempt(webhook, POST, lambda _: addresses, transport)
    assert [request.url.host for request in requests] == sent_to
    assert failure is None if sent_to else "link-local" in failure.text


def test_a_certificate_is_checked_against_the_name(tmp_path, monkeypatch):
    certify_server(tmp_path, ["hooks.example.org"])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "server.crt", tmp_path / "server.key")
    monkeypatch.setattr(
        posting, "_tls", lambda: ssl.create_default_context(cafile=authority(tmp_path))
    )
    with HookServer(tls=tls) as server:
        good, bad = (
            posting.attempt(
                Webhook(name="w", url=f"https://{name}:{server.port}/"),
                POST,
                lambda _: ["127.0.0.1"],
            )
            for name in ("hooks.example.org", "other.example.org")
        )
    assert good is None
    assert "Hostname mismatch" in bad.text
    assert [post.headers["host"] for post in server.posts] == [f"hooks.example.org:{server.port}"]
