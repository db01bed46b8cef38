import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from clips import read_clip
from relook import load_model, open_runtime
from relook_assets import DEMO_CLIP

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
CACHE = tempfile.TemporaryDirectory(prefix="relook-cache-")

os.environ |= {"QT_QPA_PLATFORM": "offscreen", "XDG_CACHE_HOME": CACHE.name, "OMP_NUM_THREADS": "1"}
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_settings(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's settings or procedures, nor another test's."""
    home = tmp_path_factory.mktemp("home")
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(home / name))


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def runtime():
    return open_runtime(load_model("fast"), "openvino", threads=1)


@pytest.fixture(scope="session")
def demo_frames():
    """Every fifth frame of the demo, by its time in sixths of a second."""
    return read_clip(DEMO_CLIP, every=5)


def _command(module):
    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def relook():
    return _command("relook_app")


@pytest.fixture(scope="session")
def relook_train():
    return _command("relook_train")


@pytest.fixture(scope="session")
def read_reports():
    def read(folder):
        lines = (folder / "frames.jsonl").read_text().splitlines()
        return json.loads((folder / "report.json").read_text()), list(map(json.loads, lines))

    return read
