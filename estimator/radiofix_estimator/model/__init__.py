"""A fitted model: what it answers, and its file."""

from radiofix_estimator.model.model import Model, ModelError

__all__ = ["Model", "ModelError"]
