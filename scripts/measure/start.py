"""From a warm start to the first painted outline: python -m scripts.measure.start VIDEO

The video should show a polyp from its first frame.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import typer

LIBRARIES = "import os, PyQt6.QtWidgets, av, cv2, openvino; os._exit(0)"
REPLAY = """
import os
from relook_app.cli import main
from relook_app.window.video_view import VideoView
def paint(view, event, paint=VideoView.paintEvent):
    paint(view, event)
    if view.scene.observation and view.scene.observation.outlines:
        os._exit(0)
VideoView.paintEvent = paint
main()
"""


def main(video: Path, rounds: int = 7) -> None:
    """Print the median time to the first outline, beside that of importing the libraries alone."""
    with tempfile.TemporaryDirectory() as folder:
        own = dict.fromkeys(("XDG_CONFIG_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"), folder)
        env = os.environ | own | {"OPENVINO_TELEMETRY_OPTOUT": "1"}

        def seconds(script: str) -> float:
            start = perf_counter()
            subprocess.run([sys.executable, "-c", script, "replay", video], env=env, check=True)
            return perf_counter() - start

        seconds(REPLAY)  # fills the cache
        times = [(seconds(LIBRARIES), seconds(REPLAY)) for _ in range(rounds)]
    libraries, replay = map(statistics.median, zip(*times, strict=True))
    print(f"Imports: {libraries:.2f} s. First outline: {replay:.2f} s, {replay / libraries:.1f} times that.")


if __name__ == "__main__":
    typer.run(main)
