"""A fitted model: what it answers, and its file."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self, get_type_hints

from radiofix_estimator.core.posterior import Located
from radiofix_estimator.core.priors import Priors
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.methods import METHODS, method_class
from radiofix_estimator.methods.base import Method, batched_posterior, offline_mask
from radiofix_estimator.model import archive
from radiofix_estimator.model.calibration import Radius
from radiofix_estimator.model.outside import outside
from radiofix_estimator.model.provenance import Provenance
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind

FORMAT = "radiofix model"
VERSION = 1
_ID_DIGITS = 16


class ModelError(RadiofixError):
    """A model that cannot be read or written."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """All that was learnt from one survey."""

    kind: Kind
    method: str  # its name in the table of methods, or `module:Class`
    fitted: Method
    transmitters: tuple[str, ...]  # receivers, in a model of kind "heard"
    floors: tuple[str, ...]
    rooms: tuple[tuple[str, str], ...]  # floor ("" for none) and name
    summary: dict[str, Any]  # see docs/model.md
    radius: Radius = field(default_factory=Radius)
    locates_silence: bool = False  # the survey has places where nothing was heard
    usual_heard: float = 1.0  # transmitters in one of the survey's scans
    tracking: dict[str, float] = field(default_factory=dict)  # learnt from the survey's walks
    provenance: Provenance = field(default_factory=Provenance)

    def __repr__(self) -> str:
        return f"<Model {self.method}: {len(self.transmitters)} transmitters, floors {self.floors}>"

    def locate(self, scans: Scans, offline: Collection[str] = (), priors: Priors = None) -> Located:
        """Locate each scan by itself. The silence of a `offline` transmitter is no evidence."""
        known = scans.select(self.transmitters)
        posterior = batched_posterior(self.fitted, known, offline, priors)
        expected = self.fitted.expect(posterior.best)
        silent = (scans.counts == 0) & self.locates_silence
        return Located(
            posterior,
            fixed=(known.counts > 0) | silent,
            radius95=self.radius(posterior.spread, known.counts),
            outside=outside(scans, known, offline_mask(known, offline), expected, self.usual_heard),
        )

    @cached_property
    def id(self) -> str:
        """The first digits of the SHA-256 of the model's file."""
        return hashlib.sha256(self._file).hexdigest()[:_ID_DIGITS]

    def to_bytes(self) -> bytes:
        """The model's file. The same survey, method and seed give the same bytes."""
        return self._file

    @cached_property
    def _file(self) -> bytes:
        if self.method not in METHODS:
            raise ModelError(
                f"a model of {self.method} cannot be saved, since opening a model never imports"
                " code. Try it with `radiofix evaluate`, or add it to the table of methods"
            )
        writer = archive.Writer()
        return writer.finish({"format": FORMAT, "v": VERSION, **writer.describe(self, "model")})

    @classmethod
    def from_bytes(cls, data: bytes, source: str = "the model") -> Self:
        """Open a model's file, or raise ModelError with the cause."""
        try:
            model = cls._read(archive.Reader(data), source)
        except archive.DAMAGE as error:
            raise ModelError(
                f"{source} is damaged, or is not a radiofix model ({str(error)[:100]})."
                " Make one with `radiofix fit`"
            ) from error
        vars(model)["_file"] = data  # another zlib might pack it differently, and change its id
        return model

    @classmethod
    def _read(cls, reader: archive.Reader, source: str) -> Self:
        document = reader.document
        if document["format"] != FORMAT:
            raise ValueError("it holds another format")
        if document["v"] != VERSION or document["method"] not in METHODS:
            raise ModelError(
                f"{source} (version {document['v']!r:.20}, method {document['method']!r:.40})"
                " is from a later radiofix. Upgrade, or fit the survey again"
            )
        kinds = get_type_hints(cls) | {"fitted": method_class(document["method"])}
        names = (part.name for part in fields(cls))
        model = cls(**{name: reader.rebuild(kinds[name], document[name]) for name in names})
        # Parts that do not fit together fail here, and not in a worker's first batch.
        model.locate(Scans.from_readings([dict.fromkeys(model.transmitters, -70.0)]))
        return model

    def save(self, path: Path | str) -> None:
        """Write the model's file whole, or leave the old one as it was."""
        draft = Path(f"{path}.{self.id}.part")
        try:
            draft.write_bytes(self._file)
            draft.replace(path)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise ModelError(f"cannot write {path}: {error.strerror}") from error

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a model's file."""
        path = Path(path)
        if path.stat().st_size > archive.MAX_BYTES:
            raise ModelError(f"{path} is over a model's limit of {archive.MAX_BYTES >> 20} MB")
        return cls.from_bytes(path.read_bytes(), str(path))
