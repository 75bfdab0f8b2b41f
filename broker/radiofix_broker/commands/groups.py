"""Lets commands share whole groups of options."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from radiofix_schemas.errors import RadiofixError


class App(typer.Typer):
    """Shows each field of a command's dataclass parameter as an option, and passes the dataclass.

    Groups that have a field of the same name share that option.
    """

    def __init__(self, **options: Any) -> None:  # noqa: ANN401
        super().__init__(no_args_is_help=True, add_completion=False, **options)

    def command(self, *arguments: Any, **options: Any) -> Callable[[Any], Any]:  # noqa: ANN401
        register = super().command(*arguments, cls=_Command, **options)
        return lambda function: register(_flattened(function))


class _Command(TyperCommand):
    """Refuses two values for an option that takes one, of which the parser would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:  # noqa: ANN401 (a private class)
        single = [one for one in self.params if isinstance(one, TyperOption) and not one.multiple]
        gathering = copy.copy(self)
        gathering.params = [copy.copy(one) for one in self.params]
        for one in gathering.params:
            one.multiple = isinstance(one, TyperOption)
        given = gathering.make_parser(ctx).parse_args(list(args))[0]
        for one in single:
            if len(set(given.get(one.name) or ())) > 1:  # they are not shown: one may be a password
                names = " or ".join([max(one.opts, key=len), *one.secondary_opts])
                raise RadiofixError(f"give {names} once; it was given twice, with different values")
        return super().parse_args(ctx, args)


def _flattened(command: Callable[..., None]) -> Callable[..., None]:
    own, groups = inspect.signature(command).parameters, {}
    parameters: dict[str, inspect.Parameter] = {}
    for name, parameter in own.items():
        if isinstance(group := parameter.annotation, type) and dataclasses.is_dataclass(group):
            groups[name] = group
        else:
            parameters[name] = parameter
    for group in groups.values():  # last, so that a command's own options head its help
        parameters |= inspect.signature(group).parameters

    @functools.wraps(command)
    def gather(**values: object) -> None:
        built = {
            name: group(**{field.name: values[field.name] for field in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        command(**{name: built[name] if name in built else values[name] for name in own})

    flattened: Any = gather
    flattened.__annotations__ = {name: each.annotation for name, each in parameters.items()}
    flattened.__signature__ = inspect.Signature(
        [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in parameters.values()]
    )
    return gather
