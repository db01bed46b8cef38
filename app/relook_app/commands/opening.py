"""The model and runtime that the user asked for."""

from functools import lru_cache
from typing import NamedTuple

from relook.console import stderr
from relook.runtimes import Runtime
from relook.runtimes.failover import open_model


class Choice(NamedTuple):
    model: str = "auto"
    runtime: str = "auto"

    def open(self, threads: int | None = None) -> Runtime:
        return open_model(self.model, str(self.runtime), threads)


@lru_cache(maxsize=1)
def announce(runtime: Runtime) -> None:
    """Once, when there is something to run it on: a bad input's one line then stands alone."""
    stderr.print(f"Running {runtime}", style="dim")
