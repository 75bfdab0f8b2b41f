"""The names of a site's keys. They are part of the stored format."""

import zlib
from urllib.parse import quote, unquote

BUCKETS = 32  # a site spreads over at most this many cluster nodes
EVERY_SITE = "radiofix:{*:shelf}:revisions"  # matches one key of each site


def site_of(key: str) -> str:
    """The site that a key belongs to."""
    return unquote(key.split(":")[1].removeprefix("{"))


def bucket_of(device: str) -> int:
    """The bucket that holds everything about a device."""
    return zlib.crc32(device.encode()) % BUCKETS


class Keys:
    """Keys that one script touches share a hash tag, and so a cluster slot."""

    def __init__(self, site: str) -> None:
        tag = quote(site, safe="")  # a brace or colon in the name must not reach the tag
        self._tables = f"radiofix:{{{tag}:shelf}}:"
        self._archive = f"radiofix:{{{tag}:history}}:"
        self.buckets = [f"radiofix:{{{tag}:{bucket}}}:" for bucket in range(BUCKETS)]

    def table(self, name: str) -> str:
        """The hash of a key-value table."""
        return self._tables + name

    def states(self, bucket: int) -> str:
        """A hash of device states."""
        return self.buckets[bucket] + "records"

    def deadlines(self, bucket: int) -> str:
        """A sorted set of devices by deadline."""
        return self.buckets[bucket] + "deadlines"

    def outbox(self, bucket: int) -> str:
        """A sorted set of `device/message` by the time to send it again."""
        return self.buckets[bucket] + "outbox"

    def log(self, bucket: int) -> str:
        """A stream of the site's log."""
        return self.buckets[bucket] + "log"

    def queue(self, name: str) -> str:
        """The stream of a queue."""
        return f"{self._tables}queue:{quote(name, safe='')}"

    def backlog(self, bucket: int) -> str:
        """A sorted set of `device/scan` for the scans that wait for history, in byte order."""
        return self.buckets[bucket] + "backlog"

    def archive(self, name: str) -> str:
        """A key of the history that is kept on Redis."""
        return self._archive + name
