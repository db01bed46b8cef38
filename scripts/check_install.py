"""Install Relook as users do, and see that it works: python -m scripts.check_install

No constraints are given, so this meets the newest release of every dependency, as a user would today.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
PIP_INSTALL = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
# `tensorrt-rtx` itself is a source package that only names these.
WINDOWS_GPU = ["tensorrt-rtx-cu13-bindings", "tensorrt-rtx-cu13-libs", "cuda-bindings>=13"]
WINDOWS = ["--platform", "win_amd64", "--python-version", "3.12", "--only-binary", ":all:"]


def supported_pythons() -> list[str]:
    """The versions that pyproject.toml's classifiers name, oldest first."""
    classifiers = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]["classifiers"]
    return [line.rpartition(" ")[2] for line in classifiers if "Python :: 3." in line]


def find_python(version: str, folder: Path) -> str:
    """That version of Python: this machine's own, or else one that micromamba installs into `folder`."""
    for python in filter(None, (sys.executable, shutil.which(f"python{version}"))):
        answer = subprocess.run([python, "--version"], capture_output=True, text=True, check=False)
        if answer.stdout.startswith(f"Python {version}."):
            return python
    if not shutil.which("micromamba"):
        sys.exit(f"This check needs python{version} on the path, or micromamba to fetch it.")
    create = ["micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
    subprocess.run([*create, "--prefix", folder, f"python={version}"], check=True)
    return str(folder / ("python.exe" if os.name == "nt" else "bin/python"))


def check(requirement: str, *, version: str, folder: Path) -> None:
    """Install into a new environment in `folder`, and try it there with new settings and caches."""
    print(f"Python {version}: installing {requirement}", flush=True)
    subprocess.run([find_python(version, folder / "python"), "-m", "venv", folder / "venv"], check=True)
    python = folder / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
    homes = "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"
    env = os.environ | {"QT_QPA_PLATFORM": "offscreen", "PYTHONPATH": ""}
    subprocess.run([python, *PIP_INSTALL, "--no-compile", requirement], env=env, check=True)
    env |= dict.fromkeys(homes, str(folder))
    trial: list[str | Path] = [
        python,
        "-I",
        CHECKOUT / "scripts/try_installed.py",
        CHECKOUT.parent / "shared/data",
    ]
    subprocess.run(trial, cwd=folder, env=env, check=True, timeout=300)


def main() -> None:
    """Try the wheel on the oldest Python and the checkout on the newest, and resolve for Windows."""
    oldest, *_, newest = supported_pythons()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", name]
        subprocess.run(build, cwd=CHECKOUT, check=True)
        wheel = str(next(folder.glob("*.whl")))
        checkout = f"git+{CHECKOUT.as_uri()}" if (CHECKOUT / ".git").exists() else str(CHECKOUT)
        check(wheel, version=oldest, folder=folder / "oldest")
        check(checkout, version=newest, folder=folder / "newest")
        # With the constraints, as the Windows guide has it.
        resolve = ["--dry-run", "--ignore-installed", "--target", name, "--constraint", "constraints.txt"]
        command = [sys.executable, *PIP_INSTALL, *resolve, *WINDOWS, wheel, *WINDOWS_GPU]
        subprocess.run(command, cwd=CHECKOUT, check=True)
        print(f"Relook works on Python {oldest} and {newest}, and Windows has a wheel for every dependency.")


if __name__ == "__main__":
    main()
