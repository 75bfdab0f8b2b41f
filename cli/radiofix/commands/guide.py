"""`radiofix guide`."""

from typing import Annotated

import typer

from radiofix.options.store import SiteOptions
from radiofix.output import progress_bar
from radiofix_broker.commands.options import BrokerOptions
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.names import check_name, label


def guide(
    link: BrokerOptions,
    where: SiteOptions,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="The tag or agent that you carry.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=1, max=600, help="The least time in a room.")] = 60,
    settle: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", min=0, max=60, help="To wait first; 15 for a tag."),
    ] = None,
) -> None:
    """Survey room by room: it says when a room has enough, fits, and names what it confuses."""
    from radiofix_dashboard.guided import RoomVisit, rooms, survey_room
    from radiofix_site.modelling.models import ActiveModels

    with where.open(create=False) as store:
        if device is None:
            tags = sorted(set(store.enrolment.names().values()))
            device = _choose("Which device do you carry?", dict.fromkeys(tags, ""))
        models = ActiveModels(store)
        while device:
            known = rooms(store, models, check_name(device, "device"))
            offered = {one.name: f"{one.scans} scans" if one.scans else "" for one in known}
            if not (room := _choose("Which room are you in?", offered)):
                return
            visit = RoomVisit(device=device, room=label(room), seconds=seconds, settle=settle)
            try:
                with progress_bar() as progress:
                    done = survey_room(link.address(), store, visit, progress)
            except RadiofixError as error:
                typer.echo(f"{error}\n", err=True)
                continue
            notes = done.notes or ["No rooms are confused."]
            typer.echo("\n".join([f"{done.room} has enough: {done.scans} scans.", *notes, ""]))


def _choose(question: str, offered: dict[str, str]) -> str:
    """One that is offered, or any other name. Empty to end."""
    numbered = {str(number): name for number, name in enumerate(offered, 1)}
    for number, name in numbered.items():
        typer.echo(f"{number:>3}  {name}  {offered[name]}".rstrip())
    text = typer.prompt(f"{question} A number or a name; Enter ends", "", show_default=False)
    answer = str(text).strip()
    return answer if answer in offered else numbered.get(answer, answer)
