"""What both commands share: messages and progress on stderr, and failures as one line."""

import logging
import sys
from collections.abc import Callable

from rich.console import Console

from relook.errors import RelookError

stderr = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, RelookError | OSError) else f"{type(error).__name__}: {error}"


def run_command(command: Callable[[], object]) -> None:
    notices = logging.getLogger("relook")
    notices.addHandler(logging.StreamHandler())
    notices.propagate = False
    try:
        command()
    except (RelookError, OSError) as error:
        stderr.print(describe(error), style="red")
        sys.exit(1)
