"""The options that name a store."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer
from platformdirs import user_data_path

from radiofix_broker.commands import DEFAULT_SITE, SiteOption
from radiofix_schemas.errors import RadiofixError, unknown

if TYPE_CHECKING:
    from radiofix_store import Store

DEFAULT_DATA_DIR = user_data_path("radiofix")
# With `worker`, these run a site or bring its first contents. To others a new name is a mistake.
BEGIN_A_SITE = "up", "addon", "dashboard", "model push", "site import", "surveys import", "restore"
_HOW_TO_BEGIN = (
    "a new one begins with `radiofix up`, `worker`, `model push`, `site import`, `surveys import`"
    " or `restore`"
)
_MOST_SITES = 20  # that a message lists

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
    context: typer.Context = field(default=cast("typer.Context", None), repr=False)

    def open(self, *, create: bool = True, history: str | None = None) -> "Store":
        """The site's store, for a `with` block, at whose end the command enters the audit log.

        Without `create`, a wrong path is an error.
        """
        from radiofix.auditing import AuditedStore
        from radiofix_store import Store, open_database

        if not create and self.file and not self.file.exists():
            raise RadiofixError(f"there is no store at {self.url}")
        with ExitStack() as opened:
            database = opened.enter_context(closing(open_database(self.url)))
            if not database.has_site(self.site) and not self._has_history(history):
                self._check_new(database.sites())
            store = opened.enter_context(
                AuditedStore(database, self.site, self.context)
                if self.context
                else Store(database, self.site)
            )
            if history:
                from radiofix_site.settings import expect_history

                expect_history(store, history)
            opened.pop_all()
        return store

    def _has_history(self, url: str | None) -> bool:
        """After a wipe of the store, a history database may be all that is left of a site."""
        if url is None:
            return False
        from radiofix_store.history.sql_engines import open_archive
        from radiofix_store.tables.settings import parse

        with closing(open_archive(parse("history", url), self.site)) as archive:
            return archive.size() > 0

    def _check_new(self, sites: list[str]) -> None:
        """Any command may begin a store's first site, but only a few a further one."""
        if not sites:
            return
        listed = ", ".join(sites[:_MOST_SITES]) + " and more" * (len(sites) > _MOST_SITES)
        path = f" {self.context.command_path}" if self.context else ""
        if not path.endswith(tuple(f" {command}" for command in BEGIN_A_SITE)):
            error = unknown("site", self.site, sites, hint=_HOW_TO_BEGIN)
            if not all(f'"{site}"' in str(error) for site in sites):
                error.hint = f"this store has {listed}, and {error.hint}"
            raise error
        if self.site.casefold() in map(str.casefold, sites):
            raise unknown("site", self.site, sites, hint="a new one must differ in more than case")
        typer.echo(f"Note: the site {self.site} is new. This store also has {listed}.", err=True)
