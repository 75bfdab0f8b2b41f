"""The table of methods, and how `--method` names one."""

import pkgutil
from contextlib import suppress

from radiofix_estimator.methods.base import Method, Settings
from radiofix_schemas.errors import RadiofixError

METHODS = {
    "auto": "radiofix_estimator.methods.auto:Auto",
    "nearest": "radiofix_estimator.methods.nearest:Nearest",
    "knn": "radiofix_estimator.methods.knn:Knn",
    "kernel": "radiofix_estimator.methods.kernel:Kernel",
    "histogram": "radiofix_estimator.methods.histogram:Histogram",
    "mlp": "radiofix_estimator.methods.mlp:Mlp",
    "svr": "radiofix_estimator.methods.svr:Svr",
    "propagation": "radiofix_estimator.methods.propagation:Propagation",
}


def parse_method(text: str) -> tuple[str, Settings]:
    """The name and settings in `auto`, `knn:k=6`, `module:Class` or `module:Class:a=1,b=two`."""
    name, _, listed = text.strip().rpartition(":")
    if "=" not in listed:
        name, listed = text.strip(), ""
    if name.lower() in METHODS:
        name = name.lower()
    elif ":" not in name or name.partition(":")[0] in METHODS:
        raise RadiofixError(
            f"{text!r} names no method. Use one of {', '.join(METHODS)}, with any settings"
            " as in knn:k=6, or your own as module:Class"
        )
    settings = {}
    for item in listed.split(",") if listed else ():
        key, _, value = (part.strip() for part in item.partition("="))
        if not key or not value:
            raise RadiofixError(f"method {text!r}: write each setting as name=value, not {item!r}")
        settings[key] = setting_value(value)
    return name, settings


def imported(name: str) -> object:
    """A method of the table, or whatever the user's own `module:Class` names."""
    try:
        return pkgutil.resolve_name(METHODS.get(name, name))
    except (ImportError, AttributeError, ValueError) as error:
        raise RadiofixError(
            f"cannot import the method {name}: {error}. Is its folder on PYTHONPATH?"
        ) from error


def method_class(name: str) -> type[Method]:
    """Import a method of the table, or the user's own `module:Class`."""
    found = imported(name)
    if not (isinstance(found, type) and issubclass(found, Method)):
        raise RadiofixError(f"{name} is not a subclass of radiofix_estimator.methods.base.Method")
    return found


def setting_value(text: str) -> int | float | str:
    """A number, if the text is one."""
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return text
