"""The commands that open the window. A wrong argument gets one line in the terminal instead."""

from pathlib import Path

from relook.errors import RelookError
from relook.files import require_file
from relook.inference.model import load_model, shipped_models
from relook.prefetch import started
from relook_app.window.display import display_fault
from relook_app.window.overrides import Overrides


def replay_in_window(path: Path, withdrawal_from: float | None, overrides: Overrides) -> None:
    """Open the window on a recording or a stored record."""
    from relook_app.preferences import load_preferences

    if not path.exists():
        require_file(path)
    require_window(overrides)
    saved, _ = loaded = load_preferences()
    # The runtime loads while PyAV does, and the analysis gets under way while Qt does.
    open_runtime = overrides.opener(saved)
    if path.is_file():
        open_runtime = started(open_runtime)
    from relook.review.recording import record_folder
    from relook.storage.writer import Disk

    if withdrawal_from is not None and record_folder(path):
        raise RelookError(f"{path}: a stored record keeps its own withdrawal mark; move it in the window")
    recording = overrides.open_recording(path, saved, disk := Disk(), withdrawal_from, open_runtime)
    from relook_app.window.application import run_window

    run_window(overrides, loaded, lambda window: window.replay(path, opened=recording), disk)


def live_in_window(source: str | None, mode: str | None, overrides: Overrides) -> None:
    """Open the window on a live source; without one, on the start page."""
    from relook.live.capture import check_source
    from relook.video.devices import Mode
    from relook_app.preferences import load_preferences

    chosen_mode = Mode.parse(mode) if mode else None
    if source is not None:
        check_source(source)
    require_window(overrides)
    from relook_app.window.application import run_window

    run_window(
        overrides,
        load_preferences(),
        lambda window: window.go_live(source, chosen_mode) if source else window.go_home(),
    )


def require_window(overrides: Overrides) -> None:
    """Raise `RelookError` if the model file or the display cannot be used."""
    if overrides.model and overrides.model not in ("auto", *shipped_models()):
        load_model(overrides.model)
    if fault := display_fault():
        raise RelookError(f"The window cannot open: {fault.cause}. {fault.remedy}")
