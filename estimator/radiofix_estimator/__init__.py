"""Surveys, methods, tracking and evaluation."""
