"""A batch is located at once, and each device is answered as if its steps had come one by one."""

from unittest.mock import patch

from radiofix_estimator.model import Model
from radiofix_estimator.tracking.locator import Locator
from radiofix_schemas.frames import FixFrame
from radiofix_worker.device.steps import Step
from radiofix_worker.pipeline.locate import locate_and_track
from radiofix_worker.pipeline.snapshot import SiteSnapshot
from tests.support.live import office_model, office_scan


class Device:
    def __init__(self, steps):
        self.device, self.steps, self.track, self.answers = "cart", steps, None, []

    def zones(self):
        return []

    def answer(self, step, fix, model, earth):
        self.answers.append((step, fix))

    def answer_late(self, step):
        self.answers.append((step, None))


def test_a_batch_calls_the_model_once_and_answers_each_device_in_its_order():
    snapshot = SiteSnapshot(locators={"scan": Locator(office_model())})
    a, b, c = (Step("scan", office_scan(x, 3), x, 1.0, 0.0) for x in (3, 5, 7))
    late, unknown = Step("scan", a.content, 0, None, 0.0), Step("scan", {"x": -50.0}, 4, 1.0, 0.0)
    shared = Step(None, FixFrame(t=1.0, room="Lab"), 1.0, 1.0, 0.0)
    queues = [[late, a, unknown, b], [c], [b, shared, a, late, c], []]
    devices = [Device(steps) for steps in queues]
    with patch.object(Model, "locate", autospec=True, side_effect=Model.locate) as locate:
        locate_and_track(devices, snapshot, ())
    assert locate.call_count == 1

    for together in devices:
        apart = Device([])
        for step in together.steps:
            apart.steps = [step]
            locate_and_track([apart], snapshot, ())
        assert [step for step, _ in together.answers] == together.steps
        assert together.answers == apart.answers
