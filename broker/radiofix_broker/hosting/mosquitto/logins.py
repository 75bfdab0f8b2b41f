"""The broker's logins. logins.json is the record; Mosquitto's files are written from it."""

import base64
import hashlib
import secrets
import tomllib
from collections.abc import Collection, Iterable, Sequence
from importlib import resources
from itertools import product
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from radiofix_broker.commands import DEFAULT_SITE
from radiofix_broker.hosting.mosquitto.folder import locked, write_private
from radiofix_broker.hosting.mosquitto.roles import PLAIN_ROLES, Role
from radiofix_schemas.errors import RadiofixError, first_fault, unknown
from radiofix_schemas.names import Name, check_name
from radiofix_schemas.topics import discovery_node

# Mosquitto's default. A password is 192 random bits, so stretching it further would add nothing.
_HASH_ROUNDS = 101


class Login(BaseModel, frozen=True):
    """The right to act on a site, under one name, in one role."""

    site: Name
    name: Name
    role: Role
    more_sites: tuple[Name, ...] = ()  # such as those of a worker that serves several

    @property
    def sites(self) -> tuple[str, ...]:
        """Every site that it may act on."""
        return (self.site, *self.more_sites)

    @property
    def username(self) -> str:
        """The name, with `@<site>` on any but the default site. Both are escaped as in a URL."""
        parts = [self.name] if self.site == DEFAULT_SITE else [self.name, self.site]
        return "@".join(quote(part, safe="") for part in parts)


class _Issued(Login, frozen=True):
    password_hash: str


class _Record(BaseModel):
    v: Literal[1] = 1
    logins: list[_Issued] = []


def logins(folder: Path) -> Sequence[Login]:
    """Every login, of every site."""
    return list(_read(folder).values())


def new_password() -> str:
    """A password that cannot be guessed."""
    return secrets.token_hex(24)


def check_new(folder: Path, site: str, names: Iterable[str]) -> None:
    """Refuse a name that is taken, or that Mosquitto's ACL would read as another."""
    taken = {login.name for login in logins(folder) if login.site == site}
    for name in names:
        if check_name(name) != name.strip():
            raise RadiofixError(f"the name {name!r} starts or ends with a space")
        if name in taken:
            raise RadiofixError(
                f"site {site} already has a login named {name!r}: revoke it to issue another"
            )


def issue(folder: Path, passwords: dict[Login, str]) -> None:
    """Add logins, in place of any with the same site and name."""
    with locked(folder):
        issued = _read(folder)
        for login, password in passwords.items():
            issued[login.username] = _Issued(**dict(login), password_hash=_hash(password))
        _write(folder, issued.values())


def revoke(folder: Path, site: str, names: Collection[str]) -> None:
    """Remove all of these logins, or none if one is unknown."""
    with locked(folder):
        issued = {(login.site, login.name): login for login in _read(folder).values()}
        if issued and site not in (sites := {of for of, _ in issued}):
            raise unknown("site", site, sites, hint="see `radiofix login list`")
        for name in names:
            if (site, name) not in issued:
                raise unknown("login", name, (own for of, own in issued if of == site))
        unwanted = {(site, name) for name in names}
        _write(folder, [login for key, login in issued.items() if key not in unwanted])


def _read(folder: Path) -> dict[str, _Issued]:
    path = folder / "logins.json"
    try:
        record = _Record.model_validate_json(path.read_bytes()) if path.exists() else _Record()
    except ValidationError as error:
        raise RadiofixError(f"{path} is damaged: {first_fault(error)}") from error
    return {login.username: login for login in record.logins}


def _write(folder: Path, issued: Collection[_Issued]) -> None:
    write_private(folder / "logins.json", _Record(logins=list(issued)).model_dump_json().encode())
    plain = [login for login in issued if login.role in PLAIN_ROLES]
    for file, admitted in (("passwords", issued), ("plain-passwords", plain)):
        passwords = "".join(f"{login.username}:{login.password_hash}\n" for login in admitted)
        write_private(folder / file, passwords.encode())
    write_private(folder / "acl", _acl(issued).encode())


def role_rules() -> dict[str, dict[str, list[str]]]:
    """By role, the topics that it may read and write."""
    return tomllib.loads(resources.files(__package__).joinpath("acl.toml").read_text("utf-8"))


def _acl(issued: Iterable[Login]) -> str:
    rules = role_rules()
    lines = ["# Written by `radiofix login`; changes here are lost."]
    for login in issued:
        lines += ["", f"user {login.username}"]
        for site, (access, filters) in product(login.sites, rules[login.role].items()):
            fields = {"site": site, "name": login.name, "node": discovery_node(site)}
            lines += [f"topic {access} {each.format_map(fields)}" for each in filters]
    return "\n".join(lines) + "\n"


def _hash(password: str) -> str:
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _HASH_ROUNDS)
    return (
        f"$7${_HASH_ROUNDS}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"
    )
