"""A site's description and its plan images."""

import json
from collections.abc import Callable, Mapping

from radiofix_schemas.site import Site
from radiofix_store.backends.base import StoreError, TableKey
from radiofix_store.names.labels import name_site, relabel_site
from radiofix_store.names.register import Register
from radiofix_store.tables.register import Cells, NamedRole

DESCRIPTION, IMAGES = "site", "images"
_CELL = (DESCRIPTION, "site")


class SiteDescription(NamedRole):
    """Images are kept apart, so that workers need not load them."""

    backed_up = DESCRIPTION, IMAGES

    def get(self) -> Site:
        """The description; an empty one if none was stored."""
        stored = self._kv.get(*_CELL)  # first, so that the register has all that it names
        return _parse(stored, self._names.get())

    def image(self, key: str) -> bytes | None:
        """A plan image."""
        return self._kv.get(IMAGES, key)

    def put(
        self,
        site: Site,
        images: Mapping[str, bytes] | None = None,
        *,
        replacing: Site | None = None,
        also: Callable[[Register], Cells | None] = lambda _: None,
    ) -> None:
        """Replace the description, add images, and delete those that no plan names any more.

        With `replacing`, refuse if someone else has changed the description since it was read.
        What `also` changes is stored in the same write.
        """
        images, wanted = images or {}, site.image_keys()

        def change(draft: Register) -> Cells:
            before = _parse(self._kv.get(*_CELL), draft)
            if replacing not in (None, before):
                raise StoreError("someone else has just changed the site; load it again")
            if missing := wanted - before.image_keys() - images.keys():
                raise StoreError(f"a plan names the image {min(missing)!r}, which was not given")
            cells: dict[TableKey, bytes | None] = {
                (IMAGES, key): images.get(key) if key in wanted else None
                for key in (before.image_keys() - wanted) | (wanted & images.keys())
            }
            draft.describe(site)
            stored = relabel_site(site, draft.id).model_dump_json(include={*Site.model_fields})
            return {**cells, _CELL: stored.encode(), **(also(draft) or {})}

        self._names.write(change, alone=True)


def _parse(stored: bytes | None, register: Register) -> Site:
    if stored and not register.is_plain:
        stored = json.dumps(name_site(json.loads(stored), register)).encode()
    return Site.parse(stored, "the stored description") if stored else Site()
