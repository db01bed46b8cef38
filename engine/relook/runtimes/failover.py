"""What the commands and the window run: the right model for this machine, on a runtime with a spare."""

import logging
from contextlib import suppress
from pathlib import Path

from relook.arrays import Floats, Image
from relook.errors import RelookError
from relook.model import load_model
from relook.runtimes import Runtime, candidates_for, nvidia, open_first, open_runtime, threads_beside_decoding
from relook.runtimes.extras import first_line

log = logging.getLogger(__name__)


def open_model(model: str | Path = "auto", runtime: str = "auto", threads: int | None = None) -> Runtime:
    """The model `auto` is `accurate` where a GPU runs it, and `fast` elsewhere.

    Without `threads`, a CPU runtime leaves room for decoding.
    """
    if model == "auto" and runtime != "openvino" and nvidia.has_driver():
        opened = open_runtime(load_model("accurate"), runtime)
        if opened.name != "openvino" and opened.device != "CPU":
            return Failover(opened, 0)
        opened.close()
        runtime = opened.name
    loaded = load_model("fast" if model == "auto" else model)
    threads = threads_beside_decoding(loaded) if threads is None else threads
    return Failover(open_runtime(loaded, runtime, threads), threads)


class Failover(Runtime):
    """A runtime that fails gives way to the next, or if it is the last, to a fresh one of its kind."""

    def __init__(self, first: Runtime, threads: int) -> None:
        super().__init__(first.model)
        self._threads = threads
        self._adopt(first)

    def infer(self, picture: Image) -> Floats:
        try:
            return self._current.infer_checked(picture)
        except (RelookError, RuntimeError) as error:
            failed, cause = self._current, first_line(error)
        spares = candidates_for(self.model, failed.name)[1:] or (failed.name,)
        replacement = open_first(self.model, spares, self._threads)
        with suppress(RelookError, RuntimeError):
            failed.close()
        self._adopt(replacement)
        logits = replacement.infer_checked(picture)
        log.warning("%s failed (%s), and %s took over.", failed.name, cause, replacement)
        return logits

    def infer_checked(self, picture: Image) -> Floats:
        return self.infer(picture)

    def close(self) -> None:
        self._current.close()

    def _adopt(self, runtime: Runtime) -> None:
        self._current = runtime
        self.name, self.precision, self.device = runtime.name, runtime.precision, runtime.device
