"""Use cases on a site's store, each written once for the command, the dashboard and the worker."""
