"""The layout for fits of a site's stored survey."""

from radiofix_estimator.core.layout import Layout
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.model import Model
from radiofix_estimator.model.summary import given_positions
from radiofix_estimator.surveys.description import Log
from radiofix_estimator.training.layouts import layout_of, with_positions
from radiofix_store import Store


def stored_layout(store: Store, survey: Scans, active: Model | None, log: Log) -> Layout:
    """The site's drawing and positions. If it has no positions, the active model's are kept."""
    layout = layout_of(survey, store.site.get(), None, log)
    if active and not layout.transmitters:
        return with_positions(layout, survey, given_positions(active))
    return layout
