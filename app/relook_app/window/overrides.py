"""What the command line asks for: it holds for this start, and is not saved."""

from collections.abc import Callable
from dataclasses import dataclass

from relook.runtimes import Runtime


@dataclass(frozen=True)
class Overrides:
    model: str | None = None
    runtime: str | None = None
    sensitivity: str | None = None
    examined_after: float | None = None
    open_runtime: Callable[[], Runtime] | None = None  # in place of the model and the runtime
