"""Signing in through an OpenID Connect provider: the code flow, with PKCE, state and nonce."""

import hashlib
import secrets
import ssl
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple, Self
from urllib.parse import quote, urlsplit

from radiofix_dashboard.users import Role
from radiofix_schemas.errors import RadiofixError
from radiofix_site.limited import Groups, limit_to

TIMEOUT_SECONDS = 5.0
LEEWAY_SECONDS = 120  # between our clock and the provider's
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]

Claims = Mapping[str, Any]
Cause = Literal["down", "stale", "denied", "invalid", "role"]


class SignInError(RadiofixError):
    """The page has words for each `cause`. The text is for the server's log."""

    def __init__(self, cause: Cause, message: str, who: str = "") -> None:
        super().__init__(message)
        self.cause, self.who = cause, who


class Grant(NamedTuple):
    """What people get who have a value in their claim."""

    value: str
    role: Role
    groups: Groups = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `VALUE=editor`, `VALUE=viewer` or `VALUE=viewer:GROUP,GROUP`."""
        value, _, granted = text.rpartition("=")  # a directory's names hold = too
        role, limited, groups = granted.partition(":")
        if value and role == "viewer":
            return cls(value, "viewer", limit_to([groups] if limited else []))
        if value and granted == "editor":
            return cls(value, "editor")
        raise RadiofixError(
            f"--oidc-role is VALUE=editor, VALUE=viewer or VALUE=viewer:GROUP,GROUP, not {text!r}"
        )


class Person(NamedTuple):
    """Someone who has signed in."""

    subject: str  # the provider's id, which unlike a name is unique and never changes
    name: str
    role: Role
    groups: Groups


class Attempt(NamedTuple):
    """The secrets of one sign-in, which wait in a cookie of the browser that began it."""

    state: str
    nonce: str
    verifier: str

    @classmethod
    def new(cls) -> Self:
        return cls(*(secrets.token_urlsafe(32) for _ in cls._fields))


@dataclass(frozen=True, kw_only=True)
class Provider:
    """It is asked afresh at each sign-in, so it may be down at the start, and may change keys."""

    issuer: str
    client: str
    secret: str | None = field(default=None, repr=False)
    claim: str = "groups"
    grants: Sequence[Grant]
    scopes: Sequence[str] = ()
    minutes: float = 60.0  # that a session lasts

    @property
    def stamp(self) -> str:
        """It changes with the provider and the grants, which ends the sessions that they gave."""
        basis = self.issuer, self.client, self.claim, sorted(self.grants)
        return hashlib.sha256(repr(basis).encode()).hexdigest()[:16]

    async def address_for(self, attempt: Attempt, redirect_uri: str) -> str:
        """Where to send the browser."""
        from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
        from authlib.oauth2.rfc7636 import create_s256_code_challenge

        address: str = prepare_grant_uri(
            (await self._discover())["authorization_endpoint"],
            self.client,
            "code",
            redirect_uri,
            " ".join(dict.fromkeys(["openid", "profile", "email", *self.scopes])),
            attempt.state,
            nonce=attempt.nonce,
            code_challenge=create_s256_code_challenge(attempt.verifier),
            code_challenge_method="S256",
        )
        return address

    async def person(self, attempt: Attempt, code: str, redirect_uri: str) -> Person:
        """Who the browser's code is of. A claim that the ID token lacks is sought in UserInfo."""
        known = await self._discover()
        tokens = await self._redeem(known, attempt, code, redirect_uri)
        claims = self._verified(tokens, await _ask(known["jwks_uri"]), known["issuer"], attempt)
        if not _values(claims, self.claim) and "userinfo_endpoint" in known:
            bearer = {"Authorization": f"Bearer {tokens.get('access_token')}"}
            more = await _ask(known["userinfo_endpoint"], headers=bearer)
            claims = {**claims, **more} if more.get("sub") == claims["sub"] else claims
        name = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
        values = _values(claims, self.claim)
        if not (own := [grant for grant in self.grants if grant.value in values]):
            text = f"no --oidc-role fits {name!r}, whose claim {self.claim} holds {values[:20]}"
            raise SignInError("role", text, name)
        limits = [grant.groups for grant in own]
        groups = tuple(sorted({group for limit in limits for group in limit}))
        role: Role = "editor" if any(grant.role == "editor" for grant in own) else "viewer"
        return Person(str(claims["sub"]), name, role, groups if all(limits) else ())

    async def _discover(self) -> Claims:
        issuer = self.issuer.rstrip("/")
        known = await _ask(f"{issuer}/.well-known/openid-configuration")
        if str(known.get("issuer")).rstrip("/") != issuer:
            raise SignInError("invalid", f"{issuer} calls itself {known.get('issuer')!r}")
        if missing := {"authorization_endpoint", "token_endpoint", "jwks_uri"} - known.keys():
            raise SignInError("invalid", f"{issuer} gives no {min(missing)}")
        return known

    async def _redeem(self, known: Claims, attempt: Attempt, code: str, uri: str) -> Claims:
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": uri}
        form["code_verifier"] = attempt.verifier
        methods = known.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
        if self.secret and "client_secret_basic" in methods:
            login = quote(self.client, safe=""), quote(self.secret, safe="")  # RFC 6749 §2.3.1
            return await _ask(known["token_endpoint"], "POST", data=form, auth=login)
        form |= {"client_id": self.client} | ({"client_secret": self.secret} if self.secret else {})
        return await _ask(known["token_endpoint"], "POST", data=form)

    def _verified(self, tokens: Claims, keys: Any, issuer: str, attempt: Attempt) -> Claims:  # noqa: ANN401
        from authlib.oidc.core import CodeIDToken
        from joserfc import jwk, jws, jwt
        from joserfc.errors import JoseError

        registry = jws.JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        expected = {"nonce": attempt.nonce, "client_id": self.client}
        try:
            signed = jwt.decode(
                tokens["id_token"], jwk.KeySet.import_key_set(keys), registry=registry
            )
            options = {"iss": {"value": issuer}, "aud": {"value": self.client}}
            claims = CodeIDToken(signed.claims, signed.header, options, expected)
            claims.validate(leeway=LEEWAY_SECONDS)
        except (JoseError, KeyError, ValueError) as error:
            raise SignInError("invalid", f"its ID token is not valid: {error!r}") from error
        return dict(claims)


def _values(claims: Claims, path: str) -> list[str]:
    """Those of a claim such as `realm_access.roles`. A name may itself hold dots, as a URL does."""
    if path in claims:
        found = claims[path]
        return [one for one in (found if isinstance(found, list) else [found]) if type(one) is str]
    inner = ((path.removeprefix(f"{name}."), one) for name, one in claims.items())
    return [
        v for rest, one in inner if rest != path and type(one) is dict for v in _values(one, rest)
    ]


@cache
def _trust() -> ssl.SSLContext:
    """The system's authorities, which take tens of milliseconds to load."""
    return ssl.create_default_context()


async def _ask(url: str, method: str = "GET", **options: Any) -> Claims:  # noqa: ANN401
    """On the event loop, so that a provider that hangs takes no thread from other requests."""
    import httpx

    try:
        async with httpx.AsyncClient(timeout=TIMEOUT_SECONDS, verify=_trust()) as client:
            response = await client.request(method, url, **options)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise SignInError("down", f"{urlsplit(url).netloc} is out of reach: {error!r}") from error
    if response.is_server_error:
        raise SignInError("down", f"{url} answered {response.status_code}")
    try:
        answer = dict(response.json())
    except (ValueError, TypeError):
        answer = {}
    if not (answer and response.is_success):
        why = str(answer.get("error", "no JSON"))[:100]
        raise SignInError("invalid", f"{url} answered {response.status_code}, with {why!r}")
    return answer
