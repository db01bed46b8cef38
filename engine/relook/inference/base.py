"""What every runtime offers, and the check that it must pass before it is used."""

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
import platformdirs

from relook.arrays import Floats, Image
from relook.errors import RelookError
from relook.inference.model import Model, Outputs

TOLERANCE = 0.1  # of an output's RMS: several times what 16-bit arithmetic loses
LEAST_RMS = 0.1  # an output that is near zero, such as one logit, is still allowed some rounding
LEAST_VALUES = 16  # with fewer, rounding alone can bring an output nearer to the other picture's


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
        """Subclasses prepare the model here, and raise `RuntimeUnavailableError` if they cannot."""
        self.model = model

    @abstractmethod
    def infer(self, picture: Image) -> Outputs:
        """Run on a uint8 picture of size x size x RGB. The caller may keep the arrays that it gets."""

    def infer_checked(self, picture: Image) -> Outputs:
        """Like `infer`, but refuse NaN: it is above no threshold, so it would read as "nothing there"."""
        outputs = self.infer(picture)
        if not all(np.isfinite(values).all() for values in outputs.values()):
            raise WrongAnswerError(f"{self.name} gave output that is not a number")
        return outputs

    def close(self) -> None:  # noqa: B027
        """Free what the garbage collector cannot."""

    def __str__(self) -> str:
        """The model, runtime, precision and device, as messages and reports give them."""
        return f"{self.model.name} on {self.name} ({self.precision}, {self.device})"


def require_onnx(model: Model) -> None:
    """Refuse a .pt2 program, for the runtimes that take only an ONNX graph."""
    if model.is_program:
        raise RuntimeUnavailableError(f"{model.path}: only the torch runtime runs a .pt2 program")


def self_check(runtime: Runtime) -> None:
    """Raise `WrongAnswerError` if any output is zero, constant, NaN, stale or otherwise wrong."""
    examples, failed = runtime.model.self_check, f"{runtime.name} failed its self-check"
    for example in [*examples, examples[0]]:
        outputs = runtime.infer(example.picture)
        for name, expected in example.outputs.items():
            if name not in outputs or outputs[name].shape != expected.shape:
                raise WrongAnswerError(f"{failed}: its output {name!r} is missing, or has the wrong shape")
            errors = [_rms(outputs[name] - one.outputs[name]) for one in (example, *examples)]
            allowed = TOLERANCE * max(LEAST_RMS, *(_rms(one.outputs[name]) for one in examples))
            is_stale = expected.size >= LEAST_VALUES and min(errors) + 0.1 * allowed < errors[0]
            if is_stale or not errors[0] <= allowed:  # written so that NaN fails
                raise WrongAnswerError(f"{failed}: its output {name!r} is off by {errors[0]:.2f}")


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.square(values, dtype=np.float64).mean()))


def cache_folder() -> Path:
    """The folder for what can be derived again from a model."""
    return platformdirs.user_cache_path("relook", appauthor=False)
