"""An address that comes to lead to another server, as a DNS name does in a failover."""

from urllib.parse import urlsplit

from tests.support.proxy import HOST, Proxy


class MovableProxy(Proxy):
    def lead_to(self, url):
        """Send new connections to another local server. Open ones stay where they are."""
        self._target = (HOST, urlsplit(url).port)
