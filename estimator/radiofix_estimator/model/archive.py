"""Dataclasses of arrays as one file: a zip of a JSON document and the arrays' raw bytes."""

import io
import json
import zipfile
import zlib
from dataclasses import fields, is_dataclass
from typing import Any, get_type_hints

import numpy as np
from pydantic import TypeAdapter

from radiofix_schemas.errors import RadiofixError

MAX_BYTES = 512 * 1024 * 1024  # packed or unpacked; the largest map of `auto` takes a fifth
_DOCUMENT = "model.json"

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


class Writer:
    """Builds an archive. The same values always give the same bytes."""

    def __init__(self) -> None:
        self._members: dict[str, bytes] = {}

    def describe(self, value: object, path: str) -> Any:  # noqa: ANN401 (any JSON)
        """A value as JSON, with each array set aside under its path."""
        if is_dataclass(value):
            return {
                field.name: self.describe(getattr(value, field.name), f"{path}/{field.name}")
                for field in fields(value)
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

    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._allowance = MAX_BYTES
        self.document = json.loads(self._read(_DOCUMENT))

    def rebuild(self, kind: Any, described: Any) -> Any:  # noqa: ANN401 (any type, from any JSON)
        """The value of a type from its description."""
        if isinstance(kind, type) and is_dataclass(kind):
            hints = get_type_hints(kind)
            names = (field.name for field in fields(kind))
            return kind(**{name: self.rebuild(hints[name], described[name]) for name in names})
        if isinstance(described, dict) and described.keys() == {"texts"}:
            return np.array(described["texts"], object)
        if isinstance(described, dict) and described.keys() == {"array", "dtype", "shape"}:
            content = self._read(described["array"])
            return np.frombuffer(content, described["dtype"]).reshape(described["shape"]).copy()
        return None if described is None else TypeAdapter(kind).validate_python(described)

    def _read(self, name: str) -> bytes:
        member = self._archive.getinfo(name)
        self._allowance -= member.file_size
        if self._allowance < 0:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES >> 20} MB")
        if member.compress_type != zipfile.ZIP_DEFLATED:
            raise ValueError(f"{name} is not deflated")
        with self._archive.open(member) as content:
            return content.read(member.file_size)
