"""A fitted model: what it answers, and its file."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from radiofix_estimator.core import Bools, Floats, Priors, Scans
from radiofix_estimator.core.posterior import Located
from radiofix_estimator.core.scans import numbered_names
from radiofix_estimator.methods import METHODS, method_class
from radiofix_estimator.methods.base import Method, batched_posterior, offline_mask
from radiofix_estimator.migrations.model import MIGRATIONS
from radiofix_estimator.model import archive
from radiofix_estimator.model.calibration import Radius
from radiofix_estimator.model.keys import FORMAT, KEYS, MODEL_KEYS, VERSION
from radiofix_estimator.model.outside import OutsideTest
from radiofix_estimator.model.provenance import Provenance
from radiofix_estimator.model.ranging import Ranging
from radiofix_estimator.model.repairs import NOBODY, Repairs
from radiofix_schemas.earth import Earth
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.files import replacing
from radiofix_schemas.frames import Kind
from radiofix_schemas.versions import NewerFormatError, upgrade

_ID_DIGITS = 16


class ModelError(RadiofixError):
    """A model that cannot be read or written."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """All that was learnt from one survey, and from scans made since."""

    kind: Kind
    method: str  # its name in the table of methods, or `module:Class`
    fitted: Method
    transmitters: tuple[str, ...]  # the id of each map of `fitted`; receivers, if kind is "heard"
    floors: tuple[str, ...]
    rooms: tuple[tuple[str, str], ...]  # floor ("" for none) and name
    summary: dict[str, Any]  # see docs/internals/model.md
    radius: Radius = field(default_factory=Radius)
    outside: OutsideTest = field(default_factory=OutsideTest)
    locates_empty_scans: bool = False  # the survey has places where nothing was heard
    tracking: dict[str, float] = field(default_factory=dict)  # the tracking parameters, by key
    provenance: Provenance = field(default_factory=Provenance)
    repairs: Repairs = field(default_factory=Repairs)
    ranging: Ranging | None = None  # if it knows where any transmitter is

    def __repr__(self) -> str:
        return f"<Model {self.method}: {len(self.transmitters)} transmitters, floors {self.floors}>"

    def locate(self, scans: Scans, offline: Collection[str] = (), priors: Priors = None) -> Located:
        """Locate each scan by itself. Not hearing an `offline` transmitter is no evidence."""
        known, offline = self.known(scans), self.absent.union(offline)
        posterior = batched_posterior(self.fitted, known, offline, priors)
        mask = offline_mask(known, offline)
        expected = self.fitted.predict_readings(known, posterior.best, mask)
        empty = (scans.counts == 0) & self.locates_empty_scans
        if scans.ranges is not None:
            empty &= ~scans.ranged
        located = Located(
            posterior,
            fixed=(known.counts > 0) | empty,
            radius95=self.radius(posterior, known.counts),
            outside=self.outside(scans, known, mask, expected),
        )
        if scans.ranges is None or self.ranging is None:
            return located
        ranges = scans.ranges.select(self.anchors, self._anchor_columns)
        return self.ranging.refined(located, ranges, self.fitted, known, mask, priors)

    def known(self, scans: Scans) -> Scans:
        """The scans over the model's transmitters, at the RSSI that its maps have them."""
        known = scans.select(self.transmitters, self._columns)
        if self.rangers:
            known = known.keep(~self._is_ranger[known.columns])
        if not self.repairs.gain:
            return known
        return replace(known, levels=known.levels - self.gain[known.columns])

    @property
    def earth(self) -> Earth | None:
        """Where its frame lies, if it was fitted to a file in latitude and longitude."""
        return self.provenance.earth

    def placed_at(self, earth: Earth) -> Self:
        """The same model, whose metres are known to be in this frame."""
        return replace(self, provenance=replace(self.provenance, earth=earth))

    @property
    def surveyed(self) -> tuple[str, ...]:
        """The survey's id of each of the first maps. Those after them were learnt from use."""
        return self.repairs.surveyed or self.transmitters

    @cached_property
    def anchors(self) -> tuple[str, ...]:
        """Today's id of each anchor of `ranging`."""
        return self._today(self.ranging.map.anchors.ids if self.ranging else ())

    @cached_property
    def rangers(self) -> tuple[str, ...]:
        """Those of `transmitters` that are known by their ranges alone."""
        return self._today(self.ranging.rangers if self.ranging else ())

    def _today(self, surveyed: tuple[str, ...]) -> tuple[str, ...]:
        today = dict(zip(self.surveyed, self.transmitters, strict=False))
        return tuple(today.get(name, NOBODY) for name in surveyed)

    @property
    def unsurveyed_rooms(self) -> list[str]:
        """Those of `rooms` that are known only by the receivers in them."""
        return list(self.summary.get("receivers", {}).get("unsurveyed", ()))

    @cached_property
    def labels(self) -> dict[tuple[str, str], Literal["guess", "survey", "map"]]:
        """Each floor, with the room "", and each room: from receivers, by name, or with x and y."""
        spots, guessed = self.provenance, self.rooms[len(self.rooms) - len(self.unsurveyed_rooms) :]
        mapped = dict.fromkeys(zip(spots.floor, spots.room, strict=True))
        if not len(spots.digests) and not guessed:  # it was made from positions alone
            mapped = dict.fromkeys(self.rooms)
        floors = (*(self.floors or [""]), *(floor for floor, _ in (*self.rooms, *mapped)))
        every = (*((floor, "") for floor in floors), *self.rooms, *mapped)
        return {
            one: "map" if one in mapped else "guess" if one in guessed else "survey"
            for one in every
        }

    def stored_as(self, original: "Model") -> Self:
        """The same model, with the file and the id of the one that it was relabelled from."""
        vars(self)["_file"] = original.to_bytes()
        return self

    @cached_property
    def absent(self) -> frozenset[str]:
        """Those of `transmitters` that are no longer where their maps have them."""
        return frozenset(self.repairs.vanished) | {NOBODY}.intersection(self.transmitters)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return numbered_names(self.transmitters)

    @cached_property
    def _is_ranger(self) -> Bools:
        return np.isin(np.array(self.transmitters, object), self.rangers)

    @cached_property
    def _anchor_columns(self) -> dict[str, int]:
        return numbered_names(self.anchors)

    @cached_property
    def gain(self) -> Floats:
        """(transmitters,): the dB by which each reads above its map."""
        return np.array([self.repairs.gain.get(name, 0.0) for name in self.transmitters])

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
                " code. It can be evaluated as it is; to save it, add it to the table of methods"
            )
        writer = archive.Writer(KEYS | {type(self): MODEL_KEYS})
        document = {"format": FORMAT, "v": VERSION, **writer.describe(self, "model")}
        return writer.finish(document | ({"earth": self.earth.model_dump()} if self.earth else {}))

    @classmethod
    def from_bytes(cls, data: bytes, source: str = "the model") -> Self:
        """Open a model's file, or raise ModelError with the cause."""
        try:
            model = cls._read(archive.Reader(data, KEYS | {cls: MODEL_KEYS}), source)
        except NewerFormatError as error:
            raise ModelError(str(error)) from error
        except archive.DAMAGE as error:
            raise ModelError(
                f"{source} is damaged, or is not a radiofix model ({str(error)[:100]})."
                " Fit the survey again"
            ) from error
        vars(model)["_file"] = data  # a migration or another zlib would change the bytes and id
        return model

    @classmethod
    def _read(cls, reader: archive.Reader, source: str) -> Self:
        document = reader.document
        if document["format"] != FORMAT:
            raise ValueError("it holds another format")
        document = upgrade(document, document["v"], VERSION, MIGRATIONS, source)
        if document["method"] not in METHODS:
            raise ModelError(
                f"{source} has the method {document['method']!r:.40}, from a newer radiofix;"
                " upgrade to open it, or fit the survey again"
            )
        model: Self = reader.rebuild(cls, document, fitted=method_class(document["method"]))
        if "earth" in document:
            model = model.placed_at(Earth.model_validate(document["earth"]))
        # Parts that do not fit together fail here, and not in a worker's first batch.
        scan = Scans.from_readings([dict.fromkeys(model.transmitters, -70.0)])
        model.locate(scan.with_ranges([dict.fromkeys(model.anchors, 2.0)]))
        return model

    def save(self, path: Path | str) -> None:
        """Write the model's file whole, or leave the old one as it was."""
        try:
            with replacing(Path(path), 0o666) as file:
                file.write(self._file)
        except OSError as error:
            raise ModelError(f"cannot write {path}: {error.strerror}") from error

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a model's file."""
        path = Path(path)
        if path.stat().st_size > archive.MAX_BYTES:
            raise ModelError(f"{path} is over a model's limit of {archive.MAX_BYTES >> 20} MB")
        return cls.from_bytes(path.read_bytes(), str(path))
