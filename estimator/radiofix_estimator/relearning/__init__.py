"""Repairs a model from unlabelled scans, as its building changes. See docs/internals/repairs.md."""
