"""What `relook doctor` says of the card and of each runtime."""

from dataclasses import dataclass
from importlib.util import find_spec

from relook.errors import RelookError
from relook.inference import RUNTIMES, nvidia, open_checked
from relook.inference.extras import install_remedy
from relook.inference.model import Model


@dataclass(frozen=True)
class Check:
    """One line of the diagnosis, with what to do if it failed."""

    subject: str
    ok: bool
    detail: str
    remedy: str = ""


def diagnose_runtimes(model: Model) -> list[Check]:
    """The card, then each runtime. Opening one may first build its engine or program."""
    try:
        card = Check("NVIDIA GPU", True, str(nvidia.require_gpu()))
    except RelookError as error:
        card = _failed("NVIDIA GPU", error)
    return [card, *(_check_runtime(name, model) for name in RUNTIMES)]


def _check_runtime(name: str, model: Model) -> Check:
    if name == "torch" and not model.is_program and not nvidia.has_driver():  # opening it takes many seconds
        if find_spec("torch") is None:
            return Check(name, False, "not installed, and not needed without a GPU", install_remedy("torch"))
        return Check(name, True, "installed; not tried, since without a GPU openvino is faster")
    try:
        runtime = open_checked(name, model, gpu_only=not model.is_program)
    except RelookError as error:
        return _failed(name, error)
    runtime.close()
    return Check(name, True, f"passed the self-check in {runtime.precision} on {runtime.device}")


def _failed(subject: str, error: RelookError) -> Check:
    """A runtime's error reads "cause; remedy" wherever a remedy is known."""
    cause, _, remedy = str(error).rpartition("; ")
    return Check(subject, False, cause, remedy) if cause else Check(subject, False, str(error))
