"""The tables of a history database. They are a stored format, which others may read."""

from sqlalchemy import (
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

from radiofix_store.history.blocks import KINDS

METADATA = MetaData()

SITES = Table(
    "radiofix_sites",
    METADATA,
    Column("site", Text, primary_key=True),
    Column("notes", Text, nullable=False),  # JSON, with the format's version
)
# Each key starts with the hour, so that a query costs the same however much else is kept.
BLOCKS = {
    kind: Table(
        f"radiofix_{kind}",
        METADATA,
        Column("site", Text, primary_key=True),
        Column("hour", Integer, primary_key=True),
        Column("device", Text, primary_key=True),
        Column("packed", LargeBinary, nullable=False),
    )
    for kind in KINDS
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
    Index("radiofix_stays_by_end", "site", "until"),
    sqlite_with_rowid=False,
)
TOTALS = Table(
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
USAGE = Table(
    "radiofix_usage",
    METADATA,
    Column("site", Text, primary_key=True),
    Column("day", Integer, primary_key=True),
    Column("group", Text, primary_key=True),  # empty for all devices
    Column("packed", LargeBinary, nullable=False),
)

# About what a row takes on disk with its indexes, in bytes; a block's own bytes are extra.
ROW_BYTES = dict.fromkeys([*BLOCKS.values(), USAGE], 100) | {STAYS: 110, TOTALS: 50}
