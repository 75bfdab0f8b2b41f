"""Login sessions. They are kept in the store, so a wall screen outlives a restart."""

import hashlib
import secrets
import threading
from collections import deque
from typing import NamedTuple

from radiofix_dashboard.users import Role, Users
from radiofix_schemas.errors import RadiofixError
from radiofix_store import Store
from radiofix_store.tables.documents import Documents

SESSION_SECONDS = 30 * 24 * 3600
MAX_SESSIONS = 50  # of one user; the oldest are ended
MAX_FAILURES = 5  # for one name from one address, within FAILURE_SECONDS
FAILURE_SECONDS = 60


class TooManyAttemptsError(RadiofixError):
    """A name whose password is being guessed."""


class Visitor(NamedTuple):
    """Whoever made a request. On loopback there is no name."""

    name: str | None
    role: Role


class Sessions:
    """Only the hash of a token is stored."""

    def __init__(self, store: Store) -> None:
        self._users = Users(store)
        self._documents = Documents(store.kv, "sessions")
        self._failures: deque[tuple[float, tuple[str, str]]] = deque()
        self._one_at_a_time = threading.Lock()  # which bounds the memory and CPU of hashing

    def open(self, name: str, password: str, address: str, now: float) -> str | None:
        """A new token, or None if the name or password is wrong. `address` is the client's."""
        if not self._users.get(name):
            name = name.strip()  # a phone's keyboard puts a space after a word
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
        self._make_room(name, now)
        token = secrets.token_urlsafe(32)
        session = {"v": 1, "user": name, "stamp": user.stamp, "until": now + SESSION_SECONDS}
        self._documents.put(_key(token), session)
        return token

    def visitor(self, token: str, now: float) -> Visitor | None:
        """Whose token this is, while it lasts and their password is unchanged."""
        session = self._documents.get(_key(token))
        if session is None or session["until"] < now:
            return None
        user = self._users.get(session["user"])
        if user is None or user.stamp != session["stamp"]:
            return None
        return Visitor(session["user"], user.role)

    def close(self, token: str) -> None:
        """End a session."""
        self._documents.put(_key(token), None)

    def _make_room(self, name: str, now: float) -> None:
        newest_first = sorted(self._documents.all().items(), key=lambda item: -item[1]["until"])
        own = [key for key, session in newest_first if session["user"] == name]
        expired = [key for key, session in newest_first if session["until"] < now]
        for key in {*own[MAX_SESSIONS - 1 :], *expired}:
            self._documents.put(key, None)


def _key(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
