"""Installs what the Home Assistant add-on needs, and no more, for the Python that runs this."""

import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Of matplotlib it needs only the font for plans in SVG; see radiofix_site/plans/plan_pictures.py.
FONTS = Path("matplotlib/mpl-data/fonts/ttf")


def requirements() -> list[str]:
    """The dependencies in pyproject.toml, but for those under `not-in-addon`."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    unwanted = project["tool"]["radiofix"]["not-in-addon"]
    listed = project["project"]["dependencies"]
    return [one for one in listed if re.split(r"[^\w.-]", one)[0].lower() not in unwanted]


def copy_font(source: Path, packages: Path) -> None:
    """From a folder that holds matplotlib, with its licence."""
    (packages / FONTS).mkdir(parents=True, exist_ok=True)
    for name in ("DejaVuSans.ttf", "LICENSE_DEJAVU"):
        shutil.copy(source / FONTS / name, packages / FONTS)


def main() -> None:
    """Only wheels are taken, since the image has no compiler."""
    packages = Path(sysconfig.get_path("purelib"))
    pip = [sys.executable, "-m", "pip", "install", "--no-cache-dir"]
    wheels = [*pip, "--only-binary=:all:", f"--constraint={ROOT / 'constraints.txt'}"]
    subprocess.run([*wheels, *requirements()], check=True)
    subprocess.run([*pip, "--no-deps", ROOT], check=True)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*wheels, "--no-deps", f"--target={folder}", "matplotlib"], check=True)
        copy_font(Path(folder), packages)
    for tests in [packages / "pandas/tests", *packages.glob("scipy/**/tests")]:
        shutil.rmtree(tests)


if __name__ == "__main__":
    main()
