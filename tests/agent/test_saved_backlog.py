"""The backlog's files, across restarts and reboots of a machine with made-up clocks."""

import stat
import time
import zlib
from types import SimpleNamespace

import msgpack
import pytest

from radiofix_agent.delivery import moments
from radiofix_agent.delivery.kept import Kept
from radiofix_agent.delivery.saved import SavedBacklog
from radiofix_agent.spool import backlog_folder
from radiofix_broker import Broker
from radiofix_schemas.frames import ScanFrame, decode, encode


class Machine:
    """A Linux board with no hardware clock, which has been up for 500 s."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.uptime, self.wall = folder / "backlog", 500.0, time.time()
        for name in ("BOOT_ID", "NTP_SYNCHRONISED", "HARDWARE_CLOCK"):
            monkeypatch.setattr(moments, name, folder / name)
        monkeypatch.setattr(moments, "elapsed", lambda: self.uptime)
        monkeypatch.setattr(moments, "time", SimpleNamespace(time=lambda: self.wall))
        monkeypatch.setattr(moments, "sys", SimpleNamespace(platform="linux"))
        moments.BOOT_ID.write_text("first")

    def run(self, seconds):
        self.uptime += seconds
        self.wall += seconds

    def reboot(self):
        """Its wall clock resumes where it stopped."""
        moments.BOOT_ID.write_text("second")
        moments.NTP_SYNCHRONISED.unlink(missing_ok=True)
        self.uptime = 0.0

    def synchronise(self, step=0.0):
        self.wall += step
        moments.NTP_SYNCHRONISED.touch()

    def frames(self, *ages):
        packed = zlib.compress(encode(ScanFrame(t=1.0, rssi={"a": -60}, age=0)))
        return {n: Kept("topic", 1.0, self.uptime - age, packed, n) for n, age in enumerate(ages)}

    def save(self, *ages):
        SavedBacklog(self.folder).add(self.frames(*ages))

    def restored_ages(self, backlog):
        return [decode(ScanFrame, each.payload(self.uptime)).age for each in backlog.restore()]

    @property
    def files(self):
        return list(self.folder.glob("*"))


@pytest.fixture
def machine(tmp_path, monkeypatch):
    return Machine(tmp_path, monkeypatch)


def test_within_one_boot_the_wall_clock_does_not_matter(machine):
    machine.save(30, 10)
    machine.run(100)
    machine.synchronise(step=86_400)
    assert machine.restored_ages(SavedBacklog(machine.folder)) == [130, 110]


def test_a_frame_that_could_pass_for_a_live_one_waits(machine):
    machine.save(1)
    backlog = SavedBacklog(machine.folder)
    assert machine.restored_ages(backlog) == []
    machine.run(15)
    assert machine.restored_ages(backlog) == [16]


def test_after_a_reboot_frames_wait_until_the_clock_is_set(machine):
    machine.synchronise()
    machine.save(30)
    machine.reboot()
    machine.run(600)  # longer than it was up before
    backlog = SavedBacklog(machine.folder)
    assert machine.restored_ages(backlog) == []
    machine.synchronise(step=200)  # for which it was off
    assert machine.restored_ages(backlog) == [830]


@pytest.mark.parametrize(("ahead", "ages"), [(0, [70]), (5_000, [])])
def test_a_hardware_clock_vouches_only_for_a_time_that_it_shares(machine, ahead, ages):
    moments.HARDWARE_CLOCK.write_text(f"{machine.wall:.0f}\n")
    machine.save(30)
    machine.reboot()
    machine.run(40)
    moments.HARDWARE_CLOCK.write_text(f"{machine.wall + ahead:.0f}\n")
    assert machine.restored_ages(SavedBacklog(machine.folder)) == ages


@pytest.mark.parametrize(
    ("right_before", "right_after", "uptime"),
    [(False, True, 60), (True, False, 4_000), (True, True, 4_000)],
)
def test_frames_too_old_or_of_unknown_age_are_dropped_and_counted(
    machine, right_before, right_after, uptime
):
    if right_before:
        machine.synchronise()
    machine.save(30, 10)
    machine.reboot()
    machine.run(uptime)
    if right_after:
        machine.synchronise()
    backlog = SavedBacklog(machine.folder)
    assert (backlog.restore(), backlog.dropped, machine.files) == ([], 2, [])


def test_a_frame_is_written_once_privately_and_goes_when_it_is_no_longer_held(machine):
    backlog, frames = SavedBacklog(machine.folder), machine.frames(9, 6, 3)
    for held in ({0: frames[0]}, frames, frames):
        backlog.add(held)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (machine.folder, *machine.files)]
    assert modes == [0o700, 0o600, 0o600]
    backlog.keep_only({2: frames[2]})
    assert len(machine.files) == 1
    backlog.keep_only({})
    assert machine.files == []


def test_damaged_newer_and_half_written_files_cost_no_other(machine, caplog):
    machine.save(5)
    whole = machine.files[0].read_bytes()
    newer = msgpack.unpackb(zlib.decompress(whole)) | {"v": 2}
    (machine.folder / "cut.backlog").write_bytes(whole[:-3])
    (machine.folder / "newer.backlog").write_bytes(zlib.compress(msgpack.packb(newer)))
    (machine.folder / "draft.backlog.0a.part").write_bytes(whole)
    machine.run(20)
    assert machine.restored_ages(SavedBacklog(machine.folder)) == [25]
    assert len(machine.files) == 1
    assert caplog.text.count("damaged, or from a later release") == 2


def test_a_disk_that_fails_is_logged_once_and_used_when_it_recovers(machine, caplog):
    machine.folder.touch()  # in the folder's way, which stops root too
    backlog, frames = SavedBacklog(machine.folder), machine.frames(5)
    backlog.add(frames)
    backlog.add(frames)
    assert caplog.text.count("a restart would lose it") == 1
    machine.folder.unlink()
    backlog.add(frames)
    assert len(machine.files) == 1


def test_each_broker_site_and_name_has_its_own_folder():
    here, there = (Broker.from_url(f"mqtt://127.0.0.1:{port}") for port in (1883, 1884))
    keys = [
        (here, "hq", "cart"),
        (there, "hq", "cart"),
        (here, "lab", "cart"),
        (here, "hq", ".."),
    ]
    folders = {backlog_folder(*key).resolve() for key in keys}
    assert (len(folders), len({folder.parent for folder in folders})) == (4, 1)
