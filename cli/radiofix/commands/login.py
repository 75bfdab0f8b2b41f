"""`radiofix login`."""

import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from radiofix.options.store import DEFAULT_DATA_DIR, DataDirOption, StoreOptions
from radiofix_broker.commands import DEFAULT_SITE, App, SiteOption
from radiofix_broker.hosting.mosquitto.roles import PHONE_ROLES, Role
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.names import check_name

if TYPE_CHECKING:
    from radiofix_broker.hosting.mosquitto.phones import PhoneSettings

app = App(help="Issue and revoke logins for `up --lan` and `radiofix broker`.")

CA_FILE = "radiofix-ca.crt"
# What a login's owner runs, before the options that log in. Other roles are other programs.
_COMMANDS = {
    Role.DEVICE: "radiofix-agent agent --device {name}",
    Role.SURVEYOR: "radiofix-agent survey --device {name}",
    Role.RECEIVER: "radiofix-agent agent --receiver --device {name}",
    Role.BRIDGE: "radiofix bridge",
    Role.WORKER: "radiofix worker",
    Role.VIEWER: "radiofix watch",
    Role.DASHBOARD: "radiofix dashboard",
}

Names = Annotated[list[str] | None, typer.Argument(metavar="NAME...", show_default=False)]
NamesFile = Annotated[
    Path | None, typer.Option("--from-file", metavar="FILE", help="More names, one a line.")
]


@app.command()
def add(
    names: Names = None,
    role: Annotated[Role, typer.Option(help="What the logins may do.")] = Role.DEVICE,
    from_file: NamesFile = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where to write the passwords.")
    ] = Path(),
    sites: Annotated[
        list[str] | None,
        typer.Option(
            "--site",
            metavar="NAME",
            help="The site; repeat it for a worker that serves more.",
            show_default=DEFAULT_SITE,
        ),
    ] = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
) -> None:
    """Issue logins. Writes a password file for each, and prints the command that uses it."""
    from radiofix_broker.hosting.mosquitto import certificates, logins
    from radiofix_broker.hosting.mosquitto.folder import broker_folder, write_private
    from radiofix_broker.hosting.mosquitto.phones import phone_settings
    from radiofix_broker.hosting.mosquitto.public_certificate import is_public
    from radiofix_broker.hosting.mosquitto.server import last_address

    folder, wanted = broker_folder(data_dir), _names(names, from_file)
    site, *more = (check_name(each, "site") for each in sites or [DEFAULT_SITE])
    if more and role != Role.WORKER:
        raise RadiofixError("only a worker serves several sites: give one --site")
    logins.check_new(folder, site, wanted)
    others = sorted({one for login in logins.logins(folder) for one in login.sites})
    if others and site not in others:  # it may be a slip, but only the store could tell
        typer.echo(f"Note: site {site} is new here; the others are {', '.join(others)}.", err=True)
    new = {
        logins.Login(site=site, name=name, role=role, more_sites=tuple(more)): logins.new_password()
        for name in wanted
    }
    files = {login: output / f"{login.username}.password" for login in new}
    phones = [phone_settings(folder, *one) for one in new.items() if role in PHONE_ROLES]
    ca_file = None if is_public(folder) or phones else output / CA_FILE
    output.mkdir(0o700, parents=True, exist_ok=True)
    if ca_file:
        ca_file.write_bytes(certificates.authority(folder).read_bytes())
    for login, password in new.items():
        write_private(files[login], password.encode())
    logins.issue(folder, new)
    _apply(folder, f"Issued {_count(len(new))} in the role {role}.")
    _enter("login add", data_dir, [site, *more], names=wanted, role=role.value, file=from_file)
    if phones:
        _show_phones(phones, output)
        return
    if role == Role.PLAIN_GATEWAY:
        typer.echo("Give each node the broker's --plain-port, and its login:", err=True)
        for login, file in files.items():
            typer.echo(f"user {login.username}, with the password in {file}")
        return
    needed = f"its password file and {CA_FILE}" if ca_file else "its password file"
    typer.echo(f"Move {needed} to where a login is used, and run:", err=True)
    address = last_address(folder)
    for login, file in files.items():
        options = ["--broker", address, "--username", login.username]
        options += ["--password-file", file, *(["--ca-file", ca_file] if ca_file else [])]
        options += [word for each in sites or () for word in ("--site", each)]
        command = _COMMANDS.get(role, "").format(name=shlex.quote(login.name))
        typer.echo(f"{command} {shlex.join(map(str, options))}".strip())


@app.command("list")
def list_logins(data_dir: DataDirOption = DEFAULT_DATA_DIR) -> None:
    """List the logins of every site."""
    from radiofix.text_tables import print_tables
    from radiofix_broker.hosting.mosquitto.folder import broker_folder
    from radiofix_broker.hosting.mosquitto.logins import logins

    issued = logins(broker_folder(data_dir))
    rows = sorted((", ".join(each.sites), each.name, each.role, each.username) for each in issued)
    print_tables(("", ["Site", "Name", "Role", "User name"], rows))
    if not rows:
        typer.echo("There are no logins yet: issue one with `radiofix login add NAME`.", err=True)


@app.command()
def revoke(
    names: Names = None,
    from_file: NamesFile = None,
    site: SiteOption = DEFAULT_SITE,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
) -> None:
    """Revoke logins, and disconnect whoever is using them."""
    from radiofix_broker.hosting.mosquitto import logins
    from radiofix_broker.hosting.mosquitto.folder import broker_folder

    folder, unwanted = broker_folder(data_dir), _names(names, from_file)
    logins.revoke(folder, site, unwanted)
    _apply(folder, f"Revoked {_count(len(unwanted))}.")
    _enter("login revoke", data_dir, [site], names=unwanted, file=from_file)


def _show_phones(phones: "list[PhoneSettings]", output: Path) -> None:
    from radiofix_schemas.files import replacing

    typer.echo("Scan a code in Network Survey's MQTT settings. The site needs a bridge.", err=True)
    if len(phones) == 1 and sys.stdout.isatty():  # it holds the password, so not into a log
        phones[0].qr_code().terminal(compact=True)
    for phone in phones:
        with replacing(picture := output / f"{phone.username}.png") as file:
            phone.qr_code().save(file, kind="png", scale=8)
        where = f"host {phone.host}, port {phone.port}, {'TLS' if phone.tls else 'no TLS'}"
        typer.echo(f"{picture}; for Sensor Logger: {where}, topic {phone.prefix}sensor-logger")
    if phones[0].warning:
        typer.echo(phones[0].warning, err=True)


def _names(given: list[str] | None, file: Path | None) -> list[str]:
    lines = file.read_text("utf-8-sig", errors="replace").splitlines() if file else []
    names = list(dict.fromkeys([*(given or ()), *filter(None, map(str.strip, lines))]))
    if not names:
        raise RadiofixError("name at least one login, or a file of names with --from-file")
    return names


def _apply(folder: Path, done: str) -> None:
    from radiofix_broker.hosting.mosquitto.folder import ask_to_reload

    if not ask_to_reload(folder):
        done += f" No broker is running on {folder.parent}, so this holds from its next start."
    typer.echo(done, err=True)


def _enter(command: str, data_dir: Path, sites: list[str], **given: object) -> None:
    """In the store that other commands would use here if they were given no --store."""
    where = StoreOptions(os.environ.get("RADIOFIX_STORE"), data_dir)
    if not where.file or where.file.exists():  # a broker's machine may have none
        from radiofix.auditing import enter_at

        enter_at(where.url, sites, command, given)


def _count(logins: int) -> str:
    return "1 login" if logins == 1 else f"{logins:,} logins"
