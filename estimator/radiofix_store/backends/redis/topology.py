"""Where the primaries are: one server, or those of a Redis Cluster."""

import contextlib
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode
from redis.retry import Retry

from radiofix_store.backends.base import StoreError
from radiofix_store.backends.redis import replication
from radiofix_store.backends.redis.address import Address, Host
from radiofix_store.backends.redis.errors import FAILURES, if_allowed, is_outage

TIMEOUT_SECONDS = 3.0  # of silence; a worker must notice a stalled link well within 10 s


def connection_options(address: Address, retries: int = 0) -> dict[str, Any]:
    """redis-py's defaults differ between versions, and its retries could repeat a write."""
    return {
        "socket_timeout": TIMEOUT_SECONDS,
        "socket_connect_timeout": TIMEOUT_SECONDS,
        "protocol": 2,
        "retry": Retry(NoBackoff(), retries),
    } | address.options


class Topology:
    """One server at a fixed address, which a proxy or DNS may come to lead elsewhere."""

    def __init__(self, link: Any) -> None:  # noqa: ANN401
        self.link = link
        """redis-py's client."""

    def primaries(self, key: str | None = None) -> list[Any]:  # noqa: ARG002
        """A client for each primary, or for the one that holds a key."""
        return [self.link]

    def replicas(self, primary: Any) -> int | None:  # noqa: ANN401
        """How many replicas follow a primary, if that can be known."""
        return replication.count_replicas(primary)

    def check_primary(self, host: Host) -> None:
        """Raise if a server that has just taken a write is being replaced without knowing it."""

    def reconnect(self) -> None:
        """After an outage, see that the next command looks for the primary afresh."""
        self.link.connection_pool.update_active_connections_for_reconnect()
        self.link.connection_pool.disconnect(inuse_connections=False)

    def close(self) -> None:
        """Close every connection."""
        self.link.close()


class Cluster(Topology):
    """Once any node has answered, every node is known and any may be lost."""

    def __init__(self, address: Address) -> None:
        self._hosts = address.hosts
        # The one retry follows a slot to its new node; commits are safe to repeat.
        options = connection_options(address, retries=1)
        if options.pop("db", 0):
            raise StoreError(f"{address.name} is a Redis Cluster, which has only database 0")
        nodes = [ClusterNode(*host) for host in self._hosts]  # type: ignore[no-untyped-call]
        super().__init__(redis.RedisCluster(startup_nodes=nodes, **options))

    def primaries(self, key: str | None = None) -> list[Any]:
        nodes = [self.link.get_node_from_key(key)] if key else self.link.get_primaries()
        return [self.link.get_redis_connection(node) for node in nodes]

    def replicas(self, primary: Any) -> int | None:  # noqa: ANN401
        if (count := super().replicas(primary)) is not None:
            return count
        if not (nodes := if_allowed(primary.execute_command, "CLUSTER NODES")):
            return None
        own = next(node["node_id"] for node in nodes.values() if "myself" in node["flags"])
        return sum(
            node["master_id"] == own and node["connected"] and "fail" not in node["flags"]
            for node in nodes.values()
        )

    def reconnect(self) -> None:
        # The URL's names are asked too, in case every node has come back at a new address.
        with contextlib.suppress(*FAILURES):
            self.link.nodes_manager.initialize(additional_startup_nodes_info=self._hosts)


def discover(address: Address) -> Topology:
    """Ask the first host that answers whether it is part of a cluster."""
    for host in address.hosts[:-1]:
        try:
            return _discover_from(host, address)
        except FAILURES as error:
            if not is_outage(error):
                raise
    return _discover_from(address.hosts[-1], address)


def _discover_from(host: Host, address: Address) -> Topology:
    with redis.Redis(*host, **connection_options(address)) as server:
        hello = server.execute_command("HELLO")  # unlike INFO, it is open to every login
        mode = hello[b"mode"] if isinstance(hello, dict) else hello[hello.index(b"mode") + 1]
        if mode == b"cluster":
            server.execute_command("CLUSTER SLOTS")  # redis-py would take a refusal for an outage
            return Cluster(address)
    if mode == b"sentinel":
        raise StoreError(
            f"{address.name} is a sentinel", hint="use redis+sentinel://HOST:PORT/SERVICE"
        )
    if len(address.hosts) > 1:
        raise StoreError(
            f"{address.name} names several servers, but they are not a Redis Cluster",
            hint="name the primary alone, or its sentinels with redis+sentinel://",
        )
    return Topology(redis.Redis(*host, **connection_options(address)))
