"""`survey`: collect scans at known places, into a file or the site's store."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Annotated

import typer

from radiofix_agent.commands.options import (
    DEFAULT_INTERVAL,
    DeviceOption,
    IntervalOption,
    RadioOptions,
)
from radiofix_agent.radio import Scan
from radiofix_agent.spool import Spool, spool_folder
from radiofix_agent.surveying import prompts
from radiofix_agent.surveying.table import SurveyFile
from radiofix_agent.surveying.uplink import Uplink
from radiofix_broker.client.capture import TAG_SETTLE_SECONDS, Capture
from radiofix_broker.client.clock import steady_clock
from radiofix_broker.client.walks import Point, along_walk, parse_point, standing
from radiofix_broker.commands import LinkOptions, stop_on_signal
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import SurveyFrame
from radiofix_schemas.names import label, transmitter_id
from radiofix_schemas.visit import VisitRecorder

_place_option = partial(typer.Option, rich_help_panel="Place")
_output_option = partial(typer.Option, rich_help_panel="Keeping the scans")


@dataclass(frozen=True)
class PlaceOptions:
    """Where the scans are made."""

    at: Annotated[str | None, _place_option(metavar="X,Y", help="Stand here, in metres.")] = None
    room: Annotated[str | None, _place_option(metavar="NAME", help="Be in this room.")] = None
    floor: Annotated[str | None, _place_option(metavar="NAME", help="The floor.")] = None
    walk: Annotated[
        str | None,
        _place_option(metavar='"X,Y X,Y ..."', help="Walk these points, pressing Enter at each."),
    ] = None

    def points(self) -> list[Point]:
        """None in a room, one to stand at, or several to walk."""
        if self.walk is None:
            if self.at is None and self.room is None:
                raise RadiofixError("say where you are, with --at X,Y, --room NAME or --walk")
            return [] if self.at is None else [parse_point(self.at)]
        points = [parse_point(text) for text in self.walk.split()]
        if self.at or len(points) < 2:
            raise RadiofixError('--walk takes two or more points, as in "0,0 12,0", and no --at')
        return points


@dataclass(frozen=True)
class OutputOptions:
    """Where the scans go."""

    output: Annotated[
        Path | None,
        _output_option("--output", "-o", metavar="CSV", help="Add to this file, not to the site."),
    ] = None
    spool: Annotated[
        Path | None, _output_option(metavar="DIR", help="Where scans wait until they are stored.")
    ] = None
    wait: Annotated[
        float, _output_option(metavar="SECONDS", min=0, help="For the site to answer, at the end.")
    ] = 60.0
    resume: Annotated[
        bool, _output_option("--resume", help="Collect nothing; send the scans that wait.")
    ] = False

    @contextmanager
    def open(
        self, link: LinkOptions, device: str, stop: threading.Event
    ) -> Iterator[Callable[[SurveyFrame], None]]:
        """A function that keeps a frame. When the block has ended, all of them are safe."""
        if self.output:
            yield SurveyFile(self.output, device).add
            prompts.tell(f"Saved in {self.output}.")
            return
        broker = link.address()
        spool = Spool(self.spool or spool_folder(broker, link.site, device))
        spool.create()  # to fail before anyone has walked
        with Uplink(spool, broker, link.site, device) as uplink:
            yield uplink.add
            uplink.finish(self.wait, stop)
        prompts.tell(f"Scans stored at the site {link.site}: {uplink.stored}.")


def survey(
    place: PlaceOptions,
    keeping: OutputOptions,
    link: LinkOptions,
    radio_options: RadioOptions,
    count: Annotated[
        int, typer.Option("--scans", metavar="N", min=1, help="How many, when standing.")
    ] = 10,
    interval: IntervalOption = DEFAULT_INTERVAL,
    device: DeviceOption = None,
    tag: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Carry this enrolled tag, and record who hears it."),
    ] = None,
    settle: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="Hold the tag still this long first.")
    ] = TAG_SETTLE_SECONDS,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="RECEIVER", help="Do not wait for this one, which is gone for good."),
    ] = None,
) -> None:
    """Collect scans at a point, in a room or along a walk."""
    name, stop = link.name(device), stop_on_signal()
    if keeping.resume:
        with replace(keeping, output=None).open(link, name, stop):
            return
    points = place.points()
    if tag and settle and place.walk:
        raise RadiofixError(
            "ESPresense's smoothed RSSI trails a walker by many metres: stand with --at, or give"
            " --settle 0 if your receivers do not smooth"
        )
    floor, room = (None if text is None else label(text) for text in (place.floor, place.room))
    visit = VisitRecorder("heard" if tag else "scan", floor, room)
    with ExitStack() as stack:
        if tag:
            gone = set(map(transmitter_id, without or ()))
            capture = Capture(tag, "heard", settle, interval, lambda name: name not in gone, stop)
            merged = capture.scans(link.address(), link.site, prompts.stage_reporter())
            scans = prompts.naming_receivers(stack.enter_context(closing(merged)), tag)
        else:
            scans = stack.enter_context(radio_options.open(interval, stop)).scans()
        keep = stack.enter_context(keeping.open(link, name, stop))
        for scan, point in _placed(scans, points, count, stop):
            keep(visit.add(scan, point))
        prompts.summarise(visit)


def _placed(
    scans: Iterator[Scan], points: list[Point], count: int, stop: threading.Event
) -> Iterator[tuple[Scan, Point | None]]:
    if len(points) > 1:
        clock = steady_clock()  # a step of the system's would move scans along the walk
        timed = (scan._replace(t=round(scan.t + clock() - time.time(), 3)) for scan in scans)
        return along_walk(timed, points, prompts.mark_by_enter(points, stop, clock))
    return zip(prompts.with_progress(standing(scans), count), repeat(points[0] if points else None))
