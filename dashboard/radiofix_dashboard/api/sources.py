"""Letting phones in, and saying who may send levels."""

from pathlib import Path

from fastapi import APIRouter
from pydantic import BaseModel, Field

from radiofix_broker.hosting.mosquitto import logins
from radiofix_broker.hosting.mosquitto.folder import ask_to_reload
from radiofix_broker.hosting.mosquitto.phones import PhoneSettings, phone_settings
from radiofix_broker.hosting.mosquitto.roles import PHONE_ROLES, Role
from radiofix_broker.hosting.mosquitto.server import last_plain_address
from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep
from radiofix_dashboard.dashboard import Dashboard
from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.ingest import HttpSource
from radiofix_schemas.names import Name

router = APIRouter(prefix="/sources", tags=["Sources"], dependencies=EDITORS)


class Sources(BaseModel):
    """Who may send levels."""

    phones: list[str] | None = Field(description="Null unless the broker is that of `up --lan`")
    plain: bool = Field(description="Whether that broker has a listener with no TLS")
    tokens: dict[str, HttpSource] = Field(description="Those that have a source")


class NewPhone(BaseModel):
    """A phone to issue a login for. It is tracked under this name."""

    name: Name
    plain: bool = Field(default=False, description="Use the listener with no TLS")


class IssuedPhone(PhoneSettings):
    """What to enter in the app. It is shown only once."""

    qr: list[str] = Field(description="The rows of the QR code, with 1 for dark")


@router.get("")
def list_sources(dashboard: DashboardDep) -> Sources:
    """The phones that have logins, and the tokens."""
    folder, tokens = (
        dashboard.broker_folder,
        {} if dashboard.access.ingress else dashboard.tokens.all(),
    )
    return Sources(
        phones=_phones(dashboard) if folder else None,
        plain=bool(folder and last_plain_address(folder)),
        tokens={name: token.source for name, token in tokens.items() if token.source},
    )


@router.post("/phones")
def add_phone(phone: NewPhone, dashboard: DashboardDep) -> IssuedPhone:
    """Issue a phone's login on the broker."""
    folder, site = _folder(dashboard), dashboard.store.site_name
    login = logins.Login(
        site=site, name=phone.name, role=Role.PLAIN_PHONE if phone.plain else Role.PHONE
    )
    logins.check_new(folder, site, [phone.name])
    settings = phone_settings(folder, login, logins.new_password())
    logins.issue(folder, {login: settings.password})
    ask_to_reload(folder)
    rows = ["".join(map(str, row)) for row in settings.qr_code().matrix]
    return IssuedPhone(**dict(settings), qr=rows)


@router.delete("/phones", status_code=204)
def revoke_phone(name: str, dashboard: DashboardDep) -> None:
    """Revoke a phone's login, which disconnects it. No other login can be revoked here."""
    if name not in (phones := _phones(dashboard)):
        raise unknown("phone", name, phones)
    logins.revoke(_folder(dashboard), dashboard.store.site_name, [name])
    ask_to_reload(_folder(dashboard))


def _folder(dashboard: Dashboard) -> Path:
    if not dashboard.broker_folder:
        raise RadiofixError("this dashboard does not run the broker: use `radiofix login` there")
    return dashboard.broker_folder


def _phones(dashboard: Dashboard) -> list[str]:
    site, issued = dashboard.store.site_name, logins.logins(_folder(dashboard))
    return sorted(one.name for one in issued if one.site == site and one.role in PHONE_ROLES)
