"""Indoor positioning: the command, what joins the parts, and the library's names.

>>> model = radiofix.fit("survey.csv")
>>> radiofix.locate(model, "scans.csv")
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from radiofix_estimator import *  # noqa: F403
else:
    from radiofix_estimator import __all__, __dir__, __getattr__  # noqa: F401
