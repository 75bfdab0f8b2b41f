"""Upgrades that need the estimator, which the store may not import."""
