"""Install Relook as users do, outside the checkout, and see that it works: python -m scripts.check_install"""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
QUIETLY = ["--quiet", "--disable-pip-version-check", "--constraint", str(CHECKOUT / "constraints.txt")]
# `tensorrt-rtx` itself is a source package that only names these.
WINDOWS_GPU = ["tensorrt-rtx-cu13-bindings", "tensorrt-rtx-cu13-libs", "cuda-bindings>=13"]
WINDOWS = ["--platform", "win_amd64", "--python-version", "3.12", "--only-binary", ":all:"]
SHOW_THE_DEMO = """
import importlib.util, os, sys
assert importlib.util.find_spec("torch") is None, "a plain install must have no torch"
from relook_app.window.video_view import VideoView
def stop_at_an_outline(view, scene, present=VideoView.present):
    present(view, scene)
    if scene.observation and scene.observation.outlines:
        view.window().close()
        os._exit(0)
VideoView.present = stop_at_an_outline
from relook_app.cli import main
main()
sys.exit("the demo showed no outline")
"""


def check(requirement: str, folder: Path) -> None:
    venv.create(folder)
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    pip = [sys.executable, "-m", "pip", "--python", str(programs / "python")]
    subprocess.run([*pip, "install", "--no-compile", *QUIETLY, requirement], check=True)

    homes = "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"
    own = dict.fromkeys(homes, str(folder))
    env = os.environ | own | {"QT_QPA_PLATFORM": "offscreen", "PYTHONPATH": ""}
    clip = next(folder.glob("**/relook_assets/synthetic-demo.mp4"))
    for command in (["python", "-c", SHOW_THE_DEMO], ["relook", "analyze", str(clip), "--out", "reports"]):
        subprocess.run([programs / command[0], *command[1:]], cwd=folder, env=env, check=True, timeout=120)
    if "examined" not in (folder / "reports/findings.csv").read_text("utf-8-sig"):
        sys.exit(f"{requirement}: the demo's polyp was not found")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder],
            cwd=CHECKOUT,
            check=True,
        )
        wheel = str(next(folder.glob("*.whl")))
        check(wheel, folder / "from-wheel")
        if (CHECKOUT / ".git").exists():
            check(f"git+{CHECKOUT.as_uri()}", folder / "from-git")
        else:
            print("This is no git checkout, so the install from git is not tried.")
        resolve = ["install", "--dry-run", "--ignore-installed", "--target", name, *QUIETLY, *WINDOWS]
        subprocess.run([sys.executable, "-m", "pip", *resolve, wheel, *WINDOWS_GPU], check=True)
        print("The installs work, and Windows has a wheel for every dependency.")


if __name__ == "__main__":
    main()
