"""Choose a runtime for a model. Each one's libraries are imported only when it is tried."""

import logging

from relook.errors import RelookError
from relook.inference import nvidia
from relook.inference.base import Runtime, RuntimeUnavailableError, WrongAnswerError, self_check
from relook.inference.model import Model
from relook.inference.openvino import OpenVinoRuntime
from relook.inference.tensorrt import TensorRtRuntime
from relook.inference.torch import TorchRuntime

__all__ = ["RUNTIMES", "Runtime", "open_runtime"]

RUNTIMES = ("tensorrt", "torch", "openvino")  # best first

log = logging.getLogger(__name__)


def open_runtime(model: Model, name: str = "auto", threads: int = 0, streams: int = 1) -> Runtime:
    """The named runtime, or the best one, once it has passed the model's self-check.

    A named runtime that is missing is an error. One that answers wrongly gives way to the next, and a
    warning is logged. `threads` limits a CPU runtime; 0 takes every core. OpenVINO shares them
    among `streams` pictures at a time.
    """
    return open_first(model, candidates_for(model, name), threads, streams, name)


def open_first(
    model: Model, candidates: tuple[str, ...], threads: int, streams: int, name: str = ""
) -> Runtime:
    """The first candidate that starts and passes the self-check. `name` is what the user asked for."""
    candidate, *others = candidates
    try:
        # On a CPU, torch is slower than OpenVINO: it runs there only if named, or if nothing else can.
        runtime = open_checked(
            candidate, model, threads, streams, gpu_only=bool(others) and candidate != name
        )
    except (RuntimeUnavailableError, WrongAnswerError) as error:
        if not others or (candidate == name and isinstance(error, RuntimeUnavailableError)):
            raise
        runtime = open_first(model, tuple(others), threads, streams)
        log.warning("Using %s instead: %s", runtime.name, error)
    if name == "auto" and (runtime.name == "openvino" or runtime.device == "CPU") and nvidia.has_card():
        log.warning("An NVIDIA card is present but unused; `relook doctor` says why.")
    return runtime


def candidates_for(model: Model, name: str) -> tuple[str, ...]:
    """The runtimes to try in order: the named one, and then those that could stand in for it here."""
    if name not in ("auto", *RUNTIMES):
        raise RelookError(f"{name}: no such runtime; choose auto, {', '.join(RUNTIMES)}")
    # torch takes seconds to import, only to find that there is no GPU.
    usable = ("torch",) if model.is_program else RUNTIMES if nvidia.has_driver() else ("openvino",)
    if name == "auto":
        return usable
    return (name, *(other for other in RUNTIMES[RUNTIMES.index(name) + 1 :] if other in usable))


def open_checked(
    name: str, model: Model, threads: int = 0, streams: int = 1, gpu_only: bool = False
) -> Runtime:
    """This runtime and no other, once it has passed the self-check. `gpu_only` keeps torch off the CPU."""
    if name == "torch":
        return _checked(TorchRuntime(model, threads, gpu_only))
    if name == "tensorrt":
        return _checked(TensorRtRuntime(model))
    try:
        return _checked(OpenVinoRuntime(model, threads, streams))
    except WrongAnswerError:  # bf16 is too coarse for some networks, a trained ResNet-50 among them
        return _checked(OpenVinoRuntime(model, threads, streams, exact=True))


def _checked(runtime: Runtime) -> Runtime:
    try:
        self_check(runtime)
    except BaseException:
        runtime.close()
        raise
    return runtime
