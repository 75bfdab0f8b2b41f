"""Stand-ins for the system's scanning tools. All that they print is synthetic."""

import os

IW_DEV = "phy#0\n\tInterface wlan0\n\t\tifindex 3\n\t\ttype managed\n"


def iw_entry(address, level, *, age_ms=0, frequency="2412.0", ssid="office", suffix=""):
    """One access point as `iw dev wlan0 scan` prints it."""
    return (
        f"BSS {address}(on wlan0){suffix}\n\tlast seen: 512.250s [boottime]\n\tfreq: {frequency}\n"
        f"\tsignal: {level:.2f} dBm\n\tlast seen: {age_ms} ms ago\n\tSSID: {ssid}\n"
        "\tBSS Load:\n\t\t * station count: 1\n"
    )


def iw_scan(levels):
    return "".join(iw_entry(address, level) for address, level in levels.items())


class Tools:
    """A folder of shell scripts that go by real tools' names, and note each call."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.env = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
        self._path = os.environ["PATH"]
        self._log = folder / "calls"
        self._log.touch()

    @property
    def calls(self):
        return self._log.read_text().splitlines()

    def install(self, name, script, **files):
        """Add a tool. Its script runs in the folder, where each of `files` is a file."""
        for file, text in files.items():
            (self.folder / file).write_text(text)
        draft = self.folder / "draft"
        draft.write_text(
            f"#!/bin/sh\nPATH='{self._path}'\ncd '{self.folder}'\n"
            f'echo "{name} $*" >> calls\n{script}\n'
        )
        draft.chmod(0o755)
        draft.replace(self.folder / name)

    def install_iw(self, *outputs, first=""):
        """An `iw` that prints these scans in turn, after running the shell code `first`."""
        self.install(
            "iw",
            f'[ "$*" = dev ] && exec cat interfaces\n{first}\n'
            f"read turn < turn; echo $(( (turn + 1) % {len(outputs)} )) > turn.$$\n"
            "mv turn.$$ turn; exec cat scan$turn",  # in one step, since two agents may share it
            interfaces=IW_DEV,
            turn="0\n",
            **{f"scan{turn}": output for turn, output in enumerate(outputs)},
        )
