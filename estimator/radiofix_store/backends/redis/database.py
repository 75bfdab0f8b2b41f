"""`redis://HOST`, `redis+sentinel://HOST/SERVICE`, and each with `rediss`."""

from collections.abc import Iterator
from contextlib import contextmanager

from radiofix_store.backends.base import READERS, SENDER, Database, SiteTables
from radiofix_store.backends.redis import persistence
from radiofix_store.backends.redis.archive import RedisArchive
from radiofix_store.backends.redis.chunks import RedisChunks
from radiofix_store.backends.redis.client import Client
from radiofix_store.backends.redis.key_values import RedisKeyValues
from radiofix_store.backends.redis.keys import BUCKETS, Keys
from radiofix_store.backends.redis.log import RedisLog
from radiofix_store.backends.redis.tracks import RedisTracks
from radiofix_store.history.archive import Archive


class RedisDatabase(Database):
    """For any number of workers. The URL of any one node names a whole cluster."""

    def __init__(self, url: str) -> None:
        self._client = Client(url)
        self.name = self._client.name

    def tables(self, site: str) -> SiteTables:
        client, keys = self._client, Keys(site)
        return SiteTables(
            RedisKeyValues(client, keys),
            RedisTracks(client, keys),
            RedisLog(client, [keys.log(bucket) for bucket in range(BUCKETS)], READERS),
            lambda name: RedisLog(client, [keys.queue(name)], [SENDER]),
            RedisChunks(client, keys),
        )

    def archive(self, site: str) -> Archive:
        return RedisArchive(self._client, Keys(site))

    @contextmanager
    def journal(self, site: str, name: str) -> Iterator[list[bytes]]:
        keys = Keys(site).journals(name)
        replies = self._client.run_all([("ZRANGE", key, 0, -1) for key in keys])
        yield [entry for reply in replies for entry in reply]
        self._client.run_all([("UNLINK", key) for key in keys])

    def risks(self) -> list[str]:
        with self._client.translating_errors():
            found = {risk for one in self._client.servers() for risk in persistence.risks(one)}
        return sorted(found)

    def unchecked(self) -> list[str]:
        with self._client.translating_errors():
            return sorted(
                {gap for one in self._client.servers() for gap in persistence.unchecked(one)}
            )

    def scrub(self) -> bool:
        with self._client.translating_errors():
            done = [persistence.scrub(server) for server in self._client.servers()]
        return all(done)

    def close(self) -> None:
        self._client.close()
