"""What both commands share: messages and progress on stderr, and failures as one line."""

import logging
import re
import signal
import sys
from collections.abc import Callable
from functools import cache

import cv2
from rich.console import Console

from relook.errors import RelookError

stderr = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def describe(error: BaseException) -> str:
    """An error as one line for the user."""
    if isinstance(error, OSError) and error.strerror:
        name = re.sub(r"^file:|\.partial-\d+-", "", str(error.filename or ""))  # as the user knows it
        return f"{name}: {error.strerror}" if name else error.strerror
    return str(error) if isinstance(error, RelookError | OSError) else f"{type(error).__name__}: {error}"


@cache
def prepare_process() -> None:
    """Settings that reach the whole process, which a command makes and a library call must not."""
    cv2.setNumThreads(1)  # the stages already share out the cores, and their pictures are small
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # failures get Relook's one line
    notices = logging.getLogger("relook")
    notices.addHandler(logging.StreamHandler())
    notices.propagate = False


def run_command(command: Callable[[], object]) -> None:
    """Run a command, and turn an error that the user can mend into one line and exit status 1."""
    prepare_process()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that half-written files are cleared away
    try:
        command()
    except (RelookError, OSError) as error:
        stderr.print(describe(error), style="red")
        sys.exit(1)
