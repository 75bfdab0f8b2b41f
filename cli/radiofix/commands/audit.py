"""`radiofix audit`."""

from radiofix.options.store import SiteOptions
from radiofix.options.times import SinceOption, UntilOption, time_range
from radiofix.output import OutputOption, write_private_text


def audit(
    where: SiteOptions,
    since: SinceOption = None,
    until: UntilOption = None,
    output: OutputOption = None,
) -> None:
    """Write who signed in, changed, erased, exported or played back what, as CSV."""
    from radiofix_site.audit import as_csv, rows

    with where.open(create=False) as store:
        settings = store.site_settings.get()
        times = time_range(since, until, settings.zone_info if settings.time_zone else None)
        write_private_text(output, [as_csv(rows(store, *times))])
