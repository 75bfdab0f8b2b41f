"""`redis://HOST`, `redis+sentinel://HOST/SERVICE`, and each with `rediss`."""

from radiofix_store.backends.base import READERS, SENDER, Database, SiteTables
from radiofix_store.backends.redis import persistence
from radiofix_store.backends.redis.archive import RedisArchive
from radiofix_store.backends.redis.client import Client
from radiofix_store.backends.redis.errors import if_allowed
from radiofix_store.backends.redis.key_values import RedisKeyValues
from radiofix_store.backends.redis.keys import BUCKETS, EVERY_SITE, Keys, site_of
from radiofix_store.backends.redis.log import RedisLog
from radiofix_store.backends.redis.tracks import RedisTracks
from radiofix_store.history.archive import Archive
from radiofix_store.migrations.old_redis import OldRedisTables

_SCAN_COUNT = 5_000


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
        )

    def _opened_sites(self) -> set[str]:
        with self._client.translating_errors():
            return {
                site_of(key.decode())
                for server in self._client.servers()
                for key in if_allowed(list[bytes], server.scan_iter(EVERY_SITE, _SCAN_COUNT)) or ()
                if if_allowed(server.hlen, key)
            }

    def archive(self, site: str) -> Archive:
        return RedisArchive(self._client, Keys(site))

    def old_tables(self, site: str) -> OldRedisTables:
        return OldRedisTables(self._client, Keys(site))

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
