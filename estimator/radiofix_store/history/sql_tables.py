"""The tables of a history database. They are a stored format, which others may read."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    text,
)

from radiofix_store.history.archive import BlockTable

METADATA = MetaData()
LONG = text("until - since > 3600")  # few stays are, so these have an index of their own


def _blocks(name: BlockTable, period: str, key: str, width: type[Integer] = Integer) -> Table:
    """The key starts with the time, so that a query costs the same however much else is kept."""
    return Table(
        f"radiofix_{name}",
        METADATA,
        Column("site", Text, primary_key=True),
        Column(period, width, primary_key=True),
        Column(key, Text, primary_key=True),
        Column("packed", LargeBinary, nullable=False),
    )


SITES = Table(
    "radiofix_sites",
    METADATA,
    Column("site", Text, primary_key=True),
    Column("notes", Text, nullable=False),  # JSON, with the format's version
    Column("size", BigInteger, nullable=False, server_default="0"),  # in bytes, a running sum
)
BLOCKS: dict[BlockTable, Table] = {
    "points": _blocks("points", "hour", "device"),
    "events": _blocks("events", "hour", "device"),
    "point_segments": _blocks("point_segments", "slot", "name", BigInteger),
    "event_segments": _blocks("event_segments", "slot", "name", BigInteger),
    "usage": _blocks("usage", "day", "group"),
}
STAYS = Table(
    "radiofix_stays",
    METADATA,
    Column("site", Text, primary_key=True),
    Column("device", Text, primary_key=True),
    Column("until", Double, primary_key=True),
    Column("floor", Text, primary_key=True),  # empty in a site with no floors
    Column("zone", Text, primary_key=True),
    Column("since", Double, nullable=False),
    Column("resumed", Boolean, nullable=False, server_default=false()),
    Index("radiofix_stays_by_end", "site", "until"),
    Index("radiofix_long_stays", "site", "until", sqlite_where=LONG, postgresql_where=LONG),
    sqlite_with_rowid=False,
)
TOTALS = Table(  # a copy of the usage of all devices, for those who read with SQL
    "radiofix_totals",
    METADATA,
    Column("site", Text, primary_key=True),
    Column("hour", Integer, primary_key=True),
    Column("floor", Text, primary_key=True),
    Column("zone", Text, primary_key=True),
    Column("occupied_seconds", Double, nullable=False),
    Column("device_seconds", Double, nullable=False),
    Column("peak", Integer, nullable=False),
    Column("visits", Integer, nullable=False),
    sqlite_with_rowid=False,
)

# About what a row takes on disk with its indexes, in bytes; a block's own bytes are extra.
ROW_BYTES = dict.fromkeys(BLOCKS.values(), 100) | {STAYS: 110, TOTALS: 50}
