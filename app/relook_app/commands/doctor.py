"""`relook doctor`."""

import platform

from rich.console import Console
from rich.table import Table
from rich.text import Text

import relook
from relook.inference import RUNTIMES
from relook.inference.diagnosis import Check, diagnose_runtimes
from relook_app.window.display import display_fault
from relook_app.window.qt_libraries import FOR_SOUND, missing_libraries, remedy_for


def print_diagnosis(model: str) -> bool:
    """Whether Relook can analyse anything here."""
    runtimes = diagnose_runtimes(relook.load_model("fast" if model == "auto" else model))
    table = Table(box=None, show_header=False, padding=(0, 2, 0, 0))
    for check in (*runtimes, _video(), _capture_devices(), _display(), _sound()):
        verdict = "[green]ok" if check.ok else "[yellow]no"
        table.add_row(Text.from_markup(verdict), check.subject, f"{check.detail}\n{check.remedy}".strip())
    console = Console(markup=False, highlight=False)
    console.print(
        f"Relook {relook.__version__}, Python {platform.python_version()}, {platform.platform()}", table
    )
    return any(check.ok for check in runtimes if check.subject.lower() in RUNTIMES)


def _video() -> Check:
    try:
        import av
    except ImportError:
        return Check("video", False, "PyAV is not installed", "Run: pip install av")
    return Check("video", True, f"PyAV {av.__version__}, FFmpeg {av.ffmpeg_version_info}")


def _capture_devices() -> Check:
    if not _video().ok:
        return Check("capture devices", False, "they need PyAV")
    from relook.video.devices import list_devices

    devices = [f"{device.source} ({device.description})" for device in list_devices()]
    remedy = "" if devices else "Recordings and streams need none."
    return Check("capture devices", bool(devices), "\n".join(devices) or "none found", remedy)


def _sound() -> Check:
    if missing := missing_libraries(FOR_SOUND):
        return Check("sound", False, f"Qt needs {', '.join(missing)}", remedy_for(missing))
    return Check("sound", True, "Qt has its libraries; the room check plays the sounds")


def _display() -> Check:
    fault = display_fault()
    return Check("display", False, *fault) if fault else Check("display", True, "the window can open")
