"""Redis URLs, passwords, and logins that may not run every command."""

import contextlib
import subprocess
import traceback

import pytest

from radiofix_site.devices.forget import forget
from radiofix_store import StoreError, open_store
from radiofix_store.backends.base import UnreachableError
from radiofix_store.backends.redis import persistence
from radiofix_store.backends.redis.address import parse_address
from radiofix_store.backends.redis.client import Client
from tests.support import servers
from tests.support.live import office_model
from tests.support.processes import run_radiofix
from tests.support.servers import HOST, free_port
from tests.support.stored import NOON, Blob, move, surveyed

SNAPSHOTS = ("--appendonly", "no", "--save", "3600 1")


def user(*rules):
    return ("--user", "app", "on", ">hunter2", "~radiofix:*", "+@all", *rules)


def logged_in(server):
    return server.url.replace("://", "://app:hunter2@")


def refusal(url, cause):
    """Why a store does not open. No password is in it, or in what led to it."""
    with pytest.raises(StoreError, match=cause) as caught:
        open_store(url)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value, limit=0))
    return caught.value


def test_a_sentinel_url_is_read():
    address = parse_address(
        "rediss+sentinel://app:p%40ss@a,b:5000,[::1]/my%20site/2"
        "?sentinel_username=watch&sentinel_password=x+y%26=&ssl_ca_certs=ca.pem"
    )
    assert address.name == "rediss+sentinel://a,b:5000,[::1]/my%20site/2"
    assert address.hosts == [("a", 26379), ("b", 5000), ("::1", 26379)]
    assert address.service == "my site"
    assert address.sentinel_login == {"username": "watch", "password": "x+y&="}
    login = {"username": "app", "password": "p@ss"}
    assert address.options == login | {"db": 2, "ssl": True, "ssl_ca_certs": "ca.pem"}


@pytest.mark.parametrize(
    "url",
    [
        "redis+sentinel://:hunter2@host",
        "redis+sentinel://:hunter2@host/service/first",
        "redis+sentinel://:hunter2@host:port/service",
        "redis+sentinel://app:1/hunter2@host/service",
        "redis://app:hunter2/x@host",
        "redis://app:1/hunter2@host",
        "redis://app:1?hunter2@host",
        "redis://app:1#hunter2@host",
    ],
)
def test_a_malformed_url_gets_the_right_form_without_its_password(url):
    with pytest.raises(StoreError, match="a Redis URL is") as caught:
        parse_address(url)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value, limit=0))


def test_a_url_of_the_wrong_kind_is_explained(redis):
    refusal(f"{redis.url}?sentinel_password=hunter2", "unknown option")
    refusal(f"{redis.url},{HOST}:{redis.port}", "not a Redis Cluster")
    refusal(f"redis+sentinel://{HOST}:{redis.port}/positions", "name no primary")


def test_sentinels_have_a_password_of_their_own():
    with servers.RedisSentinel(*user(), config="requirepass hunter2-too") as watched:
        url, own = logged_in(watched), "?sentinel_password=hunter2-too"
        with open_store(url + own) as store:
            store.models.push(Blob("a"))
            assert store.database.name == watched.url
        lasting = [
            refusal(url, "sentinels refused the login"),
            refusal(f"{url}{own}-not", "sentinels refused the login"),
            refusal(url.replace("hunter2", "hunter2-not") + own, "at .* refused the login"),
            refusal(f"{url}-not{own}", "no primary for 'positions-not'"),
            refusal(f"redis://:hunter2-too@{watched.hosts}", "is a sentinel"),
        ]
        assert not any(isinstance(error, UnreachableError) for error in lasting)
        watched.sentinels[0].kill()
        assert isinstance(refusal(url + own, "no sentinel answers"), UnreachableError)


def test_sentinels_and_their_primary_are_reached_over_tls(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = f"req -x509 -newkey ed25519 -nodes -subj /CN=redis -addext subjectAltName=IP:{HOST}"
    openssl = servers.need_program("openssl")
    subprocess.run([openssl, *request.split(), "-keyout", key, "-out", certificate], check=True)
    tls = {"cert-file": certificate, "key-file": key, "ca-cert-file": certificate}
    tls = [f"tls-{name} {value}" for name, value in (tls | {"auth-clients": "no"}).items()]
    port, sentinel_port = free_port(), free_port()
    options = [word for line in [*tls, f"tls-port {port}"] for word in f"--{line}".split()]
    watch = (
        f"tls-port {sentinel_port}",
        "tls-replication yes",
        f"sentinel monitor s {HOST} {port} 1",
    )
    with servers.Redis(*options), servers.Sentinel("\n".join([*tls, *watch])):
        for url in (f"rediss+sentinel://{HOST}:{sentinel_port}/s", f"rediss://{HOST}:{port}"):
            with open_store(f"{url}?ssl_ca_certs={certificate}") as store:
                store.models.push(Blob(url))
                assert store.models.active() == url
            refusal(url, "certificate (is not trusted|verify failed)")


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (servers.Redis, user("-@dangerous")),
        (servers.RedisCluster, user("-@dangerous")),
        (servers.Redis, user("-@dangerous", "-cluster", "-memory", "-wait", "-client")),
        (servers.Redis, (*user("-@dangerous", "+info"), *SNAPSHOTS)),
        (servers.Redis, (*user("-bgsave"), *SNAPSHOTS)),
        (servers.Redis, (*user(), "--rename-command", "INFO", "", "--rename-command", "WAIT", "")),
    ],
)
def test_a_login_without_dangerous_commands_works(kind, options):
    with kind(*options) as server, open_store(logged_in(server)) as store:
        store.models.push(Blob("a"))
        store.surveys.add([("cart", surveyed(1))])
        assert move(store, "cart", NOON)
        assert forget(store, "cart") == 1
        assert (store.models.active(), store.tracks.table.count()) == ("a", 0)
        assert not any("everything" in risk for risk in store.database.risks())


def test_commands_work_without_dangerous_commands(tmp_path, mosquitto, start_radiofix):
    (tmp_path / "model").write_bytes(office_model().to_bytes())
    with servers.Redis(*user("-@dangerous")) as redis:
        env = {"RADIOFIX_STORE": logged_in(redis), "RADIOFIX_BROKER": mosquitto.url}
        run_radiofix("model", "push", tmp_path / "model", env=env)
        worker = start_radiofix("worker", env=env)
        worker.wait_for("ready")
        doctor = run_radiofix("doctor", env=env)
        assert f"{redis.url} answers" in doctor.output
        assert "hunter2" not in doctor.output + worker.output


def test_what_a_login_may_not_see_or_do_is_not_claimed():
    with servers.Redis(*user("-@dangerous"), "--maxmemory", "50mb") as redis:
        for url, allowed in ((redis.url, True), (logged_in(redis), False)):
            with contextlib.closing(Client(url)) as client:
                (server,) = client.servers()
                assert persistence.risks(server) == []
                assert bool(persistence.unchecked(server)) != allowed
                assert persistence.scrub(server) == allowed
                assert client.memory("key")[1] == (50 * 2**20 if allowed else 0)


def test_a_clusters_memory_is_that_of_the_keys_node(redis_cluster):
    with contextlib.closing(Client(redis_cluster.url)) as client:
        client.servers("key")[0].config_set("maxmemory", 70_000_000)
        assert {client.memory(key)[1] for key in "abcdefgh"} == {0, 70_000_000}
        assert client.memory("key")[1] == 70_000_000


def test_a_cluster_that_can_never_be_used_is_not_waited_for():
    with servers.RedisCluster(*user("-cluster")) as cluster:
        for error in (
            refusal(logged_in(cluster), r"cluster\|slots"),
            refusal(f"{cluster.url}/1", "cluster mode|only database 0"),
        ):
            assert not isinstance(error, UnreachableError)
