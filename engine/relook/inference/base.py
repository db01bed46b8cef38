"""What every runtime offers, and the check that it must pass before it is used."""

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
import platformdirs

from relook.arrays import Floats, Image
from relook.errors import RelookError
from relook.inference.model import Model

TOLERANCE = 0.1  # of the logits' size: several times what 16-bit arithmetic loses


class RuntimeUnavailableError(RelookError):
    """This runtime cannot run here. The message says why, and what would mend it."""


class WrongAnswerError(RelookError):
    """The runtime ran, and what it gave cannot be trusted."""


class Runtime(ABC):
    """One model, ready to run. Any thread may call it, but only `streams` of them at a time."""

    name: str
    precision: str  # fp32, fp16, bf16 or int8
    device: str
    streams = 1

    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def infer(self, picture: Image) -> Floats:
        """Size x size x RGB in; float32 maps of `model.output_shape` out, which the caller may keep."""

    def infer_checked(self, picture: Image) -> Floats:
        """NaN is above no threshold, so unchecked it would read as "no polyp"."""
        logits = self.infer(picture)
        if not np.isfinite(logits).all():
            raise WrongAnswerError(f"{self.name} gave output that is not a number")
        return logits

    def close(self) -> None:  # noqa: B027
        """Free what the garbage collector cannot."""

    def __str__(self) -> str:
        return f"{self.model.name} on {self.name} ({self.precision}, {self.device})"


def self_check(runtime: Runtime) -> None:
    """Catch zero, constant, NaN and stale output, which would all pass for "no polyp"."""
    examples = runtime.model.self_check
    for example in [*examples, examples[0]]:
        logits = runtime.infer(example.picture)
        if logits.shape != example.logits.shape or not np.isfinite(logits).all():
            raise WrongAnswerError(f"{runtime.name} failed its self-check: its output is not a valid map")
        error = _size(logits - example.logits)
        allowed = TOLERANCE * _size(example.logits)
        nearer_another = any(_size(logits - other.logits) + 0.1 * allowed < error for other in examples)
        if error > allowed or nearer_another:
            raise WrongAnswerError(f"{runtime.name} failed its self-check: its logits are off by {error:.2f}")


def _size(values: Floats) -> float:
    return float(np.sqrt(np.square(values, dtype=np.float64).mean()))


def cache_folder() -> Path:
    """Holds only what can be derived again from a model."""
    return platformdirs.user_cache_path("relook", appauthor=False)
