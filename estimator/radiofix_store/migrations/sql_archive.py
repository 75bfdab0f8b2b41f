"""Making the tables of a history database, or bringing those of format 2 up to date."""

from typing import TYPE_CHECKING

import sqlalchemy as sa

from radiofix_store.history.records import Total
from radiofix_store.history.sql_tables import BLOCKS, METADATA, ROW_BYTES, SITES, STAYS, TOTALS
from radiofix_store.migrations import archive_2

if TYPE_CHECKING:
    from radiofix_store.history.sql import SqlArchive


def make_tables(connection: sa.Connection, archive: "SqlArchive") -> None:
    """For all sites, in a transaction that excludes others. One may have done it meanwhile."""
    has_table = sa.inspect(connection).has_table
    is_old = has_table(SITES.name) and not has_table(BLOCKS["point_segments"].name)
    METADATA.create_all(connection)
    if not is_old:
        return
    for column in (SITES.c.size, STAYS.c.resumed):
        definition = sa.schema.CreateColumn(column).compile(connection)
        connection.exec_driver_sql(f"ALTER TABLE {column.table.name} ADD COLUMN {definition}")
    for index in STAYS.indexes:
        index.create(connection, checkfirst=True)
    sites = sa.union(*(sa.select(table.c.site) for table in (SITES, *BLOCKS.values())))
    for site in connection.scalars(sites).all():
        held = archive.within(connection, site)
        archive_2.upgrade(held, _totals_with_no_usage(connection, site))
        held.put_site(size=sum(_size(connection, site, table) for table in ROW_BYTES))


def _totals_with_no_usage(connection: sa.Connection, site: str) -> list[Total]:
    c, usage = TOTALS.c, BLOCKS["usage"].c
    days = sa.select(usage.day).where(usage.site == site)
    query = sa.select(TOTALS).where(c.site == site, (c.hour // 24).not_in(days)).order_by(c.hour)
    return [Total(row.hour, row.floor or None, *row[3:]) for row in connection.execute(query)]


def _size(connection: sa.Connection, site: str, table: sa.Table) -> int:
    own = sa.func.length(table.c.packed) if "packed" in table.c else sa.literal(0)
    query = sa.select(sa.func.sum(own + ROW_BYTES[table])).where(table.c.site == site)
    return int(connection.scalar(query) or 0)
