"""A site's health: the checks that `doctor`, the dashboard, the metrics and the add-on share."""
