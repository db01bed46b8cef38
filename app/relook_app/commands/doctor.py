"""`relook doctor`: what works on this machine, and how to mend what does not."""

import platform

from rich.console import Console
from rich.table import Table
from rich.text import Text

import relook
from relook.console import describe
from relook.inference import RUNTIMES
from relook.inference.diagnosis import Check, diagnose_runtimes
from relook_app.window.display import display_fault
from relook_app.window.qt_libraries import FOR_SOUND, missing_libraries, remedy_for
from relook_assets import DEMO_CLIP


def print_diagnosis(model: str) -> bool:
    """Print every check, and return whether Relook can both decode and analyse video here."""
    runtimes = diagnose_runtimes(relook.load_model("fast" if model == "auto" else model))
    video = _video()
    table = Table(box=None, show_header=False, padding=(0, 2, 0, 0))
    for check in (*runtimes, video, *(_capture_devices() if video.ok else ()), _display(), _sound()):
        verdict = "[green]ok" if check.ok else "[yellow]no"
        table.add_row(Text.from_markup(verdict), check.subject, f"{check.detail}\n{check.remedy}".strip())
    table.columns[-1].overflow = "fold"  # a device's long name is to be copied, so it must not be cut short
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(
        f"Relook {relook.__version__}, Python {platform.python_version()}, {platform.platform()}", table
    )
    return video.ok and any(check.ok for check in runtimes if check.subject.lower() in RUNTIMES)


def _video() -> Check:
    """Decode with Relook's own reader, since a PyAV that imports may still not suit it."""
    try:
        import av

        from relook.video.sources import open_video

        with open_video(DEMO_CLIP) as video:
            next(iter(video)).rgb()
    except Exception as error:  # whatever it is, the other checks are still wanted
        remedy = "Run: pip install --upgrade --force-reinstall av; if that does not help, upgrade Relook."
        return Check("video", False, f"no frame can be decoded: {describe(error)}", remedy)
    return Check(
        "video", True, f"decoded a frame with PyAV {av.__version__}, FFmpeg {av.ffmpeg_version_info}"
    )


def _capture_devices() -> list[Check]:
    from relook.video.devices import BACKEND, HOW_TO_ALLOW, list_devices

    subject, forbidden = "capture devices", f"You may not open it: {HOW_TO_ALLOW[BACKEND]}."
    return [
        Check(
            subject, one.is_allowed, f"{one.description}: {one.source}", "" if one.is_allowed else forbidden
        )
        for one in list_devices()
    ] or [Check(subject, False, "none found", "Recordings and streams need none.")]


def _sound() -> Check:
    if missing := missing_libraries(FOR_SOUND):
        return Check("sound", False, f"Qt needs {', '.join(missing)}", remedy_for(missing))
    return Check("sound", True, "Qt has its libraries; the room check plays the sounds")


def _display() -> Check:
    fault = display_fault()
    return Check("display", False, *fault) if fault else Check("display", True, "the window can open")
