"""Stand-ins for the tools that would change the machine: `stand_ins.py TOOL ARGUMENT...`.

Each checks what it is given against the checkout, leaves a record under the sandbox's root, and
runs any command that it wraps. A use that it does not know is an error.
"""

import os
import re
import shutil
import sys
import tomllib
from pathlib import Path

TOOLS = ("sudo", "apt", "useradd", "runuser", "install", "systemctl")
TOOLS += ("python3", "pip", "make", "docker", "kubectl")


def root(path):
    return Path(os.environ["SANDBOX_ROOT"], path)


def record(kind, name, text=""):
    file = root(f"records/{kind}/{name}")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def recorded(kind, name):
    return root(f"records/{kind}/{name}").exists()


def become(*command):
    os.execvp(command[0], command)  # noqa: S606


def system(words):
    match words:
        case ["sudo", *command]:
            become(*command)
        case ["apt", "install", *packages]:
            for package in packages:
                record("packages", package)
        case ["useradd", *_, user]:
            record("users", user)
        case ["runuser", "-u", user, "--", *command]:
            assert recorded("users", user), user
            become(*command)
        case ["install", "-d", "-o", user, *rest]:
            assert recorded("users", user), user
            become(shutil.which("install", path=os.defpath), "-d", *rest)
        case ["install", *rest]:
            become(shutil.which("install", path=os.defpath), *rest)
        case _:
            unknown(words)


def systemctl(words):
    """Leaves it to the test to start and stop the units that it records."""
    match words[1:]:
        case ["disable", "--now", service]:
            assert recorded("packages", service), service
        case ["enable", "--now", *units] | ["restart" | "start", *units]:
            for unit in units:
                file = root(f"etc/systemd/system/{re.sub('@.*', '@', unit)}.service")
                assert file.exists() or recorded("packages", unit), unit
                record("units", unit)
        case ["stop", *units]:
            for unit in units:
                root(f"records/units/{unit}").unlink()
        case ["list-units", pattern, "--plain", "--no-legend"]:
            for file in root("records/units").glob(pattern):
                sys.stdout.write(f"{file.name} loaded active running\n")
        case ["daemon-reload"]:
            pass
        case _:
            unknown(words)


def build(words):
    match words:
        case ["python3", "-m", "venv", folder]:
            assert recorded("packages", "python3-venv")
            Path(folder, "bin").mkdir(parents=True)
            Path(folder, "bin/pip").symlink_to(shutil.which("pip"))
        case ["pip", "install", folder]:
            project = tomllib.loads(Path(folder, "pyproject.toml").read_text())["project"]
            record("distributions", project["name"])
            for script in project["scripts"]:
                link = Path(os.environ["CALLED_AS"]).with_name(script)
                if not link.exists():
                    link.symlink_to(shutil.which(script))
        case ["make", target]:
            recipe = re.search(
                rf"^{target}:.*\n\t\$\(BIN\)/(.*)", Path("Makefile").read_text(), re.MULTILINE
            )
            assert recipe, target
            record("recipes", target, recipe[1])
        case _:
            unknown(words)


def docker(words):
    import yaml

    text = Path("compose.yaml").read_text()
    services = yaml.safe_load(text)["services"]
    for variable in re.findall(r"\$\{(\w+)", text):
        assert re.search(f"^{variable}=.", Path(".env").read_text(), re.MULTILINE), variable
    match words[1:]:
        case ["compose", "build"]:
            (image,) = [service["build"] for service in services.values() if "build" in service]
            assert Path(image["context"], image["dockerfile"]).exists()
        case ["compose", "up", "-d", *names]:
            assert set(names) <= set(services), names
            for name in names or services:
                record("containers", name)
        case ["compose", "exec", "-T", service, *command] | ["compose", "exec", service, *command]:
            assert recorded("containers", service), service
            become(*command)
        case ["compose", "run", "--rm", "-v", volume, *rest]:
            shutil.copy(*volume.split(":")[:2])
            docker(["docker", "compose", "run", "--rm", *rest])
        case ["compose", "run", "--rm", service, *arguments]:
            assert services[service]["image"].startswith("radiofix:"), service
            become("radiofix", *arguments)  # the image's entry point
        case _:
            unknown(words)


def kubectl(words):
    match words[1:]:
        case ["create", "namespace", name]:
            record("namespaces", name)
        case ["config", "set-context", "--current", "--namespace", name]:
            assert recorded("namespaces", name), name
        case ["create", "secret", "generic", name, *sources]:
            for source in sources:
                _, key, file = source.split("=")
                record(f"secrets/{name}", key, Path(file).read_text())
        case ["apply", "-k", folder]:
            apply(Path(folder))
        case ["rollout", "status", workload]:
            assert recorded("workloads", workload), workload
        case ["exec", "-i", target, "--", *command] | ["exec", target, "--", *command]:
            workload = re.sub(r"(.*)-0$", r"statefulset/\1", target)
            assert recorded("workloads", workload.replace("deploy/", "deployment/")), target
            become(*command)
        case _:
            unknown(words)


def apply(folder):
    import yaml

    kustomization = yaml.safe_load((folder / "kustomization.yaml").read_text())
    assert recorded("namespaces", kustomization["namespace"])
    for file in kustomization["resources"]:
        for resource in yaml.safe_load_all((folder / file).read_text()):
            record("workloads", f"{resource['kind'].lower()}/{resource['metadata']['name']}")


def unknown(words):
    sys.exit(f"no stand-in knows {words}")


if __name__ == "__main__":
    handlers = {"systemctl": systemctl, "docker": docker, "kubectl": kubectl}
    handlers |= dict.fromkeys(("python3", "pip", "make"), build)
    handlers.get(sys.argv[1], system)(sys.argv[1:])
