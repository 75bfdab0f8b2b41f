"""Enrolling, grouping, finding and forgetting devices."""
