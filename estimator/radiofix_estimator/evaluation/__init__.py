"""How accurate a site will be, where it is weak, and which method suits it."""

from radiofix_estimator.evaluation.coverage import AreaStats, areas
from radiofix_estimator.evaluation.result import Evaluation
from radiofix_estimator.evaluation.running import DEFAULT_METHODS, evaluate, weak_spots

__all__ = ["DEFAULT_METHODS", "AreaStats", "Evaluation", "areas", "evaluate", "weak_spots"]
