"""A site's findings, as far as its store alone shows them."""

import time

from radiofix_site.health.storage import check_store


def stored_findings(store):
    """About history, the workers' services, webhooks and shared names."""
    found = check_store(store, time.time())
    return [one for one in found if one.code not in ("store_at_risk", "scans_dropped")]
