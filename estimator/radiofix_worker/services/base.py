"""The interface that every background service fills."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar

from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.pipeline.snapshot import SiteSnapshot


class Service(ABC):
    """Work on one site that is done in rounds, on a thread that the runner gives it.

    A new instance is made whenever a worker takes the lease, and after a failure. So whatever
    must outlast that belongs in the store.
    """

    name: ClassVar[str]
    seconds: ClassVar[float]  # between rounds
    leased: ClassVar[bool] = True  # one worker runs it for the site; else each runs its own
    stuck_seconds: ClassVar[float] = 60.0  # the watchdog gives up on a longer round

    @staticmethod
    def parts(snapshot: SiteSnapshot) -> Collection[str]:  # noqa: ARG004
        """A name for each instance that the site needs now. A lone one has the empty name."""
        return [""]

    def __init__(self, pipeline: Pipeline, part: str = "") -> None:
        self.pipeline, self.site, self.part = pipeline, pipeline.site, part

    @abstractmethod
    def run(self) -> bool | None:
        """Do one round. True asks for the next at once.

        A RadiofixError is trouble outside of radiofix, so the same instance tries again.
        """

    def stop(self) -> None:  # noqa: B027
        """End what it has begun. It is called once, after its last round."""
