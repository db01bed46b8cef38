"""Whether a window can open. Asked before Qt starts, because Qt aborts the process when it cannot."""

import ctypes
import os
import sys
from importlib.util import find_spec
from typing import NamedTuple

from relook_app.window.qt_libraries import ALWAYS, ON_X11, missing_libraries, remedy_for


class Fault(NamedTuple):
    """Why no window can open, and what to do about it."""

    cause: str
    remedy: str


NO_DISPLAY = Fault("there is no display", "`relook analyze` needs none.")


def display_fault() -> Fault | None:
    """What keeps a window from opening, if anything."""
    chosen = os.environ.get("QT_QPA_PLATFORM") or ("wayland" if os.environ.get("WAYLAND_DISPLAY") else "")
    if sys.platform == "linux" and not chosen and not os.environ.get("DISPLAY"):
        return NO_DISPLAY
    if find_spec("PyQt6") is None:
        return Fault("PyQt6 is not installed", "Run: pip install pyqt6")
    on_x11 = sys.platform == "linux" and chosen in ("", "xcb")
    if missing := missing_libraries(ALWAYS | ON_X11 if on_x11 else ALWAYS):
        return Fault(f"Qt needs {', '.join(missing)}", remedy_for(missing))
    if on_x11 and not _x_server_answers():
        return Fault(f"display {os.environ.get('DISPLAY')} does not answer", "Check the DISPLAY variable.")
    return None


def _x_server_answers() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    failed = xcb.xcb_connection_has_error(connection)
    xcb.xcb_disconnect(connection)
    return not failed
