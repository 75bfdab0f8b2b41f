"""The site's settings."""

from typing import Annotated

from fastapi import APIRouter, Body
from pydantic import BaseModel, Field

from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep
from radiofix_schemas.errors import RadiofixError
from radiofix_site.settings import change_settings, list_settings

router = APIRouter(prefix="/settings", tags=["Settings"], dependencies=EDITORS)

# The operator's to set: one names a file or database of the server's, and with the other an editor
# could erase their own traces.
FIXED = "history", "audit-days"


class Setting(BaseModel):
    """As `radiofix settings` shows it."""

    name: str
    value: str = Field(description="Empty if it has none")
    is_set: bool
    meaning: str
    fixed: bool = Field(description="It can be changed only with the command")


@router.get("")
def get_settings(dashboard: DashboardDep) -> list[Setting]:
    """The settings of the whole site, without those of single devices."""
    listed = (one for one in list_settings(dashboard.store) if one.device is None)
    return [Setting(**one._asdict(), fixed=one.name in FIXED) for one in listed]


@router.patch("", status_code=204)
def set_settings(values: Annotated[dict[str, str | None], Body()], dashboard: DashboardDep) -> None:
    """Set all of these or none. Null brings back the default."""
    if fixed := next((name for name in FIXED if name in values), None):
        raise RadiofixError(f"the setting {fixed} can be changed only with `radiofix settings`")
    change_settings(dashboard.store, values)
