"""The checks that every request passes first, and the headers that every response carries."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY, RequestBodyLimitMiddleware
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from radiofix_dashboard import ichnaea
from radiofix_dashboard.access import Access, is_loopback

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:;"
    " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors {}"
)
HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_SET_BY_PROXIES = ("forwarded", "via", "x-forwarded-for", "x-forwarded-proto", "x-real-ip")
_FOREIGN = "radiofix.foreign"


def is_foreign(scope: Scope) -> bool:
    """Whether a request is from a page of one of the site's web origins, and so needs a token."""
    return _FOREIGN in scope


def refusal(
    scope: Scope, status: int, cause: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    """An error, in the form that the clients of its path can read."""
    if scope["path"] == ichnaea.PATH:
        failure = ichnaea.failure(status, cause)
        return JSONResponse(failure.model_dump(), failure.error.code, headers)
    return JSONResponse({"detail": cause}, status, headers)


class Guard:
    """Keeps other sites' pages out, also by DNS rebinding, and plain HTTP off the network.

    It lets in those of `web_origins`, except under ingress, which would not pass them on.
    """

    def __init__(
        self, app: ASGIApp, access: Access, web_origins: Callable[[], tuple[str, ...]]
    ) -> None:
        self._app, self._access = app, access
        self._web_origins = tuple if access.ingress else web_origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, named, answer = Headers(scope=scope), self._web_origins(), self._app
        # Home Assistant's sidebar shows it in a frame.
        ancestors = "'self'" if self._access.ingress else " ".join(named) or "'none'"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                policy = {"Content-Security-Policy": POLICY.format(ancestors)}
                MutableHeaders(scope=message).update(HEADERS | policy)
            await send(message)

        cause = self._refuse(scope, headers)
        if not cause and _from_elsewhere(headers, self._own_origins(headers)):
            if headers.get("origin") in named:
                scope[_FOREIGN], answer = True, _with_cors(self._app, named)
            else:
                cause = "requests from another site's pages are refused, unless in web-origins"
        answer = refusal(scope, 403, cause) if cause else answer
        await answer(scope, receive, send_with_headers)

    def _refuse(self, scope: Scope, headers: Headers) -> str | None:
        access = self._access
        if access.ingress:
            if (scope.get("client") or [None])[0] != access.ingress:
                return "open this dashboard from Home Assistant's sidebar"
        elif not access.public:
            if not is_loopback(_host(headers)) or any(name in headers for name in _SET_BY_PROXIES):
                return (
                    "this dashboard serves only its own machine; to reach it by another name or"
                    " through a proxy, start it with --public-url"
                )
        elif _host(headers) not in access.hosts:
            return "the Host header is not that of --public-url; a proxy must pass it on"
        elif not access.cert_file and headers.get("x-forwarded-proto") != "https":
            return "HTTPS is required; a proxy must send X-Forwarded-Proto: https"
        return None

    def _own_origins(self, headers: Headers) -> frozenset[str] | None:
        if self._access.ingress:  # Home Assistant's own address is not known
            return None
        return self._access.origins or frozenset([f"http://{headers['host']}"])


class BodyLimit:
    """Starlette's limit on a request's size, with a refusal that says what the limit is."""

    def __init__(self, app: ASGIApp, max_body_size: int) -> None:
        self._app = RequestBodyLimitMiddleware(app, max_body_size)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = False

        async def explaining(message: Message) -> None:
            nonlocal refused
            if message["type"] == "http.response.start" and message["status"] == 413:
                refused, limit = True, scope[MAX_BODY_SIZE_SCOPE_KEY]
                cause = f"the request is too large: this route takes at most {limit:,} bytes"
                await refusal(scope, 413, cause)(scope, receive, send)
            elif not refused:
                await send(message)

        await self._app(scope, receive, explaining)


@lru_cache(maxsize=1)
def _with_cors(app: ASGIApp, origins: tuple[str, ...]) -> ASGIApp:
    """It allows no credentials, so a browser sends no cookie."""
    return CORSMiddleware(
        app,
        allow_origins=origins,
        allow_methods=["*"],
        allow_headers=["Authorization", "If-Match"],
        allow_private_network=True,
        expose_headers=["Content-Disposition", "ETag", "Retry-After"],
    )


def _host(headers: Headers) -> str | None:
    try:
        return urlsplit(f"//{headers.get('host', '')}").hostname
    except ValueError:
        return None


def _from_elsewhere(headers: Headers, own: frozenset[str] | None) -> bool:
    """Browsers leave Origin off a plain GET, but then say where it comes from in Sec-Fetch-Site."""
    elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    by_script = elsewhere and headers.get("sec-fetch-mode") != "navigate"
    return by_script or (own is not None and "origin" in headers and headers["origin"] not in own)
