"""NVIDIA's two TensorRT packages: which one serves a card, and the errors that it logs."""

import logging
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from relook.inference.base import RuntimeUnavailableError
from relook.inference.extras import first_line, import_extra, install_remedy
from relook.inference.nvidia import Gpu

TURING = (7, 5)  # the oldest that either package runs on
RTX_CAPABILITIES = {TURING, (8, 0), (8, 6), (8, 9), (12, 0), (12, 1)}
OLDEST_VERSIONS = {"tensorrt-rtx": (1, 7), "tensorrt": (10, 13)}

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Package:
    """An imported TensorRT package, with its logger."""

    name: str  # of Relook's extra too
    api: Any  # the module
    logger: Any
    errors: deque[str]

    @property
    def is_rtx(self) -> bool:
        """Whether this is TensorRT for RTX, whose API has a few more steps."""
        return self.name == "tensorrt-rtx"

    def last_error(self) -> str:
        """Why a call returned None or False: the first error that was logged since this was last asked."""
        cause = first_line(self.errors[0]) if self.errors else "no reason given"
        self.errors.clear()
        return cause


def extra_for(gpu: Gpu) -> str | None:
    """The package to install for this card; None if it is too old for either."""
    if gpu.capability in RTX_CAPABILITIES:
        return "tensorrt-rtx"
    return "tensorrt" if gpu.capability >= TURING else None


def choose_package(gpu: Gpu | None) -> Package:
    """TensorRT for RTX where it serves: it builds in seconds, and with no GPU. Only one is imported."""
    if gpu is None:
        return _load("tensorrt-rtx")
    if (best := extra_for(gpu)) is None:
        raise RuntimeUnavailableError(
            f"the {gpu.name} is too old for TensorRT; use --runtime torch or openvino"
        )
    try:
        return _load(best)
    except RuntimeUnavailableError as error:
        if best == "tensorrt":
            raise RuntimeUnavailableError(
                f"tensorrt-rtx does not serve the {gpu.name}, and {error}"
            ) from error
        with suppress(RuntimeUnavailableError):
            return _load("tensorrt")
        raise


def _load(name: str) -> Package:
    api = import_extra(name.replace("-", "_"), name)
    if tuple(map(int, api.__version__.split(".")[:2])) < OLDEST_VERSIONS[name]:
        raise RuntimeUnavailableError(f"{name} {api.__version__} is too old; {install_remedy(name)}")
    return _with_logger(name, api)


@cache
def _with_logger(name: str, api: Any) -> Package:
    """Made once, because TensorRT keeps using the first logger that a process gives it."""
    errors: deque[str] = deque(maxlen=100)

    class Logger(api.ILogger):  # type: ignore[misc]
        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(api.ILogger.Severity.ERROR):
                errors.append(message)
            log.debug("%s: %s", name, message)

    return Package(name=name, api=api, logger=Logger(), errors=errors)
