"""Choosing a runtime. Each one's libraries are imported only when it is tried."""

import logging

from relook.errors import RelookError
from relook.inference import nvidia
from relook.inference.base import Runtime, RuntimeUnavailableError, WrongAnswerError, self_check
from relook.inference.model import Model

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
    """`name` is what the user asked for."""
    passed_over = []
    for candidate in candidates:
        try:
            # On a CPU, torch is slower than OpenVINO: it runs there only if named, or if nothing else can.
            runtime = open_checked(
                candidate, model, threads, streams, gpu_only=candidate not in (name, candidates[-1])
            )
        except (RuntimeUnavailableError, WrongAnswerError) as error:
            if candidate == candidates[-1] or (
                candidate == name and isinstance(error, RuntimeUnavailableError)
            ):
                raise
            passed_over.append(str(error))
            continue
        for reason in passed_over:
            log.warning("Using %s instead: %s", candidate, reason)
        if name == "auto" and (candidate == "openvino" or runtime.device == "CPU") and nvidia.has_card():
            log.warning("An NVIDIA card is present but unused; `relook doctor` says why.")
        return runtime
    raise AssertionError("the last candidate returns or raises")


def candidates_for(model: Model, name: str) -> tuple[str, ...]:
    if name not in ("auto", *RUNTIMES):
        raise RelookError(f"{name}: no such runtime; choose auto, {', '.join(RUNTIMES)}")
    if model.is_program:
        if name not in ("auto", "torch"):
            raise RelookError(f"{model.path}: only the torch runtime runs a .pt2 program")
        return ("torch",)
    # torch takes seconds to import, only to find that there is no GPU.
    usable = RUNTIMES if nvidia.has_driver() else ("openvino",)
    if name == "auto":
        return usable
    return (name, *(other for other in RUNTIMES[RUNTIMES.index(name) + 1 :] if other in usable))


def open_checked(
    name: str, model: Model, threads: int = 0, streams: int = 1, gpu_only: bool = False
) -> Runtime:
    """This runtime and no other, once it has passed the self-check. `gpu_only` keeps torch off the CPU."""
    if name == "tensorrt":
        from relook.inference.tensorrt import TensorRtRuntime

        return _checked(TensorRtRuntime(model))
    if name == "torch":
        from relook.inference.torch import TorchRuntime

        return _checked(TorchRuntime(model, threads, gpu_only))
    from relook.inference.openvino import OpenVinoRuntime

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
