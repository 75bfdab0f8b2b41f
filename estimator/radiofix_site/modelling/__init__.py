"""A site's survey, and fitting, loading and repairing its models."""
