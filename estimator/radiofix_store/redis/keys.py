"""The names of a site's keys. They are part of the stored format."""

import zlib
from urllib.parse import quote

from radiofix_store.backend import Stream

BUCKETS = 32  # a site spreads over at most this many cluster nodes


def bucket_of(device: str) -> int:
    """The bucket that holds everything about a device."""
    return zlib.crc32(device.encode()) % BUCKETS


class Keys:
    """Keys that one script touches share a hash tag, and so a cluster slot."""

    def __init__(self, site: str) -> None:
        tag = quote(site, safe="")  # a brace or colon in the name must not reach the tag
        self._tables = f"radiofix:{{{tag}:shelf}}:"
        self._buckets = [f"radiofix:{{{tag}:{bucket}}}:" for bucket in range(BUCKETS)]

    def table(self, name: str) -> str:
        """The hash of a key-value table."""
        return self._tables + name

    def states(self, bucket: int) -> str:
        """A hash of device states."""
        return self._buckets[bucket] + "records"

    def deadlines(self, bucket: int) -> str:
        """A sorted set of devices by deadline."""
        return self._buckets[bucket] + "deadlines"

    def outbox(self, bucket: int) -> str:
        """A sorted set of `device/message` by the time to send it again."""
        return self._buckets[bucket] + "outbox"

    def index(self, bucket: int) -> str:
        """A sorted set of the keys of history chunks, by minute."""
        return self._buckets[bucket] + "chunks"

    def size(self, bucket: int) -> str:
        """A counter of the bytes in history chunks."""
        return self._buckets[bucket] + "size"

    def chunk(self, bucket: int, stream: Stream, minute: int, device: str) -> str:
        """A string to which a minute of a device's history is appended."""
        return f"{self._buckets[bucket]}{stream}/{minute}/{device}"


def chunk_parts(key: bytes) -> tuple[str, int, str]:
    """The stream, minute and device in a chunk's key."""
    stream, minute, device = key.decode().partition("}:")[2].split("/", 2)
    return stream, int(minute), device
