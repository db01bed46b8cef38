"""The install guide's commands and versions agree with PowerShell and with the package."""

import re
import tomllib
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
GUIDE = (CHECKOUT / "docs/install.md").read_text("utf-8")


def test_the_windows_commands_are_powershells():
    commands = re.findall(r"^    (.+)", GUIDE.partition("## Windows")[2], re.MULTILINE)
    assert commands and not re.search(r"%\w+%", GUIDE)
    assert all(command.startswith(("py ", '& "')) for command in commands)  # a quoted path runs only after &


def test_the_guide_states_the_range_of_pythons_that_ci_installs_on():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    oldest, *_, newest = re.findall(r"Python :: (3\.\d+)", " ".join(project["classifiers"]))
    assert f"Python {oldest} to {newest}" in GUIDE and project["requires-python"] == f">={oldest}"
