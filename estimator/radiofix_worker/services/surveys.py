"""Stores the survey scans that this worker has received."""

from radiofix_worker.services.base import Service

_WAIT_SECONDS = 0.5


class SurveyStoring(Service):
    """A round waits for scans, so there is no pause between two."""

    name, seconds, leased = "surveys", 0.0, False

    def run(self) -> None:
        self.site.surveys.write(self.site.store, _WAIT_SECONDS)
