"""A method as a user gives it: by name, as a `Method` class, or as a scikit-learn estimator."""

from typing import NamedTuple

from radiofix_estimator.methods import METHODS, imported, parse_method
from radiofix_estimator.methods.base import Method, Settings
from radiofix_estimator.methods.scikit_learn import PROTOTYPE, Estimator, adapter, estimator_name
from radiofix_schemas.errors import RadiofixError

MethodLike = str | type[Method] | Estimator


class Choice(NamedTuple):
    """A method that is ready to fit."""

    name: str  # in the table of methods, or else `module:Class` or an estimator's class
    method: type[Method]
    given: Settings


def choose(method: MethodLike) -> Choice:
    """Understand `knn:k=6`, `module:Class`, a class or an estimator."""
    name, given = parse_method(method) if isinstance(method, str) else ("", {})
    found = imported(name) if name else method
    if isinstance(found, type) and issubclass(found, Method):
        path = f"{found.__module__}:{found.__qualname__}"
        ours = next((key for key, listed in METHODS.items() if listed == path), path)
        return Choice(name or ours, found, given)
    if not isinstance(found, Estimator):
        raise RadiofixError(
            f"{name or f'{found!r:.60}'} is not a subclass of radiofix.Method, a scikit-learn"
            f" estimator, or one of {', '.join(METHODS)}"
        )
    estimator = found() if isinstance(found, type) else found
    name = name or estimator_name(estimator)
    return Choice(name, adapter(estimator), {PROTOTYPE: estimator, **given})
