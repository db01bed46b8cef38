"""The trade between finding polyps and staying quiet, with each sensitivity marked on it."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from relook.errors import RelookError
from relook.files import replacing_only_own, written_whole


def plot_sensitivity(result: dict[str, Any], out: Path) -> None:
    """Plot polyps found and Dice against false outlines, from the result of `evaluate_model`."""
    if not result.get("curve"):
        raise RelookError("--plot needs --model, and data with both masked and polyp-free pictures")
    figure = Figure((6.5, 4.5), layout="constrained")
    if out.suffix.lower()[1:] not in figure.canvas.get_supported_filetypes():
        raise RelookError(f"{out}: a plot's name must end in .png, .svg or .pdf")
    axes, curve = figure.subplots(), result["curve"]
    for key, label in (("found", "Polyp found"), ("dice", "Dice")):
        axes.plot([point["false_outlines"] for point in curve], [point[key] for point in curve], label=label)
    for name, point in result["sensitivities"].items():
        at = point["false_outlines"], point["found"]
        axes.plot(*at, "ko")
        axes.annotate(name, at, xytext=(4, -13), textcoords="offset points")
    axes.set(title=result["model"]["name"], xlabel="Polyp-free frames with an outline", ylim=(0.5, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    with replacing_only_own(out), written_whole(out) as partial:
        figure.savefig(partial)
