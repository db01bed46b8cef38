"""The window outlives any number of frames."""

import subprocess
import sys

# PyAV drains None's reference count, and Qt then runs at every value on the way down.
SCRIPT = """
import av, relook_assets
from PyQt6.QtCore import QEventLoop, QTimer
from relook_app.preferences import Preferences
from relook_app.window.application import start_application
from relook_app.window.main_window import MainWindow
from relook_app.window.overrides import Overrides

application, loop = start_application(), QEventLoop()
window = MainWindow(Overrides(), Preferences())
packet = next(av.open(str(relook_assets.DEMO_CLIP)).demux())
for _ in range(60_000):
    packet.opaque
    QTimer.singleShot(0, lambda: loop.quit())
    loop.exec()
"""


def test_decoding_for_long_does_not_end_the_process():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
