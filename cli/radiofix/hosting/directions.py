"""What `radiofix up` prints once it runs: where things are, and what to type next."""

import shlex
from pathlib import Path

from radiofix.hosting.brokers import SiteBroker
from radiofix.hosting.page import Page
from radiofix.options.store import DEFAULT_DATA_DIR
from radiofix_broker.commands import DEFAULT_SITE
from radiofix_store import Store


def directions(
    broker: SiteBroker, page: Page, store: Store, data_dir: Path, password_file: Path | None
) -> str:
    """The text to print. Its commands hold every option that they need, and no password."""
    address = broker.address
    site = None if store.site_name == DEFAULT_SITE else store.site_name
    here = _options(site=site, data_dir=None if data_dir == DEFAULT_DATA_DIR else data_dir)
    link = _options(
        broker=address,
        site=site,
        username=address.username,
        password_file=password_file,
        ca_file=address.ca_file,
    )
    models = store.models.active_ids().values()
    facts = {
        "Dashboard": page.url,
        "Broker": str(address),
        "Store": store.database.name,
        "Model": ", ".join(models) or "none yet: survey in the dashboard, or give --survey FILE",
    }
    if broker.lan:
        steps = {
            "Add a device": f"radiofix login add NAME{here}",
            "Add a phone": f"radiofix login add NAME --role phone{here}",
            "Add a subscriber": f"radiofix login add NAME --role viewer{here}  # an MQTT login",
        }
        if broker.lan.plain_address:
            facts["With no TLS"] = str(broker.lan.plain_address)
            steps["Add a node"] = f"radiofix login add NAME --role plain-gateway{here}"
        if not page.access.public:
            steps["Share the page"] = f"radiofix user add NAME --role editor{here}  # and restart"
    else:
        steps = {
            "Locate a device": f"radiofix agent --device NAME{link}",
            "Watch": f"radiofix watch{link}",
        }
    blocks = ["\n".join(f"  {k:<17}{v}" for k, v in part.items()) for part in (facts, steps)]
    return "\n\n".join([f"\nSite {store.site_name} is running.", *blocks, "Stop with Ctrl-C."])


def _options(**values: object) -> str:
    return "".join(
        f" --{name.replace('_', '-')} {shlex.quote(str(value))}"
        for name, value in values.items()
        if value
    )
