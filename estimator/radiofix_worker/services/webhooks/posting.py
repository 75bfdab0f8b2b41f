"""One attempt to post to a webhook, signed as in Standard Webhooks."""

import base64
import hmac
import socket
import ssl
import time
from collections.abc import Callable
from functools import cache
from http import HTTPStatus
from ipaddress import ip_address
from typing import NamedTuple

import httpx

from radiofix_schemas.webhooks import SECRET_PREFIX, ForbiddenAddressError, Webhook, check_address
from radiofix_store.tables.queues import Post

TIMEOUT_SECONDS, CONNECT_SECONDS = 15.0, 4.0


class Failure(NamedTuple):
    """Why an attempt failed."""

    text: str
    answered: bool = False  # so the fault may lie with this one post
    retry_after: float = 0.0  # seconds, if the endpoint has asked
    gone: bool = False  # it wants no more


def resolve(host: str) -> list[str]:
    """The addresses of a host, the preferred first."""
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def signature(secret: str, post: Post, timestamp: int) -> str:
    """One of the values of the header `webhook-signature`."""
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    digest = hmac.digest(key, f"{post.id}.{timestamp}.".encode() + post.body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def attempt(
    webhook: Webhook,
    post: Post,
    addresses_of: Callable[[str], list[str]] = resolve,
    transport: httpx.BaseTransport | None = None,
) -> Failure | None:
    """It connects to the very address that it has checked, and never through a proxy."""
    url = httpx.URL(webhook.url)
    host, now = url.raw_host.decode(), int(time.time())
    try:
        addresses = addresses_of(host)
        for address in addresses:
            check_address(ip_address(address))
    except ForbiddenAddressError as error:
        return Failure(str(error))
    except (OSError, UnicodeError):
        return Failure(f"cannot find the host {host}")
    headers = {
        "host": url.netloc.decode(),
        "content-type": "application/json",
        "user-agent": "radiofix",
        "webhook-id": post.id,
        "webhook-timestamp": str(now),
        "webhook-signature": " ".join(
            signature(key, post, now) for key in webhook.secrets(time.time())
        ),
    }
    timeout = httpx.Timeout(TIMEOUT_SECONDS, connect=CONNECT_SECONDS)
    failure = Failure(f"{host} has no address")
    with httpx.Client(
        verify=_tls(), timeout=timeout, trust_env=False, transport=transport
    ) as client:
        for address in addresses:
            try:
                with client.stream(  # so that the answer's body is never read
                    "POST",
                    url.copy_with(host=address),
                    content=post.body,
                    headers=headers,
                    extensions={"sni_hostname": host},
                ) as response:
                    return None if response.is_success else _refusal(response)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                failure = Failure(f"cannot connect to {host}: {error}")
            except httpx.TimeoutException:
                return Failure(f"no answer within {TIMEOUT_SECONDS:g} s", answered=True)
            except httpx.HTTPError as error:
                return Failure(f"the connection failed: {str(error)[:200]}", answered=True)
    return failure


def _refusal(response: httpx.Response) -> Failure:
    status, wait = response.status_code, response.headers.get("retry-after", "")
    text = f"it answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if response.is_redirect:
        text += "; redirects are not followed, so give the final URL"
    busy = status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)
    seconds = float(wait) if wait.isdecimal() else 0.0
    return Failure(text, answered=not busy, retry_after=seconds, gone=status == HTTPStatus.GONE)


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
