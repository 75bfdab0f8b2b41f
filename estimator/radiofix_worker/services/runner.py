"""Runs a site's services: a thread for each, a lease for most, and a watchdog over all."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from radiofix_schemas.errors import RadiofixError
from radiofix_store import StoreError
from radiofix_store.backends.base import LEASE_SECONDS
from radiofix_store.tables.lease import Lease
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.services.base import Service

log = logging.getLogger(__name__)

TICK_SECONDS = 0.25
RESTART_SECONDS = 2.0  # after a failure; meanwhile another worker may take the lease
YIELD_SECONDS = 30.0  # after trouble with a service, a worker prefers to leave it to others
LEAVE_SECONDS = 3.0  # that stopping waits for rounds to end
MAX_STUCK = 3  # threads, which cannot be killed; with so many, the process needs a restart


class _Run(threading.Thread):
    """One instance of a service, from its start until it is told to leave or fails."""

    def __init__(self, name: str, kind: type[Service], make: Callable[[], Service]) -> None:
        super().__init__(name=name, daemon=True)
        self.kind, self._make, self.leave = kind, make, threading.Event()
        self.round_began = time.monotonic()
        self.problem: str | None = None  # not of the store, which the circuit breaker tells of
        self.failure: Exception | None = None

    def run(self) -> None:
        try:
            service = self._make()
            try:
                while not self.leave.wait(0 if self._round(service) else service.seconds):
                    self.round_began = time.monotonic()
            finally:
                with suppress(RadiofixError):
                    service.stop()
        except Exception as error:  # noqa: BLE001 (the watchdog tells of it)
            self.failure = error

    def _round(self, service: Service) -> bool | None:
        try:
            more = service.run()
        except StoreError:
            return False
        except RadiofixError as error:
            if not self.problem:
                log.warning("site %s: %s: %s", service.site.name, self.name, error)
            self.problem = str(error)
            return False
        self.problem = None
        return more


class Runner:
    """`tick` does all of this, on a thread that serves every site of the worker."""

    def __init__(self, pipeline: Pipeline, services: Sequence[type[Service]]) -> None:
        self._pipeline, self._site, self._services = pipeline, pipeline.site, services
        self._runs: dict[str, _Run] = {}
        self._leases: dict[str, Lease] = {}
        self._restart_at: dict[str, float] = {}
        self._abandoned: list[_Run] = []
        self._yield_until: dict[str, float] = {}
        self._ticked_at = time.monotonic()

    @property
    def stuck(self) -> bool:
        """Whether restarting services no longer helps."""
        return sum(run.is_alive() for run in self._abandoned) >= MAX_STUCK

    def problem(self, name: str) -> str | None:
        """What went wrong in the last round of a service that runs here."""
        return run.problem if (run := self._runs.get(name)) else None

    def tick(self) -> None:
        """Start, stop and restart services, and renew their leases."""
        snapshot = self._pipeline.snapshots.current
        wanted = {
            f"{kind.name} {part}".strip(): (kind, part)
            for kind in self._services
            for part in kind.parts(snapshot)
        }
        before, self._ticked_at = self._ticked_at, time.monotonic()
        for name, run in list(self._runs.items()):
            if self._ticked_at - before > LEASE_SECONDS:  # the whole process was held up
                run.round_began += self._ticked_at - before
            if run.problem:
                self._yield_until[name] = self._ticked_at + YIELD_SECONDS
            self._watch(name, run, wanted=name in wanted)
        for name, (kind, part) in wanted.items():
            if self.stuck or time.monotonic() < self._restart_at.get(name, 0.0):
                continue
            with suppress(StoreError):  # then no other worker can take the lease either
                if kind.leased and not self._hold(name):
                    if name in self._runs:
                        self._runs[name].leave.set()
                elif name not in self._runs:
                    self._runs[name] = _Run(name, kind, partial(kind, self._pipeline, part))
                    self._runs[name].start()

    def stop(self) -> None:
        """End every service, and hand its lease to the other workers."""
        until = time.monotonic() + LEAVE_SECONDS
        for run in self._runs.values():
            run.leave.set()
        with suppress(StoreError):  # leases run out by themselves
            for run in self._runs.values():
                run.join(until - time.monotonic())
            for lease in self._leases.values():
                lease.release()

    def _hold(self, name: str) -> bool:
        site = self._site
        able = site.connection.connected and not site.clock.in_grace_period
        able &= time.monotonic() >= self._yield_until.get(name, 0.0)
        if name not in self._leases:
            self._leases[name] = Lease(site.store.kv, name, LEASE_SECONDS)
        return self._leases[name].hold(site.clock.now(), able=able)

    def _watch(self, name: str, run: _Run, *, wanted: bool) -> None:
        site, fault = self._site, None
        if not wanted:
            run.leave.set()
        if run.is_alive():
            if time.monotonic() - run.round_began < run.kind.stuck_seconds + run.kind.seconds:
                return
            run.leave.set()
            self._abandoned = [*(one for one in self._abandoned if one.is_alive()), run]
            fault = f"was stuck for {run.kind.stuck_seconds:g} s"
        elif run.failure:
            fault = f"failed with {type(run.failure).__name__}"  # its text may hold positions
        del self._runs[name]
        if fault:
            self._restart_at[name] = time.monotonic() + RESTART_SECONDS
            site.metrics.restarts.labels(site.name, run.kind.name).inc()
            if site.metrics.may_log(site.name, name):
                log.error("site %s: %s %s", site.name, name, fault, exc_info=run.failure)
        with suppress(StoreError):
            if fault:
                text = f"a worker's service for {name} {fault}, and was restarted: see its log"
                site.store.health.note_failure(run.kind.name, text, site.clock.wall())
            if name in self._leases:
                self._leases.pop(name).release()
