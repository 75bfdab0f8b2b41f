"""Surveying, fitting and rolling back, and renaming floors, rooms and zones."""

from hypothesis import strategies as st
from hypothesis.stateful import precondition

from tests.support.whole_site.building import AREAS, BAY, BEDROOM, DRAWN, FLOORS, SPOTS
from tests.support.whole_site.entered import Fitted
from tests.support.whole_site.timing import IN_ANY_STATE, Timed, pick, picks, spots, step

# So few names that they are often taken, given up and used again.
floor_names = st.sampled_from(["Basement", "Loft", "5", *FLOORS])
area_names = st.sampled_from(["Ward", "Lab", "Hall", "Kitchen", "Store", "Bay", "Bedroom"])
kinds = st.sampled_from(["scan", "heard"])
survey_spots = st.just("study") | spots


class PlaceSteps(Timed):
    @step(kind=kinds, spot=survey_spots)
    def survey(self, kind, spot):
        self._survey(kind, spot)

    @step(kind=kinds, spot=survey_spots, force=st.booleans())
    def survey_and_fit(self, kind, spot, force):
        return self._survey_and_fit(kind, spot, force=force)

    @precondition(lambda self: not self.setup.mistakes)
    @step(kind=kinds)
    def survey_wrongly_and_fit(self, kind):
        """The kitchen is taken for the bedroom. That survey stays until the next fit."""
        place, options = self.expected.names(BEDROOM), {"coordinates": self.expected.coordinates}
        self.setup.mistakes.append(self.do("survey", "novice", kind, "kitchen", *place, **options))
        if not self.do("fit", kind, None, force=False).active:
            return "held back"
        self.do("roll_back", kind)  # so small a survey may not show the mistake
        return "rolled back"

    @step(kind=kinds)
    def roll_back(self, kind):
        """With no model to go back to, a new one is first fitted and loaded by the worker."""
        if is_only := len(self.setup.models[kind]) == 1:
            self._survey_and_fit(kind, "study", force=True)
            self.do("let_worker_reload")
        self.do("roll_back", kind)
        self.setup.models[kind].pop()
        return "just after a fit" if is_only else "later"

    @step(IN_ANY_STATE, floor=st.sampled_from(FLOORS), name=floor_names)
    def rename_floor(self, floor, name):
        return self._rename_floor(floor, name)

    @step(IN_ANY_STATE, area=picks, name=area_names)
    def rename_room(self, area, name):
        return self._rename_room(pick(self.setup.known_areas(), area), name)

    def _survey_and_fit(self, kind, spot, *, force):
        while self.setup.mistakes:
            self.do("remove_visit", self.setup.mistakes.pop())
        self._survey(kind, spot)
        return self._fit(kind, force=force)

    def _survey(self, kind, spot):
        device = next((self.setup.devices[number].name for number in self.agents), "surveyor")
        floor, room = self.expected.names(SPOTS[spot].room)
        self.do("survey", device, kind, spot, floor, room, coordinates=self.expected.coordinates)
        self.setup.surveyed[kind] |= {spot}

    def _fit(self, kind, method=None, *, force=True):
        fitted, models = self.do("fit", kind, method, force=force), self.setup.models[kind]
        if not (force or fitted.active):
            return "held back"
        models.append(Fitted(fitted.model.id, self.setup.surveyed[kind]))
        return "activated"

    def _rename_floor(self, floor, name):
        floors = self.setup.floors
        if name in floors.values():
            return self.refused("rename_floor", floors[floor], name)
        self.do("rename_floor", floors[floor], name)
        floors[floor] = name
        return None

    def _rename_room(self, area, name):
        floor, old = self.expected.names(area)
        if any(self.expected.names(one) == (floor, name) for one in AREAS):
            return self.refused("rename_room", floor, old, name)
        self.do("rename_room", floor, old, name)
        self.expected.rename_area(area, name)
        return "a zone" if area == BAY else "drawn" if area in DRAWN else "only surveyed"
