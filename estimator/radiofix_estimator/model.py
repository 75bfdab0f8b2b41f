"""A fitted model: what it answers, and its file."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self, get_type_hints

import numpy as np

from radiofix_estimator import archive
from radiofix_estimator.arrays import Bools, Floats
from radiofix_estimator.calibration import Radius
from radiofix_estimator.methods import METHODS, method_class
from radiofix_estimator.methods.base import Method
from radiofix_estimator.outside import outside
from radiofix_estimator.posterior import Posterior
from radiofix_estimator.priors import Priors
from radiofix_estimator.provenance import Provenance
from radiofix_estimator.scans import Scans
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind

FORMAT = "radiofix model"
VERSION = 1
BATCH = 256  # scans weighed at once, which bounds a method's memory
_ID_DIGITS = 16


class ModelError(RadiofixError):
    """A model that cannot be read or written."""


@dataclass(frozen=True, eq=False)
class Located:
    """A model's answer to each of a batch of scans, taken alone."""

    posterior: Posterior  # means nothing where `fixed` is false
    fixed: Bools  # false where the scan holds nothing to go by
    radius95: Floats  # metres about `posterior.best`; NaN where that has no coordinates
    outside: Bools  # the scan fits nowhere in the survey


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

    def locate(self, scans: Scans, muted: Collection[str] = (), priors: Priors = None) -> Located:
        """Locate each scan by itself. The silence of a `muted` transmitter is no evidence."""
        known = scans.select(self.transmitters)
        posterior = weigh(self.fitted, known, muted, priors)
        expected = self.fitted.expect(posterior.best)
        silent = (scans.counts == 0) & self.locates_silence
        return Located(
            posterior,
            fixed=(known.counts > 0) | silent,
            radius95=self.radius(posterior.spread, known.counts),
            outside=outside(scans, known, _mask(known, muted), expected, self.usual_heard),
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


def weigh(
    fitted: Method, scans: Scans, muted: Collection[str] = (), priors: Priors = None
) -> Posterior:
    """A method's posterior for any number of scans over its own transmitters."""
    mask = _mask(scans, muted)
    if not len(scans):
        blank = Scans.from_readings([{}]).select(scans.transmitters)
        return fitted.weigh(blank, mask, None).take(slice(0))
    if len(scans) <= BATCH:
        return fitted.weigh(scans, mask, priors)
    batches = (slice(start, start + BATCH) for start in range(0, len(scans), BATCH))
    parts = [fitted.weigh(scans.take(rows), mask, priors and priors[rows]) for rows in batches]
    return Posterior.join(parts, parts[0].best)


def _mask(scans: Scans, names: Collection[str]) -> Bools:
    if not names:
        return np.zeros(len(scans.transmitters), np.bool_)
    return np.array([name in names for name in scans.transmitters])
