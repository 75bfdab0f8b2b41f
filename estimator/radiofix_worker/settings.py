"""What an operator can set on a worker."""

import os
import socket
from dataclasses import dataclass, field


def default_name() -> str:
    """The host and process, which tells workers apart."""
    return f"{socket.gethostname()[:50]}-{os.getpid()}"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Give every worker of a site the same settings, apart from its name."""

    name: str = field(default_factory=default_name)
    tracker: str = "bayes"
    max_age: float = 1.5  # seconds that a scan may wait, so that no answer is 2 s old
    max_devices: int = 100_000  # of each site
    history_days: float = 7.0  # 0 keeps none
    history_mb: float = 256.0  # of each site
    sinks: tuple[str, ...] = ()  # keys of radiofix_sinks.SINKS

    @property
    def history_seconds(self) -> float:
        """How long history is kept."""
        return self.history_days * 86_400
