"""Login sessions. They are kept in the store, so a wall screen outlives a restart."""

import hashlib
import secrets
import threading
from collections import deque
from typing import Any, Literal, NamedTuple

from radiofix_dashboard.provider import Person, Provider
from radiofix_dashboard.users import Users
from radiofix_schemas.errors import RadiofixError
from radiofix_site.limited import Groups
from radiofix_site.tokens import TokenRole
from radiofix_store import Store
from radiofix_store.tables.documents import Documents

SESSION_SECONDS = 30 * 24 * 3600
MAX_SESSIONS = 50  # of one user; the oldest are ended
MAX_FAILURES = 5  # for one name from one address, within FAILURE_SECONDS
FAILURE_SECONDS = 60

Via = Literal["password", "provider", "token", "loopback", "home-assistant"]


class TooManyAttemptsError(RadiofixError):
    """A name whose password is being guessed."""


class Visitor(NamedTuple):
    """Whoever made a request. On loopback there is no name."""

    name: str | None
    role: TokenRole
    via: Via
    groups: Groups = ()

    @property
    def signature(self) -> str | None:
        """The name, told apart from a local user's by a character that those cannot have."""
        return f"{self.via}/{self.name}" if self.via in ("provider", "token") else self.name


class Sessions:
    """Only the hash of a token is stored."""

    def __init__(self, store: Store, provider: Provider | None = None) -> None:
        self._users, self._stamp = Users(store), provider and provider.stamp
        self._documents = Documents(store.kv, "sessions")
        self._failures: deque[tuple[float, tuple[str, str]]] = deque()
        self._one_at_a_time = threading.Lock()  # which bounds the memory and CPU of hashing

    def user_named(self, typed: str) -> str | None:
        """The user who is meant, if there is one. A phone's keyboard puts a space after a word."""
        return next((name for name in (typed, typed.strip()) if self._users.get(name)), None)

    def open(self, name: str, password: str, address: str, now: float) -> str | None:
        """A new token, or None if the name or password is wrong. `address` is the client's."""
        name = self.user_named(name) or name.strip()
        attempt = name, address
        with self._one_at_a_time:
            while self._failures and self._failures[0][0] < now - FAILURE_SECONDS:
                self._failures.popleft()
            if sum(failed == attempt for _, failed in self._failures) >= MAX_FAILURES:
                raise TooManyAttemptsError("too many wrong passwords; try again in a minute")
            user = self._users.verify(name, password)
            if user is None and password != password.strip():  # as when it is pasted
                user = self._users.verify(name, password.strip())
            if user is None:
                self._failures.append((now, attempt))
                return None
        return self._add({"user": name, "stamp": user.stamp, "until": now + SESSION_SECONDS}, now)

    def open_for(self, person: Person, seconds: float, now: float) -> str:
        """A new token for someone whom the provider vouches for. No local name holds a slash."""
        session = {"user": f"provider/{person.subject}", "stamp": self._stamp, "person": person}
        return self._add(session | {"until": now + seconds}, now)

    def visitor(self, token: str, now: float) -> Visitor | None:
        """Whose token this is, while it lasts and their password or provider is unchanged."""
        session = self._documents.get(_key(token))
        if session is None or session["until"] < now:
            return None
        if "person" in session:
            _, name, role, groups = session["person"]
            same = session["stamp"] == self._stamp
            return Visitor(name, role, "provider", tuple(groups)) if same else None
        user = self._users.get(session["user"])
        if user is None or user.stamp != session["stamp"]:
            return None
        return Visitor(session["user"], user.role, "password", user.groups)

    def close(self, token: str) -> None:
        """End a session."""
        self._documents.put(_key(token), None)

    def _add(self, session: dict[str, Any], now: float) -> str:
        self._make_room(session["user"], now)
        token = secrets.token_urlsafe(32)
        self._documents.put(_key(token), {"v": 1} | session)
        return token

    def _make_room(self, name: str, now: float) -> None:
        newest_first = sorted(self._documents.all().items(), key=lambda item: -item[1]["until"])
        own = [key for key, session in newest_first if session["user"] == name]
        expired = [key for key, session in newest_first if session["until"] < now]
        for key in {*own[MAX_SESSIONS - 1 :], *expired}:
            self._documents.put(key, None)


def _key(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
