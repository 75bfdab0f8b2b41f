"""Rules, their alerts, and webhooks."""

import time
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Response
from pydantic import BaseModel, Field

from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep, Upload, takes, viewer
from radiofix_dashboard.sessions import Visitor
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.messages import Alert
from radiofix_schemas.rules import MAX_FILE_BYTES, Rule, RuleFile
from radiofix_schemas.webhooks import Endpoint
from radiofix_site.alerts import webhooks
from radiofix_site.alerts.rules import save_rules
from radiofix_site.health.rules import why_not_each
from radiofix_store.tables.alerts import Acknowledgement

router = APIRouter(tags=["Alerts"])


class RaisedAlert(BaseModel):
    """An alert, and what has become of it."""

    fired: Alert
    cleared: Alert | None
    acknowledged: Acknowledgement | None


class ListedRule(BaseModel):
    """A rule, and what to say of it."""

    rule: Rule
    text: str
    doubt: str | None = Field(description="Why it cannot fire")


class Secret(BaseModel):
    """It signs a webhook's posts, and is shown only once."""

    secret: str | None = Field(description="Null for a webhook that was only changed")


@router.get("/alerts")
def list_alerts(dashboard: DashboardDep, *, cleared: bool = True) -> list[RaisedAlert]:
    """Those that are open, and those that have `cleared` within history-days; the newest first."""
    raised = dashboard.store.alerts.all()
    return [RaisedAlert(**one._asdict()) for one in raised if cleared or not one.cleared]


@router.post("/alerts/{alert}/acknowledge", status_code=204, dependencies=EDITORS)
def acknowledge(
    alert: str, dashboard: DashboardDep, visitor: Annotated[Visitor, Depends(viewer)]
) -> None:
    """Say that someone has seen an alert. It stays open until its condition ends."""
    if not dashboard.store.alerts.acknowledge(
        alert, Acknowledgement(t=time.time(), by=visitor.signature)
    ):
        raise HTTPException(404, "there is no such alert")


@router.get("/rules")
def list_rules(dashboard: DashboardDep) -> list[ListedRule]:
    """By name."""
    models = dashboard.models.all().values()
    found = {} if dashboard.groups else why_not_each(dashboard.store, models)  # it names devices
    doubtful, rules = {name: one.cause for name, one in found.items()}, dashboard.store.rules.all()
    return [ListedRule(rule=one, text=str(one), doubt=doubtful.get(one.name)) for one in rules]


@router.post("/rules", status_code=204, dependencies=EDITORS)
def save_rule(
    rule: Rule, dashboard: DashboardDep, replacing: str | None = None, time_zone: str | None = None
) -> None:
    """Add a rule, or put it in place of the one that is named `replacing`.

    If it has hours, a site that has no time zone takes `time_zone`.
    """
    if replacing is None and any(one.name == rule.name for one in dashboard.store.rules.all()):
        raise RadiofixError(f"there is a rule named {rule.name!r} already")
    save_rules(dashboard.store, [rule], renaming=replacing, time_zone=time_zone)


@router.delete("/rules", status_code=204, dependencies=EDITORS)
def remove_rule(name: str, dashboard: DashboardDep) -> None:
    """Remove a rule. Its open alerts clear."""
    save_rules(dashboard.store, [], remove=[name])


@router.get("/rules/file", response_model=RuleFile)
def export_rules(dashboard: DashboardDep) -> Response:
    """All rules, as one file."""
    return Response(
        RuleFile(rules=dashboard.store.rules.all()).text(),
        media_type="application/json",
        headers={"Content-Disposition": 'attachment; filename="rules.json"'},
    )


@router.put(
    "/rules/file",
    status_code=204,
    dependencies=EDITORS,
    max_body_size=MAX_FILE_BYTES,
    openapi_extra=takes("application/json", {"$ref": "#/components/schemas/RuleFile"}),
)
def import_rules(dashboard: DashboardDep, body: Upload) -> None:
    """Store a file's rules, in place of any with the same names."""
    save_rules(dashboard.store, RuleFile.parse(body, "the file of rules").rules)


@router.get("/webhooks", dependencies=EDITORS)
def list_webhooks(dashboard: DashboardDep) -> list[webhooks.WebhookReport]:
    """By name, each with its last delivery and its last error."""
    return webhooks.webhook_reports(dashboard.store)


@router.post("/webhooks", dependencies=EDITORS)
def save_webhook(endpoint: Endpoint, dashboard: DashboardDep, *, new: bool = False) -> Secret:
    """Add a webhook or, unless it must be `new`, change the one of that name."""
    if new and dashboard.store.webhooks.get(endpoint.name):
        raise RadiofixError(f"there is a webhook named {endpoint.name!r} already")
    return Secret(secret=webhooks.set_webhook(dashboard.store, endpoint))


@router.post("/webhooks/rotate", dependencies=EDITORS)
def rotate_secret(name: str, dashboard: DashboardDep) -> Secret:
    """Give a webhook a new secret. For a day, posts are signed with the old one too."""
    return Secret(secret=webhooks.rotate_secret(dashboard.store, name))


@router.post("/webhooks/test", status_code=204, dependencies=EDITORS)
def try_webhook(name: str, dashboard: DashboardDep) -> None:
    """Have a worker post a test. If that fails, the answer says why."""
    webhooks.try_webhook(dashboard.store, name)


@router.delete("/webhooks", status_code=204, dependencies=EDITORS)
def remove_webhook(name: str, dashboard: DashboardDep) -> None:
    """Remove a webhook, and all that waits for it."""
    webhooks.remove_webhook(dashboard.store, name)
