"""The checks that every request passes first, and the headers that every response carries."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from radiofix_dashboard.access import Access, is_loopback

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_SET_BY_PROXIES = ("forwarded", "via", "x-forwarded-for", "x-forwarded-proto", "x-real-ip")


class Guard:
    """Keeps other sites' pages out, also by DNS rebinding, and plain HTTP off the network."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access, self._headers = app, access, HEADERS
        if access.ingress:  # the sidebar shows it in a frame
            policy = HEADERS["Content-Security-Policy"].replace(
                "ancestors 'none'", "ancestors 'self'"
            )
            self._headers = HEADERS | {"Content-Security-Policy": policy}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        if self._access.ingress:
            cause = self._refuse_others(scope)
        else:
            check = self._refuse_public if self._access.public else self._refuse_local
            cause = check(Headers(scope=scope))
        answer = JSONResponse({"detail": cause}, 403) if cause else self._app
        await answer(scope, receive, send_with_headers)

    def _refuse_others(self, scope: Scope) -> str | None:
        if (scope.get("client") or [None])[0] != self._access.ingress:
            return "open this dashboard from Home Assistant's sidebar"
        return _foreign(Headers(scope=scope), None)  # Home Assistant's own address is not known

    def _refuse_local(self, headers: Headers) -> str | None:
        if not is_loopback(_host(headers)) or any(name in headers for name in _SET_BY_PROXIES):
            return (
                "this dashboard serves only its own machine; to reach it by another name or"
                " through a proxy, start it with --public-url"
            )
        return _foreign(headers, frozenset([f"http://{headers['host']}"]))

    def _refuse_public(self, headers: Headers) -> str | None:
        if _host(headers) not in self._access.hosts:
            return "the Host header is not that of --public-url; a proxy must pass it on"
        if not self._access.cert_file and headers.get("x-forwarded-proto") != "https":
            return "HTTPS is required; a proxy must send X-Forwarded-Proto: https"
        return _foreign(headers, self._access.origins)


def _host(headers: Headers) -> str | None:
    try:
        return urlsplit(f"//{headers.get('host', '')}").hostname
    except ValueError:
        return None


def _foreign(headers: Headers, origins: frozenset[str] | None) -> str | None:
    """Browsers leave Origin off a plain GET, but then say where it comes from in Sec-Fetch-Site."""
    elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    by_script = elsewhere and headers.get("sec-fetch-mode") != "navigate"
    if by_script or (
        origins is not None and "origin" in headers and headers["origin"] not in origins
    ):
        return "requests from another site's pages are refused"
    return None
