"""What the commands and the window run: the right model for this machine, on a runtime with a spare."""

import logging
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from relook.arrays import Image
from relook.cores import usable_cores
from relook.errors import RelookError
from relook.inference import Runtime, candidates_for, nvidia, open_first, open_runtime
from relook.inference.extras import first_line
from relook.inference.model import Model, Outputs, load_model

SMALL_MODEL = 16e6  # bytes
MAX_STREAMS = 8  # pictures that a CPU runtime takes at once

log = logging.getLogger(__name__)


class RuntimeSpec(NamedTuple):
    """A segmenter and a runtime by name, which can be sent to another process and opened there.

    The model `auto` is `accurate` where a GPU runs it, and `fast` elsewhere. Only live may it change
    afterwards, by `relook.live.model_choice`.
    """

    model: str | Path = "auto"
    runtime: str = "auto"

    def open(self, threads: int | None = None, for_latency: bool = False) -> Runtime:
        """Load the model and start its runtime. Without `threads`, a CPU runtime leaves room for decoding.

        Threads that each take a picture get through more than threads that share one, so they share only
        `for_latency`.
        """
        name = str(self.runtime)
        if self.model == "auto" and name != "openvino" and nvidia.has_driver():
            opened = open_runtime(load_model("accurate"), name)
            if not is_on_cpu(opened):
                return Failover(opened, 0)
            opened.close()
            name = opened.name
        model = load_model("fast" if self.model == "auto" else self.model)
        threads = threads or default_threads(model)
        streams = 1 if for_latency else min(threads, MAX_STREAMS)
        return Failover(open_runtime(model, name, threads, streams), threads)


def is_on_cpu(runtime: Runtime) -> bool:
    """Whether it runs on the CPU. OpenVINO gives the processor's own name as its device."""
    return runtime.name == "openvino" or runtime.device == "CPU"


def default_threads(model: Model) -> int:
    """How many threads the network gets. A small one gains less from the last core than the decoder does."""
    return min(max(usable_cores() - 1, 1), 4) if len(model.content) < SMALL_MODEL else usable_cores()


class Failover(Runtime):
    """A runtime that fails gives way to the next, or if it is the last, to a fresh one of its kind."""

    def __init__(self, first: Runtime, threads: int) -> None:
        """`threads` is for a replacement that runs on the CPU."""
        super().__init__(first.model)
        self.streams, self._threads, self._replacing = first.streams, threads, threading.Lock()
        self._adopt(first)

    def infer(self, picture: Image) -> Outputs:
        """Run the picture, and if that fails, run it again on a replacement."""
        runtime = self._current
        try:
            return runtime.infer_checked(picture)
        except (RelookError, RuntimeError) as error:
            cause = first_line(error)
        with self._replacing:
            if self._current is runtime:
                spares = candidates_for(self.model, runtime.name)[1:] or (runtime.name,)
                self._adopt(open_first(self.model, spares, self._threads, self.streams))
                with suppress(RelookError, RuntimeError):
                    runtime.close()
        outputs = self._current.infer_checked(picture)
        log.warning("%s failed (%s), and %s took over.", runtime.name, cause, self._current)
        return outputs

    infer_checked = infer

    def close(self) -> None:
        """Close the runtime that is in use."""
        self._current.close()

    def _adopt(self, runtime: Runtime) -> None:
        self._current = runtime
        self.name, self.precision, self.device = runtime.name, runtime.precision, runtime.device
