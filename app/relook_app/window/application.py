"""Run the window until it is closed."""

import logging
import signal
import sys
from collections.abc import Callable

from PyQt6.QtCore import QLoggingCategory, QTimer
from PyQt6.QtWidgets import QApplication

from relook.console import describe
from relook.errors import RelookError
from relook.storage.writer import Disk
from relook_app.preferences import Preferences
from relook_app.window.context import Context
from relook_app.window.main_window import MainWindow
from relook_app.window.overrides import Overrides
from relook_app.window.stage import Stage


class _WarningsToWindow(logging.Handler):
    def __init__(self, context: Context) -> None:
        super().__init__(logging.WARNING)
        self._context = context

    def emit(self, record: logging.LogRecord) -> None:
        self._context.warn(record.getMessage())


def start_application() -> QApplication:
    """Start Qt. Call once, before any widget is made."""
    QLoggingCategory.setFilterRules("qt.multimedia*=false")  # a machine with no sound is no fault
    application = QApplication(sys.argv[:1])
    application.setStyle("Fusion")
    return application


def run_window(
    overrides: Overrides,
    loaded: tuple[Preferences, str],
    first_page: Callable[[MainWindow], object],
    disk: Disk | None = None,
) -> None:
    """Show the window until it is closed. Raises `RelookError` if it ends on a failure."""
    application = start_application()
    window = MainWindow(overrides, *loaded, disk)
    logging.getLogger("relook").addHandler(_WarningsToWindow(window.context))
    # PyQt would abort on an error in a slot, and take the procedure with it.
    sys.excepthook = lambda _, error, __: logging.getLogger("relook").warning("%s", describe(error))
    for stop in (signal.SIGINT, signal.SIGTERM):
        # Closing ends a procedure properly. The first attempt is refused if something is unsaved.
        signal.signal(stop, lambda *_: QTimer.singleShot(0, lambda: window.close() or window.close()))
    first_page(window)
    window.show()
    application.exec()
    for writer in window.context.disk.unsaved:
        raise RelookError(f"{writer.folder}: the record was not saved in full: {writer.fault}")
    if isinstance(window.page, Stage) and window.page.failure:
        raise RelookError(window.page.failure)
