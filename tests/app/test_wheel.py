import re
import subprocess
import sys
from pathlib import Path

from relook_assets import DEMO_CLIP, FOLDER

CHECKOUT = Path(__file__).parents[2]


def test_the_readmes_example_runs(tmp_path):
    example = re.search("```python\n(.*?)```", (CHECKOUT / "README.md").read_text("utf-8"), re.DOTALL)[1]
    script = example.replace('"colonoscopy.mp4"', repr(str(DEMO_CLIP)))
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert len(example.strip().splitlines()) <= 5 and len(printed.splitlines()) > 100


def test_the_assets_stay_under_60_mb():
    assert sum(path.stat().st_size for path in FOLDER.rglob("*")) < 60e6
