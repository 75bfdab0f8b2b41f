"""`radiofix user`."""

import secrets
from pathlib import Path
from typing import Annotated, Literal

import typer

from radiofix.options.limits import LimitOption, limit_in_words, note_empty_groups
from radiofix.options.store import SiteOptions
from radiofix_broker.commands import App

app = App(help="Create and remove the dashboard's logins.")

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The name to log in with.")]


@app.command()
def add(
    name: NameArgument,
    where: SiteOptions,
    role: Annotated[
        Literal["viewer", "editor"], typer.Option(help="A viewer looks; an editor also sets up.")
    ] = "viewer",
    group: LimitOption = None,
    password_file: Annotated[
        Path | None,
        typer.Option(
            "--user-password-file",
            metavar="FILE",
            help="A file that holds the password. By default, one is made and printed.",
        ),
    ] = None,
) -> None:
    """Create a user, or give one a new role, limit and password, which logs them out."""
    from radiofix_dashboard.users import Users
    from radiofix_site.limited import limit_to

    groups = limit_to(group or ())
    if password_file:
        password = password_file.read_text("utf-8-sig", errors="replace").rstrip("\r\n")
    else:
        password = secrets.token_urlsafe(15)
    with where.open() as store:
        before = Users(store).get(name)
        Users(store).put(name, role, password, groups)
        note_empty_groups(store, groups)
    rights = role + limit_in_words(groups)
    typer.echo(f"{name} can log in to the site {where.site} as {rights}.", err=True)
    if before and before.groups and not groups:
        typer.echo(f"Note: {name} is no longer limited to {', '.join(before.groups)}.", err=True)
    if not password_file:
        typer.echo("The password, shown only now:", err=True)
        typer.echo(password)


@app.command("list")
def list_users(where: SiteOptions) -> None:
    """Show each user's role and name."""
    from radiofix_dashboard.users import Users

    with where.open(create=False) as store:
        users = Users(store).all()
    for name, user in users.items():
        typer.echo(f"{user.role}  {name}{limit_in_words(user.groups)}")
    if not users:
        typer.echo("There are no users; create one with `radiofix user add NAME`.", err=True)


@app.command()
def remove(name: NameArgument, where: SiteOptions) -> None:
    """Remove a user. Their open pages lose access within seconds."""
    from radiofix_dashboard.users import Users

    with where.open(create=False) as store:
        Users(store).remove(name)
    typer.echo(f"Removed {name}.", err=True)
