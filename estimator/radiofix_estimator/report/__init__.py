"""An evaluation as a self-contained HTML page."""

from radiofix_estimator.report.page import render
from radiofix_estimator.report.signals import choose_transmitter

__all__ = ["choose_transmitter", "render"]
