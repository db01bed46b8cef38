"""The steps of `make run` and `make test` that pip cannot do: python -m scripts.setup STEP"""

import os
import shutil
import subprocess
import sys
import venv
from importlib.util import find_spec

OLDEST_PYTHON = (3, 11)


def make_venv() -> None:
    """Create .venv, and first install Debian's venv package if it is missing."""
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("Relook needs Python 3.11 or newer. Name one, as in: make run PYTHON=python3.12")
    if find_spec("ensurepip") is None and shutil.which("apt-get"):  # Debian packages it apart
        _install(["apt-get", "install", "-y", f"python3.{sys.version_info.minor}-venv"])
    venv.create(".venv", symlinks=True, with_pip=True)


def install_qt_libraries() -> None:
    """Install the system libraries that Qt lacks here, where the command for that is known."""
    from relook_app.window.qt_libraries import install_command, missing_libraries

    if (missing := missing_libraries()) and (command := install_command(missing)):
        _install(command)


def print_gpu_extra() -> None:
    """The extra that serves this machine's NVIDIA card, if it has one."""
    from relook.inference.nvidia import find_gpu
    from relook.inference.tensorrt_packages import extra_for

    if (gpu := find_gpu()) and (extra := extra_for(gpu)):
        print(extra)


def _install(command: list[str]) -> None:
    """A failure is no reason to stop: analysing needs no Qt, and `relook doctor` names what is missing."""
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    print("Installing system packages:", *as_root, *command, file=sys.stderr)
    if as_root and not shutil.which("sudo"):
        print("There is no sudo; run that command as root.", file=sys.stderr)
        return
    for step in (["apt-get", "update"], command):
        subprocess.run([*as_root, *step, "-qq"], stdout=subprocess.DEVNULL, check=False)


if __name__ == "__main__":
    {"venv": make_venv, "qt": install_qt_libraries, "gpu-extra": print_gpu_extra}[sys.argv[1]]()
