"""What the `radiofix` and `radiofix-agent` commands share."""

from radiofix_broker.commands.groups import App
from radiofix_broker.commands.options import DEFAULT_SITE, LinkOptions, SiteOption
from radiofix_broker.commands.running import run, stop_on_signal

__all__ = ["DEFAULT_SITE", "App", "LinkOptions", "SiteOption", "run", "stop_on_signal"]
