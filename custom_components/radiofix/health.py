"""The site's findings that have lasted, and their entries under Repairs."""

import re
import time
from collections.abc import Callable, Mapping, Sequence

from homeassistant.core import HomeAssistant
from homeassistant.helpers import issue_registry
from homeassistant.helpers.issue_registry import IssueSeverity

from .const import DOMAIN, Finding
from .scanners import area_of

PATIENCE_SECONDS = 120.0  # proxies can take a minute to connect after a restart
NO_WORKER = Finding(
    code="no_worker",
    severity="fault",
    cause="radiofix does not answer",
    fix="start or update the add-on, and check the broker",
)
# Those that have words of their own in translations/. The rest are told in the worker's.
_TRANSLATED = [
    "no_worker",
    "all_receivers_down",
    "receivers_down",
    "receivers_deaf",
    "receivers_unused",
    "never_heard",
    "survey_needed",
]
_PASS_BY_THEMSELVES = ("alerts_behind", "history_moving", "history_thinned", "scans_dropped")
_MARKUP = re.compile(r"(`[^`]*`)|([\\\[\]<>*_~&])")


class Health:
    """Whatever a restart causes has passed before it is shown."""

    def __init__(
        self, hass: HomeAssistant, stored: list[Finding], on_change: Callable[[], None]
    ) -> None:
        self._hass, self._on_change = hass, on_change
        self.findings = stored
        self._since = {one["code"]: time.monotonic() - PATIENCE_SECONDS for one in stored}
        self._raised: set[str] = set()
        self._twins: Mapping[str, Sequence[str]] = {}
        self._raise_issues()

    def take(self, found: list[Finding]) -> None:
        """Take in a worker's latest."""
        now = time.monotonic()
        self._since = {one["code"]: self._since.get(one["code"], now) for one in found}
        self.show([one for one in found if now - self._since[one["code"]] >= PATIENCE_SECONDS])

    def show(self, findings: list[Finding]) -> None:
        """Show these at once, in place of all others."""
        if findings != self.findings:
            self.findings = findings
            self._raise_issues()
            self._on_change()

    def note_twins(self, twins: Mapping[str, Sequence[str]]) -> None:
        """Ask which address is right for each of these devices, by name."""
        if twins != self._twins:
            self._twins = twins
            self._raise_issues()

    def close(self) -> None:
        """Withdraw every issue."""
        self.findings, self._twins = [], {}
        self._raise_issues()

    def _raise_issues(self) -> None:
        raised = set()
        for code in {one["code"] for one in self.findings if one["severity"] != "note"}:
            if code not in _PASS_BY_THEMSELVES:
                self._raise_finding([one for one in self.findings if one["code"] == code])
                raised.add(code)
        for name, addresses in self._twins.items():
            issue_registry.async_create_issue(
                self._hass,
                DOMAIN,
                f"twins_{addresses[0]}",
                is_fixable=True,
                severity=IssueSeverity.WARNING,
                translation_key="twins",
                translation_placeholders={"name": name, "text": as_text(name)},
                data={"name": name, "addresses": " ".join(addresses)},
            )
            raised.add(f"twins_{addresses[0]}")
        for over in self._raised - raised:
            issue_registry.async_delete_issue(self._hass, DOMAIN, over)
        self._raised = raised

    def _raise_finding(self, alike: list[Finding]) -> None:
        code, causes = alike[0]["code"], [self._with_areas(one["cause"]) for one in alike]
        is_fault = alike[0]["severity"] == "fault"
        issue_registry.async_create_issue(
            self._hass,
            DOMAIN,
            code,
            is_fixable=False,
            severity=IssueSeverity.ERROR if is_fault else IssueSeverity.WARNING,
            translation_key=code if code in _TRANSLATED else "finding",
            translation_placeholders={
                "title": _capital(causes[0]),
                "cause": " ".join(f"{as_text(_capital(cause))}." for cause in causes),
                "fix": f"{as_text(_capital(alike[0]['fix']))}.",
            },
        )

    def _with_areas(self, text: str) -> str:
        """Name each proxy, which radiofix knows by its address. Its entry outlasts its link."""
        for entry in self._hass.config_entries.async_entries("bluetooth"):
            if source := entry.unique_id:
                area = area_of(self._hass, source)
                text = text.replace(source.lower(), entry.title + f" in {area}" * bool(area))
        return text


def as_text(text: str) -> str:
    """Text for a place that shows Markdown. Only commands in backticks stay marked."""
    return _MARKUP.sub(lambda found: found[1] or f"\\{found[2]}", text)


def _capital(text: str) -> str:
    return text if text.startswith("radiofix") else text[:1].upper() + text[1:]
