"""Copies the address and version in pyproject.toml to what Home Assistant and HACS read.

With `--registry`, config.yaml also names prebuilt images, and their name is printed. The Supervisor
then builds nothing, so commit that only once they are published, as the release workflow does.
"""

import argparse
import json
import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MANIFEST = ROOT / "custom_components/radiofix/manifest.json"
_ADDRESS = re.compile(r"(https://[\w.-]+/([\w.-]+)/([\w.-]+?))(?:\.git)?/?")


def _set_keys(path: Path, **values: str) -> None:
    """Of a flat YAML file, keeping its comments."""
    text = path.read_text("utf-8")
    for key, value in values.items():
        line = f"{key}: {json.dumps(value)}"
        text, found = re.subn(rf"(?m)^{key}:.*$", line, text)
        text += "" if found else f"{line}\n"
    path.write_text(text, "utf-8")


def _update_manifest(**values: object) -> None:
    manifest = json.loads(MANIFEST.read_text("utf-8")) | values
    keys = sorted(manifest, key=lambda key: (key not in ("domain", "name"), key))  # for hassfest
    MANIFEST.write_text(json.dumps({key: manifest[key] for key in keys}, indent=2) + "\n", "utf-8")


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--registry", metavar="HOST", help="where the images are published")
    registry = parser.parse_args().registry
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    if not (parts := _ADDRESS.fullmatch(project["tool"]["radiofix"]["address"].strip())):
        sys.exit("error: set `address` in pyproject.toml to https://HOST/OWNER/NAME")
    if registry is not None and not re.fullmatch(r"[\w-]+(\.[\w-]+)+(:\d+)?", registry):
        sys.exit(f"error: the registry must be a host's name, not {registry!r}")
    address, owner, name = parts.groups()
    version, guide = project["project"]["version"], "blob/HEAD/docs/guide/home-assistant.md"
    _update_manifest(
        codeowners=[f"@{owner}"],
        documentation=f"{address}/{guide}",
        issue_tracker=f"{address}/issues",
        version=version,
    )
    _set_keys(ROOT / "repository.yaml", url=address, maintainer=owner)
    _set_keys(ROOT / "config.yaml", url=address)
    if registry:  # the Supervisor offers a version as soon as it reads it, so that waits too
        image = f"{registry}/{owner}/{name}-{{arch}}".lower()
        _set_keys(ROOT / "config.yaml", image=image, version=version)
        print(image)


if __name__ == "__main__":
    main()
