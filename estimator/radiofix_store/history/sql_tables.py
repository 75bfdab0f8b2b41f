"""The tables of a history database. They are a stored format, which others may read."""

import sqlalchemy as sa

from radiofix_store.history.archive import BlockTable

METADATA = sa.MetaData()
LONG = sa.text("until - since > 3600")  # few stays are, so these have an index of their own


def _blocks(name: str, period: str, key: str, width: type[sa.Integer] = sa.Integer) -> sa.Table:
    """The key starts with the time, so that a query costs the same however much else is kept."""
    return sa.Table(
        f"radiofix_{name}",
        METADATA,
        sa.Column("site", sa.Text, primary_key=True),
        sa.Column(period, width, primary_key=True),
        sa.Column(key, sa.Text, primary_key=True),
        sa.Column("packed", sa.LargeBinary, nullable=False),
    )


SITES = sa.Table(
    "radiofix_sites",
    METADATA,
    sa.Column("site", sa.Text, primary_key=True),
    sa.Column("notes", sa.Text, nullable=False),  # JSON, with the format's version
    sa.Column("size", sa.BigInteger, nullable=False, server_default="0"),  # in bytes, a running sum
)
BLOCKS: dict[BlockTable, sa.Table] = {
    "points": _blocks("points", "hour", "device"),
    "events": _blocks("events", "hour", "device"),
    "point_segments": _blocks("point_segments", "slot", "name", sa.BigInteger),
    "event_segments": _blocks("event_segments", "slot", "name", sa.BigInteger),
    "usage": _blocks("usage", "day", "group"),
}
STAYS = sa.Table(
    "radiofix_stays",
    METADATA,
    sa.Column("site", sa.Text, primary_key=True),
    sa.Column("device", sa.Text, primary_key=True),
    sa.Column("until", sa.Double, primary_key=True),
    sa.Column("floor", sa.Text, primary_key=True),  # empty in a site with no floors
    sa.Column("zone", sa.Text, primary_key=True),
    sa.Column("since", sa.Double, nullable=False),
    sa.Column("resumed", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index("radiofix_stays_by_end", "site", "until"),
    sa.Index("radiofix_long_stays", "site", "until", sqlite_where=LONG, postgresql_where=LONG),
    sqlite_with_rowid=False,
)
TOTALS = sa.Table(  # a copy of the usage of all devices, for those who read with SQL
    "radiofix_totals",
    METADATA,
    sa.Column("site", sa.Text, primary_key=True),
    sa.Column("hour", sa.Integer, primary_key=True),
    sa.Column("floor", sa.Text, primary_key=True),
    sa.Column("zone", sa.Text, primary_key=True),
    sa.Column("occupied_seconds", sa.Double, nullable=False),
    sa.Column("device_seconds", sa.Double, nullable=False),
    sa.Column("peak", sa.Integer, nullable=False),
    sa.Column("visits", sa.Integer, nullable=False),
    sqlite_with_rowid=False,
)

# About what a row takes on disk with its indexes, in bytes; a block's own bytes are extra.
ROW_BYTES = dict.fromkeys(BLOCKS.values(), 100) | {STAYS: 110, TOTALS: 50}
