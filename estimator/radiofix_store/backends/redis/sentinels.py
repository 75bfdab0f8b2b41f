"""A primary that Redis Sentinel watches, and replaces when it fails."""

import contextlib
import threading
from typing import Any, NamedTuple

import redis
from redis.sentinel import MasterNotFoundError, Sentinel

from radiofix_store.backends.base import StoreError
from radiofix_store.backends.redis.address import Address, Host
from radiofix_store.backends.redis.errors import is_outage
from radiofix_store.backends.redis.topology import Topology, connection_options

_TIMEOUT_SECONDS = 0.5  # every sentinel is asked in turn, so a silent one must cost little
_WATCH_SECONDS = 0.25  # about this much of tracks and history goes to a replaced primary


class _FailingOverError(MasterNotFoundError):
    """A replica is being promoted, so what the primary takes now may be lost."""


class _Report(NamedTuple):
    """What one sentinel says."""

    epoch: int  # rises with each failover
    primary: Host
    promoting: bool
    replicas: int


class _Sentinels(Sentinel):
    """redis-py believes the first sentinel that answers, which may not know of a failover."""

    def discover_master(self, service_name: str) -> Host:
        return self.report(service_name).primary

    def report(self, service: str) -> _Report:
        """The newest state that any sentinel knows."""
        reports, errors = [], []
        for sentinel in self.sentinels:
            try:
                reports.append(_ask(sentinel, service))
            except redis.RedisError as error:
                errors.append(error)
        if not reports:
            raise _explained(errors, service)
        newest = max(reports, key=lambda report: (report.epoch, report.promoting))
        if newest.promoting:
            raise _FailingOverError("its sentinels are promoting a replica")
        return newest


class Watched(Topology):
    """Follows the sentinels' choice at once.

    After a planned failover the old primary goes on taking writes for ten seconds or more, and
    then discards them. So waiting for it to refuse one is not enough.
    """

    def __init__(self, address: Address, service: str) -> None:
        options = connection_options(address)
        shared = {k: v for k, v in options.items() if k.startswith(("ssl", "protocol", "retry"))}
        own = {
            "socket_timeout": _TIMEOUT_SECONDS,
            "socket_connect_timeout": _TIMEOUT_SECONDS,
            "decode_responses": True,
        }
        self._service = service
        self._sentinels = _Sentinels(
            address.hosts, sentinel_kwargs=shared | own | address.sentinel_login, **options
        )
        super().__init__(self._sentinels.master_for(service))
        self._closed = threading.Event()
        try:
            self.link.execute_command("HELLO")
        except BaseException:
            self.close()
            raise
        threading.Thread(target=self._watch, name="sentinels", daemon=True).start()

    def replicas(self, primary: Any) -> int:  # noqa: ANN401
        # A replica that has left the primary may be the one that was promoted.
        return max(super().replicas(primary) or 0, self._sentinels.report(self._service).replicas)

    def check_primary(self, host: Host) -> None:
        if self._sentinels.discover_master(self._service) != host:
            raise MasterNotFoundError("its primary was replaced during a write")

    def close(self) -> None:
        self._closed.set()
        super().close()
        self._sentinels.close()

    def _watch(self) -> None:
        while not self._closed.wait(_WATCH_SECONDS):
            # With no word from the sentinels, open connections stay in use. Closing them from
            # another thread can raise anything.
            with contextlib.suppress(Exception):
                try:
                    self.link.connection_pool.get_master_address()  # drops those to any other
                except _FailingOverError:
                    self.reconnect()
        self._sentinels.close()


def _ask(sentinel: Any, service: str) -> _Report:  # noqa: ANN401
    together = sentinel.pipeline(transaction=False)
    together.execute_command("SENTINEL MASTER", service)
    together.execute_command("SENTINEL GET-MASTER-ADDR-BY-NAME", service)
    together.execute_command("SENTINEL SLAVES", service)
    state, primary, replicas = together.execute()
    # The address changes once a replica is promoted; the state, only when the others follow it.
    promoting = "failover_in_progress" in state["flags"] and primary == (state["ip"], state["port"])
    following = sum(
        one["master-link-status"] == "ok" and not (one["is_sdown"] or one["is_disconnected"])
        for one in replicas
    )
    return _Report(state["config-epoch"], primary, promoting, following)


def _explained(errors: list[redis.RedisError], service: str) -> Exception:
    if any(isinstance(error, redis.AuthenticationError) for error in errors):
        return StoreError(
            "the store's sentinels refused the login",
            hint="if they have a password, end the URL with ?sentinel_password=PASSWORD",
        )
    if outage := next(filter(is_outage, errors), None):
        return MasterNotFoundError(f"no sentinel answers: {outage}")
    return StoreError(
        f"the store's sentinels name no primary for {service!r}: {errors[0]}",
        hint="give the sentinels' ports, and the name in their `sentinel monitor` line",
    )
