"""Metrics, logs, probes and the worker's status."""
