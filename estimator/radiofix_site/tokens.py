"""The tokens that let other systems and phones post levels by HTTP."""

import hashlib
import hmac
import secrets
from typing import Literal

from pydantic import BaseModel

from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.ingest import HttpSource
from radiofix_schemas.names import check_name
from radiofix_store import Store
from radiofix_store.backends.base import REVISIONS
from radiofix_store.tables.documents import TOKENS

MAX_TOKENS = 10_000


class Token(BaseModel):
    """As it is stored."""

    v: Literal[1] = 1
    source: HttpSource
    proof: str  # its hash; for Mist the secret itself, which checking a signature needs


class Tokens:
    """By name. A phone is tracked under the name of its token."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cached: tuple[bytes | None, dict[HttpSource, dict[str, str]]] = None, {}

    def all(self) -> dict[str, Token]:
        """Sorted by name."""
        return {k: Token.model_validate(v) for k, v in sorted(self._store.tokens.all().items())}

    def issue(self, name: str, source: HttpSource) -> str:
        """A new token, which cannot be shown again."""
        if self._store.tokens.get(check_name(name, "token")):
            raise RadiofixError(f"there is a token named {name!r}: revoke it to issue another")
        if self._store.kv.count(TOKENS) >= MAX_TOKENS:
            raise RadiofixError(f"a site can have at most {MAX_TOKENS:,} tokens")
        token = secrets.token_hex(24)
        stored = Token(source=source, proof=token if source == "mist" else _hash(token))
        self._store.tokens.put(name, stored.model_dump())
        return token

    def revoke(self, name: str) -> None:
        """It stops working at once."""
        if not self._store.tokens.get(name):
            raise unknown("token", name, self._store.tokens.all())
        self._store.tokens.put(name, None)

    def any_for(self, source: HttpSource) -> bool:
        """Whether a source's endpoint is open."""
        return bool(self._names(source))

    def holder(self, source: HttpSource, token: str) -> str | None:
        """The name of a token, if it is one for this source."""
        return self._names(source).get(_hash(token))

    def signer(self, body: bytes, signature: str) -> str | None:
        """The name of the secret with which Mist has signed a body: HMAC-SHA256, in hex."""
        for secret, name in self._names("mist").items():
            expected = hmac.digest(secret.encode(), body, "sha256").hex()
            if hmac.compare_digest(expected.encode(), signature.lower().encode()):
                return name
        return None

    def _names(self, source: HttpSource) -> dict[str, str]:
        """By proof."""
        if (revision := self._store.kv.get(REVISIONS, TOKENS)) != self._cached[0]:
            names: dict[HttpSource, dict[str, str]] = {}
            for name, token in self.all().items():
                names.setdefault(token.source, {})[token.proof] = name
            self._cached = revision, names
        return self._cached[1].get(source, {})


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
