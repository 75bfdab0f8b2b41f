"""`radiofix guide`."""

from typing import Annotated

import typer

from radiofix.options.store import SiteOptions
from radiofix.output import progress_bar
from radiofix_broker.commands.options import BrokerOptions
from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.names import check_name, label, room_key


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
    from radiofix_broker.client.capture import listener
    from radiofix_site.modelling.guided import RoomVisit, rooms, survey_room
    from radiofix_site.modelling.models import ActiveModels
    from radiofix_site.modelling.stops import floors_of

    with where.open(create=False) as store:
        if device is None:
            tags = sorted(set(store.enrolment.names().values()))
            device = _choose("Which device do you carry?", dict.fromkeys(tags, ""))
        models = ActiveModels(store)
        while device:
            known = rooms(store, models, check_name(device, "device"))
            floors = floors_of(store, models)
            shown = {
                f"{one.name}, floor {one.floor}" if one.floor and len(floors) > 1 else one.name: one
                for one in known
            }
            offered = {
                text: f"{one.scans} scans" if one.scans else "" for text, one in shown.items()
            }
            if not (room := _choose("Which room are you in?", offered)):
                return
            typed = [one for one in known if room_key(one.name) == room_key(room)]
            same = [shown[room]] if room in shown else typed
            room, floor = (same[0].name, same[0].floor) if len(same) == 1 else (room, None)
            try:
                if floor is None and len(floors) > 1:
                    floor = _choose(f"Which floor is {room} on?", dict.fromkeys(floors, ""))
                    if not floor:
                        return
                    if floor not in floors:
                        raise unknown("floor", floor, floors)
                visit = RoomVisit(
                    device=device, room=label(room), floor=floor, seconds=seconds, settle=settle
                )
                with progress_bar() as progress:
                    done = survey_room(
                        listener(link.address(), store.site_name), store, visit, progress
                    )
            except RadiofixError as error:
                typer.echo(f"{error}\n", err=True)
                continue
            notes = done.notes or ["No rooms are confused."]
            typer.echo("\n".join([f"{done.room} has enough: {done.scans} scans.", *notes, ""]))


def _choose(question: str, offered: dict[str, str]) -> str:
    """One that is offered, or any other name. Empty to end."""
    numbered = {str(number): name for number, name in enumerate(offered, 1)}
    if numbered.keys() & offered.keys():  # "2" could be the second, or the one of that name
        numbered = {}
    for number, name in enumerate(offered, 1):
        typer.echo(f"{number if numbered else '':>3}  {name}  {offered[name]}".rstrip())
    how = "A number or a name" if numbered else "Its name"
    text = typer.prompt(f"{question} {how}; Enter ends", "", show_default=False)
    answer = str(text).strip()
    return numbered.get(answer, answer)
