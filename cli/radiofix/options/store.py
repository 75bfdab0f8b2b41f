"""The options that name a store."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from platformdirs import user_data_path

from radiofix_broker.commands import DEFAULT_SITE, SiteOption
from radiofix_schemas.errors import RadiofixError

if TYPE_CHECKING:
    from radiofix_store import Store

DEFAULT_DATA_DIR = user_data_path("radiofix")

DataDirOption = Annotated[
    Path, typer.Option("--data-dir", metavar="DIR", help="Where `radiofix up` keeps its data.")
]
KnownHistoryOption = Annotated[
    str | None,
    typer.Option(
        "--history", metavar="URL", help="The history database, if the site has not been told it."
    ),
]


@dataclass(frozen=True)
class StoreOptions:
    """Which store to use."""

    store: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="redis://HOST, rediss://HOST, redis+sentinel://HOST/SERVICE or sqlite:///FILE."
            " By default, that in --data-dir.",
        ),
    ] = None
    data_dir: DataDirOption = DEFAULT_DATA_DIR

    @property
    def url(self) -> str:
        """The store that was named, or else the one that `radiofix up` keeps."""
        return self.store or f"sqlite:///{self.data_dir.expanduser().absolute() / 'store.db'}"

    @property
    def file(self) -> Path | None:
        """The store's file, if it is SQLite."""
        file = self.url.removeprefix("sqlite:///")
        return None if file == self.url else Path(file).expanduser()


@dataclass(frozen=True)
class SiteOptions(StoreOptions):
    """One site of a store."""

    site: SiteOption = DEFAULT_SITE

    def open(self, *, create: bool = True, history: str | None = None) -> "Store":
        """The site's store, for a `with` block. Without `create`, a wrong path is an error."""
        from radiofix_store import open_store

        if not create and self.file and not self.file.exists():
            raise RadiofixError(f"there is no store at {self.url}")
        with ExitStack() as opened:
            store = opened.enter_context(open_store(self.url, self.site))
            if history:
                from radiofix_site.settings import expect_history

                expect_history(store, history)
            opened.pop_all()
        return store
