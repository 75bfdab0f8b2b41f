"""The people who may log in to a site's dashboard."""

import secrets
from collections.abc import Iterable
from typing import Any, Literal

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError
from pydantic import BaseModel

from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.names import check_name
from radiofix_schemas.versions import upgrade
from radiofix_site.limited import Groups, limit_to
from radiofix_store import Store

Role = Literal["viewer", "editor"]
VERSION = 2  # 1 had no groups
MIN_PASSWORD_LENGTH = 10
MAX_PASSWORD_LENGTH = 1_000

_hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)  # OWASP's minimum


class User(BaseModel):
    """A stored login."""

    v: int = VERSION
    role: Role
    groups: Groups = ()
    password_hash: str
    stamp: str  # new with each password, which ends the sessions of the old one


class Users:
    """A site's users, by name."""

    def __init__(self, store: Store) -> None:
        self._documents = store.users

    def put(self, name: str, role: Role, password: str, groups: Iterable[str] = ()) -> None:
        """Create a user, or replace their role, limit and password."""
        if (groups := limit_to(groups)) and role != "viewer":
            raise RadiofixError("only a viewer can be limited to groups")
        if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
            raise RadiofixError(
                f"a password has {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters"
            )
        hashed, stamp = _hasher.hash(password), secrets.token_hex(8)
        user = User(role=role, groups=groups, password_hash=hashed, stamp=stamp)
        self._documents.put(check_name(name, "user"), user.model_dump())

    def get(self, name: str) -> User | None:
        """One user."""
        document = self._documents.get(name)
        return _read(document) if document else None

    def all(self) -> dict[str, User]:
        """Every user, sorted by name."""
        return {name: _read(one) for name, one in sorted(self._documents.all().items())}

    def remove(self, name: str) -> None:
        """Delete a user, which ends their sessions."""
        if not self.get(name):
            raise unknown("user", name, self._documents.all())
        self._documents.put(name, None)

    def verify(self, name: str, password: str) -> User | None:
        """The user, if this is their password. An unknown name takes as long as a known one."""
        user = self.get(name)
        if user is None:
            _hasher.hash(password)
            return None
        try:
            _hasher.verify(user.password_hash, password)
        except VerifyMismatchError:
            return None
        return user


def _read(stored: dict[str, Any]) -> User:
    return User.model_validate(upgrade(stored, stored["v"], VERSION, {1: dict}, "a user"))
