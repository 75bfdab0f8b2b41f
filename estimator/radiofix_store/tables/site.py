"""A site's description and its plan images."""

from collections.abc import Mapping

from radiofix_schemas.site import Site, SiteFile
from radiofix_store.backends.base import StoreError, TableKey
from radiofix_store.tables.role import Role

DESCRIPTION, IMAGES = "site", "images"
_CELL = (DESCRIPTION, "site")


class SiteDescription(Role):
    """Images are kept apart, so that workers need not load them."""

    backed_up = DESCRIPTION, IMAGES

    def get(self) -> Site:
        """The description; an empty one if none was stored."""
        return _parse(self._kv.get(*_CELL))

    def image(self, key: str) -> bytes | None:
        """A plan image."""
        return self._kv.get(IMAGES, key)

    def put(
        self,
        site: Site,
        images: Mapping[str, bytes] | None = None,
        *,
        replacing: Site | None = None,
    ) -> None:
        """Replace the description, add images, and delete those that no plan names any more.

        With `replacing`, refuse if someone else has changed the description since it was read.
        """
        images = images or {}
        stored = self._kv.get(*_CELL)
        before, wanted = _parse(stored), site.image_keys()
        if missing := wanted - before.image_keys() - images.keys():
            raise StoreError(f"a plan names the image {min(missing)!r}, which was not given")
        changes: dict[TableKey, bytes | None] = {
            (IMAGES, key): images.get(key) if key in wanted else None
            for key in (before.image_keys() - wanted) | (wanted & images.keys())
        }
        changes[_CELL] = site.model_dump_json(exclude={"images"}).encode()
        if replacing not in (None, before) or not self._kv.write(changes, expect=(_CELL, stored)):
            raise StoreError("someone else has just changed the site; load it again")

    def export(self) -> SiteFile:
        """The description with its images."""
        site = self.get()
        images = {key: self.image(key) or b"" for key in sorted(site.image_keys())}
        return SiteFile(floors=site.floors, earth=site.earth, images=images)


def _parse(stored: bytes | None) -> Site:
    return Site.parse(stored, "the stored description") if stored else Site()
