"""The system libraries that Qt's wheel needs on Linux, and does not bring."""

import ctypes
import shutil
import sys
from collections.abc import Iterable

# Each with its Debian package, which brings the library's own dependencies.
ALWAYS = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}
ON_X11 = {
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
FOR_SOUND = {"libpulse.so.0": "libpulse0", "libva.so.2": "libva2", "libva-drm.so.2": "libva-drm2"}
EVERY = ALWAYS | ON_X11 | FOR_SOUND


def missing_libraries(wanted: Iterable[str] = EVERY) -> list[str]:
    """Those that cannot be loaded. Other systems than Linux need none."""
    return [library for library in wanted if sys.platform == "linux" and not _loads(library)]


def remedy_for(libraries: list[str]) -> str:
    """How to install these, in words."""
    command = install_command(libraries)
    return f"Run: sudo {' '.join(command)}" if command else "Install them with the system's packages."


def install_command(libraries: list[str]) -> list[str] | None:
    """The command that installs these, where the package manager is known."""
    if shutil.which("apt-get"):
        return ["apt-get", "install", "-y", *(EVERY[library] for library in libraries)]
    return None


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
