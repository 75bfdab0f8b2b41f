"""What the add-on's image holds, and what Home Assistant and HACS read about it."""

import json
import platform
import re
import shutil
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.version import Version
from PIL import Image

from radiofix_dashboard import app
from tests.support.addon_python import ROOT, addon_python, distributions
from tests.support.processes import Process
from tests.support.servers import need_program
from tests.support.supervisor import CONFIG, MAX_BODY_BYTES

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
MANIFEST = "custom_components/radiofix/manifest.json"
IMPORT_ALL = """
import importlib, importlib.util, pkgutil, radiofix.main
assert not any(map(importlib.util.find_spec, ["amqtt", "psycopg", "redis", "sklearn"]))
radiofix.main.application(["addon"])
for name in ("radiofix_agent.bridge", "radiofix_dashboard", "radiofix_site", "radiofix_worker"):
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
        importlib.import_module(module.name)
"""
COMPUTE = """
import msgpack, msgspec, numpy, pandas, PIL.Image, pydantic_core, pypdfium2, resvg_py
import scipy.linalg, shapely
scipy.linalg.cholesky(numpy.eye(40) @ numpy.eye(40))
"""


def pins():
    """By name, the versions that the image's Python gets."""
    python = re.search(r"FROM python:([\d.]+)-", (ROOT / "Dockerfile").read_text())[1]
    image = {"python_version": python, "python_full_version": f"{python}.99"}
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    return {
        one.name: Version(str(one.specifier).removeprefix("=="))
        for one in (Requirement(line) for line in lines if not line.startswith("#"))
        if not one.marker or one.marker.evaluate(image | {"sys_platform": "linux"})
    }


def run(*command, status=0, **options):
    with Process(*command, **options) as process:
        assert process.wait(170) == status, process.output
    return process


def test_all_is_pinned_and_numpy_to_one_that_needs_no_more_than_x86_64_v1():
    assert distributions().keys() <= pins().keys()
    assert pins()["numpy"] < Version("2.4")


@pytest.mark.slow
def test_its_compiled_packages_load_on_the_oldest_processor():
    if (
        platform.machine() != "x86_64"
        or Version(distributions()["numpy"].version) != pins()["numpy"]
    ):
        pytest.skip("this environment does not have the packages of the image for amd64")
    # OpenBLAS must choose its kernels for the emulated processor.
    emulator = need_program("qemu-x86_64"), "-cpu", "kvm64", "-U", "OPENBLAS_CORETYPE"
    run(*emulator, addon_python(), "-c", COMPUTE)


def test_every_module_of_its_services_loads_with_its_packages_alone():
    run(addon_python(), "-P", "-c", IMPORT_ALL, env={"PYTHONPATH": ""})


def test_a_route_that_takes_more_than_ingress_buffers_takes_a_post():
    routers = (part.router for part in vars(app).values() if hasattr(part, "router"))
    large = {
        (route.path, method)
        for router in routers
        for route in router.routes
        for method in route.methods
        if (route.max_body_size or 0) >= MAX_BODY_BYTES
    }
    assert ("/site/plan", "PUT") in large
    assert {(path, "POST") for path, _ in large} <= large
    assert CONFIG["ingress_stream"]


@pytest.fixture
def fill_in(tmp_path):
    """Runs `make address` on a copy of the files, with the setting changed."""
    for file in ("config.yaml", "repository.yaml", MANIFEST, "deploy/addon/address.py"):
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / file, tmp_path / file)

    def fill(address, *options, status=0):
        text = (ROOT / "pyproject.toml").read_text()
        text = re.sub(r"(?m)^address = .*", f'address = "{address}"', text)
        (tmp_path / "pyproject.toml").write_text(text)
        return run(sys.executable, tmp_path / "deploy/addon/address.py", *options, status=status)

    return fill


def test_an_address_is_all_that_hassfest_hacs_and_the_supervisor_lack(fill_in, tmp_path):
    address = "https://forge.example/Owner/Radiofix"
    fill_in("https://forge.example/former/name")
    fill_in(f"{address}.git")
    manifest = json.loads((tmp_path / MANIFEST).read_text())
    first, second, *rest = manifest
    assert (first, second, rest) == ("domain", "name", sorted(rest))
    assert manifest["codeowners"] == ["@Owner"]
    assert manifest["issue_tracker"] == f"{address}/issues"
    assert (ROOT / manifest["documentation"].removeprefix(f"{address}/blob/HEAD/")).is_file()
    assert manifest["version"] == PROJECT["project"]["version"]
    assert manifest["iot_class"]
    assert json.loads((ROOT / "hacs.json").read_text()).keys() == {"name", "homeassistant"}
    for name, pixels in (("icon.png", 256), ("icon@2x.png", 512)):
        with Image.open((ROOT / MANIFEST).with_name("brand") / name) as icon:
            assert (icon.format, icon.size) == ("PNG", (pixels, pixels))
    store = yaml.safe_load((tmp_path / "repository.yaml").read_text())
    assert store == {"name": "radiofix", "url": address, "maintainer": "Owner"}
    assert yaml.safe_load((tmp_path / "config.yaml").read_text()) == CONFIG | {"url": address}

    printed = fill_in(address, "--registry=images.example").stdout
    config = yaml.safe_load((tmp_path / "config.yaml").read_text())
    assert config["image"] == printed.strip() == "images.example/owner/radiofix-{arch}"
    assert config["version"] == manifest["version"]


def test_no_file_is_changed_without_an_address_or_with_an_empty_registry(fill_in, tmp_path):
    assert "set `address`" in fill_in("", status=1).stderr
    assert "a host's name" in fill_in("https://forge.example/a/b", "--registry=", status=1).stderr
    for file in ("config.yaml", "repository.yaml", MANIFEST):
        assert (tmp_path / file).read_text() == (ROOT / file).read_text()
