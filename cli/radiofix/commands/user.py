"""`radiofix user`."""

import secrets
from pathlib import Path
from typing import Annotated, Literal

import typer

from radiofix.options import DEFAULT_DATA_DIR, DataDirOption, StoreOption, open_existing, open_site
from radiofix_broker.options import DEFAULT_SITE, SiteOption

app = typer.Typer(help="Create and remove the dashboard's logins.", no_args_is_help=True)

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The name to log in with.")]


@app.command()
def add(
    name: NameArgument,
    role: Annotated[
        Literal["viewer", "editor"], typer.Option(help="A viewer looks; an editor also sets up.")
    ] = "viewer",
    password_file: Annotated[
        Path | None,
        typer.Option(
            "--user-password-file",
            metavar="FILE",
            help="A file that holds the password. By default, one is made and printed.",
        ),
    ] = None,
    store: StoreOption = None,
    site: SiteOption = DEFAULT_SITE,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
) -> None:
    """Create a user, or give one a new role and password, which logs them out."""
    from radiofix_dashboard.users import Users

    if password_file:
        password = password_file.read_text("utf-8-sig", errors="replace").rstrip("\r\n")
    else:
        password = secrets.token_urlsafe(15)
    with open_site(store, data_dir, site) as opened:
        Users(opened).put(name, role, password)
    typer.echo(f"{name} can log in to the site {site} as {role}.", err=True)
    if not password_file:
        typer.echo("The password, shown only now:", err=True)
        typer.echo(password)


@app.command("list")
def list_users(
    store: StoreOption = None,
    site: SiteOption = DEFAULT_SITE,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
) -> None:
    """Show each user's role and name."""
    from radiofix_dashboard.users import Users

    with open_existing(store, data_dir, site) as opened:
        users = Users(opened).all()
    for name, user in users.items():
        typer.echo(f"{user.role}  {name}")
    if not users:
        typer.echo("There are no users; create one with `radiofix user add NAME`.", err=True)


@app.command()
def remove(
    name: NameArgument,
    store: StoreOption = None,
    site: SiteOption = DEFAULT_SITE,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
) -> None:
    """Remove a user. Their open pages lose access within seconds."""
    from radiofix_dashboard.users import Users

    with open_existing(store, data_dir, site) as opened:
        Users(opened).remove(name)
    typer.echo(f"Removed {name}.", err=True)
