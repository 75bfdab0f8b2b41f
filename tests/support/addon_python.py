"""A Python that has only what the add-on's image has, made of links to this one's packages.

ADDON_PYTHON names another in its place, such as one that deploy/addon/install.py has filled.
"""

import functools
import os
import runpy
import sysconfig
import tempfile
import tomllib
import venv
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
INSTALL = runpy.run_path(str(ROOT / "deploy/addon/install.py"))


def distributions(requirements=None, extras=()):
    """By name, those that the add-on requires, directly or not."""
    found = {}
    for one in map(
        Requirement, INSTALL["requirements"]() if requirements is None else requirements
    ):
        if not one.marker or any(one.marker.evaluate({"extra": each}) for each in ("", *extras)):
            own = found[canonicalize_name(one.name)] = metadata.distribution(one.name)
            found |= distributions(own.requires or (), one.extras)
    return found


@functools.cache
def _environment():
    folder = tempfile.TemporaryDirectory(prefix="radiofix-addon-")
    venv.create(folder.name, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder.name}))
    links = {
        top: one.locate_file(top)
        for one in [*distributions().values(), metadata.distribution("radiofix")]
        for top in {file.parts[0] for file in one.files} - {"..", "__pycache__"}
    }
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    links |= {Path(own).name: ROOT / own for own in build["targets"]["wheel"]["packages"]}
    for name, target in links.items():
        (packages / name).symlink_to(target)
    INSTALL["copy_font"](metadata.distribution("matplotlib").locate_file(""), packages)
    return folder


def addon_python():
    return os.environ.get("ADDON_PYTHON") or Path(_environment().name, "bin/python")
