"""Machines' tokens. One has a role in the API, or else a source whose levels it may post."""

import hashlib
import hmac
import secrets
import time
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.ingest import HttpSource
from radiofix_schemas.limits import MAX_TIME
from radiofix_schemas.names import check_name
from radiofix_schemas.versions import upgrade
from radiofix_site.limited import Groups, limit_to
from radiofix_store import Store
from radiofix_store.backends.base import REVISIONS
from radiofix_store.tables.documents import TOKENS

VERSION = 2  # 1 had only a source and a proof
MAX_TOKENS = 10_000
USE_WITH_ROLE = "Send it in the header `Authorization: Bearer TOKEN`."

TokenRole = Literal["viewer", "editor", "locate"]


class Token(BaseModel):
    """As it is stored."""

    v: int = VERSION
    source: HttpSource | None = None
    role: TokenRole | None = None
    groups: Groups = ()
    expires: float | None = None
    proof: str  # its hash; for Mist the secret itself, which checking a signature needs

    def has_expired(self) -> bool:
        """Whether its time is up."""
        return self.expires is not None and self.expires <= time.time()


class Named(NamedTuple):
    """A token and its name."""

    name: str
    token: Token


class Tokens:
    """By name. A phone is tracked under the name of its token.

    Checking one costs a single small request to the store, which is what revoking at once takes.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cached: tuple[bytes | None, dict[HttpSource | None, dict[str, Named]]] = None, {}

    def all(self) -> dict[str, Token]:
        """Sorted by name."""
        return {name: _read(one) for name, one in sorted(self._store.tokens.all().items())}

    def issue(
        self,
        name: str,
        source: HttpSource | None = None,
        *,
        role: TokenRole | None = None,
        groups: Iterable[str] = (),
        expires: float | None = None,
    ) -> str:
        """A new token, which cannot be shown again."""
        if (source is None) == (role is None):
            raise RadiofixError("a token has either a role or a source")
        if (groups := limit_to(groups)) and role not in ("viewer", "locate"):
            raise RadiofixError("only the roles viewer and locate can be limited to groups")
        if expires is not None and not time.time() < expires < MAX_TIME:
            raise RadiofixError("a token must expire at a time that is still to come")
        if self._store.tokens.get(check_name(name, "token")):
            raise RadiofixError(f"there is a token named {name!r}: revoke it to issue another")
        if self._store.kv.count(TOKENS) >= MAX_TOKENS:
            raise RadiofixError(f"a site can have at most {MAX_TOKENS:,} tokens")
        token = secrets.token_hex(24)
        proof = token if source == "mist" else _hash(token)
        stored = Token(source=source, role=role, groups=groups, expires=expires, proof=proof)
        self._store.tokens.put(name, stored.model_dump())
        return token

    def revoke(self, name: str) -> None:
        """It stops working at once."""
        if not self._store.tokens.get(name):
            raise unknown("token", name, self._store.tokens.all())
        self._store.tokens.put(name, None)

    def any_for(self, source: HttpSource) -> bool:
        """Whether a source's endpoint is open."""
        return bool(self._by_proof(source))

    def with_role(self, token: str) -> Named | None:
        """A token that has a role, even if it has expired."""
        return self._by_proof(None).get(_hash(token))

    def holder(self, source: HttpSource, token: str) -> str | None:
        """The name of a token, if it is one for this source."""
        found = self._by_proof(source).get(_hash(token))
        return found.name if found and not found.token.has_expired() else None

    def signer(self, body: bytes, signature: str) -> str | None:
        """The name of the secret with which Mist has signed a body: HMAC-SHA256, in hex."""
        for secret, (name, token) in self._by_proof("mist").items():
            expected = hmac.digest(secret.encode(), body, "sha256").hex()
            if hmac.compare_digest(expected.encode(), signature.lower().encode()):
                return None if token.has_expired() else name
        return None

    def _by_proof(self, source: HttpSource | None) -> dict[str, Named]:
        cached = self._cached
        if (revision := self._store.kv.get(REVISIONS, TOKENS)) != cached[0]:
            cached = revision, {}
            for name, token in self.all().items():
                cached[1].setdefault(token.source, {})[token.proof] = Named(name, token)
            self._cached = cached
        return cached[1].get(source, {})


def _read(stored: dict[str, Any]) -> Token:
    return Token.model_validate(upgrade(stored, stored["v"], VERSION, {1: dict}, "a token"))


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
