"""Dataclasses of arrays as one file: a zip of a JSON document and the arrays' raw bytes."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, get_args, get_type_hints

import numpy as np
from pydantic import TypeAdapter

from radiofix_schemas.errors import RadiofixError

MAX_BYTES = 512 * 1024 * 1024  # packed or unpacked; the largest map of `auto` takes a fifth
_DOCUMENT = "model.json"
_PLAIN = (np.ndarray, np.generic, dict, list, tuple, str, int, float, type(None))

# What reading bytes that are not a whole archive of the expected shape can raise.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def _attributes(kind: type, tables: Mapping[type, str]) -> dict[str, str]:
    """The attribute for each key of a dataclass, from its table of words `key[=attribute]`."""
    table = {word.split("=")[0]: word.split("=")[-1] for word in tables.get(kind, "").split()}
    if kind not in tables or {*table.values()} != {
        field.name for field in fields(kind) if field.metadata.get("stored", True)
    }:
        raise RadiofixError(f"{kind.__name__} cannot be stored: not all its fields have a key")
    return table


class Writer:
    """Builds an archive, given each class's keys. The same values always give the same bytes."""

    def __init__(self, tables: Mapping[type, str]) -> None:
        self._tables = tables
        self._members: dict[str, bytes] = {}

    def describe(self, value: object, path: str) -> Any:  # noqa: ANN401 (any JSON)
        """A value as JSON, with each array set aside under its path."""
        if not isinstance(value, _PLAIN) or hasattr(value, "_fields"):  # named tuples are classes
            return {
                key: self.describe(getattr(value, attribute), f"{path}/{key}")
                for key, attribute in _attributes(type(value), self._tables).items()
            }
        if not isinstance(value, np.ndarray):
            return value.item() if isinstance(value, np.generic) else value
        if value.dtype == object:
            return {"texts": value.tolist()}
        self._members[path] = value.tobytes()
        return {"array": path, "dtype": value.dtype.str, "shape": value.shape}

    def finish(self, document: dict[str, Any]) -> bytes:
        """The archive of a document and the arrays that it names."""
        members = {_DOCUMENT: json.dumps(document).encode(), **self._members}
        if sum(map(len, members.values())) > MAX_BYTES:
            raise RadiofixError(
                f"the model is over the limit of {MAX_BYTES >> 20} MB; fit a smaller survey"
            )
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, content in members.items():
                member = zipfile.ZipInfo(name)  # dated 1980
                member.create_system = 3  # Unix, wherever it is written
                archive.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=3)
        return packed.getvalue()


class Reader:
    """Opens an archive. Checksums catch damage, and nothing in the file is ever run."""

    def __init__(self, data: bytes, tables: Mapping[type, str]) -> None:
        self._tables = tables
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._bytes_left = MAX_BYTES
        self.document = json.loads(self._read(_DOCUMENT))

    def rebuild(self, kind: Any, described: Any, **kinds: type) -> Any:  # noqa: ANN401 (any type)
        """The value of a type from its description. `kinds` overrides the types of attributes."""
        if isinstance(described, np.ndarray):  # made by a migration
            return described
        choices: list[Any] = (
            [*filter(is_dataclass, get_args(kind))] if isinstance(kind, UnionType) else []
        )
        if described is None and choices and NoneType in get_args(kind):
            return None
        if choices:
            by_keys = {frozenset(_attributes(each, self._tables)): each for each in choices}
            kind = by_keys[frozenset(described)]
        if isinstance(kind, type) and is_dataclass(kind):
            hints = get_type_hints(kind, include_extras=True) | kinds
            keys = _attributes(kind, self._tables).items()
            return kind(**{name: self.rebuild(hints[name], described[key]) for key, name in keys})
        if isinstance(described, dict) and described.keys() == {"texts"}:
            return np.array(described["texts"], object)
        if isinstance(described, dict) and described.keys() == {"array", "dtype", "shape"}:
            content = self._read(described["array"])
            return np.frombuffer(content, described["dtype"]).reshape(described["shape"]).copy()
        return TypeAdapter(kind).validate_python(described)

    def _read(self, name: str) -> bytes:
        member = self._archive.getinfo(name)
        self._bytes_left -= member.file_size
        if self._bytes_left < 0:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES >> 20} MB")
        if member.compress_type != zipfile.ZIP_DEFLATED:
            raise ValueError(f"{name} is not deflated")
        with self._archive.open(member) as content:
            return content.read(member.file_size)
