"""The `relook-train` command."""

import enum
import json
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from relook.console import run_command, stderr
from relook.errors import RelookError

app = typer.Typer(
    help="Train, evaluate and export Relook's models.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Data = Annotated[Path, typer.Option(metavar="DIR", help="A data set, or a folder of them.")]


class Format(enum.StrEnum):
    """The kinds of model file that `export` writes."""

    ONNX = "onnx"
    PT2 = "pt2"


def _require_training_extra() -> None:
    if not all(map(find_spec, ("lightning", "timm", "einops", "onnxscript", "matplotlib"))):
        raise RelookError('Training is not installed. In the checkout, run: pip install ".[train]"')


@app.command()
def fit(
    recipe: Annotated[str, typer.Argument(help="A TOML file, or a built-in recipe's name.")],
    data: Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the checkpoint, curves and model.")],
    init: Annotated[str | None, typer.Option(metavar="MODEL", help="Start from these weights.")] = None,
    teacher: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Let this model outline unmasked polyp frames.")
    ] = None,
    devices: Annotated[
        int | None, typer.Option(min=1, help="GPUs on each machine (by default all), or CPU processes.")
    ] = None,
    machines: Annotated[int, typer.Option(min=1, help="Machines that each run this command.")] = 1,
) -> None:
    """Train a model. Run the same command again to resume."""
    _require_training_extra()
    from relook_train import fit as fitting
    from relook_train.process import set_up_for_training
    from relook_train.recipe import read_recipe

    set_up_for_training()
    chosen = read_recipe(recipe)
    if checkpoint := fitting.fit(chosen, data, out, init, teacher, devices, machines):
        export(str(checkpoint), out / "model.onnx", int8=data if chosen.int8 else None)


@app.command()
def evaluate(
    data: Data,
    model: Annotated[str | None, typer.Option(metavar="M", help="A model's name or file.")] = None,
    maps: Annotated[Path | None, typer.Option(metavar="DIR", help="Saved maps, a folder a set.")] = None,
    runtime: Annotated[str, typer.Option(help="auto, tensorrt, torch or openvino.")] = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the sensitivity curve.")] = None,
    sheet: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the worst cases.")] = None,
) -> None:
    """Score a model, or saved prediction maps, on each data set."""
    from relook.inference.model import read_model
    from relook_train import evaluation, tables
    from relook_train.error_sheet import ErrorSheet
    from relook_train.scene.evaluation import evaluate_scene, print_scene_evaluation

    if model and not maps and (found := read_model(model)).architecture.get("kind") == "scene":
        if plot or sheet:
            raise typer.BadParameter("--plot and --sheet are for segmenters")
        figures = evaluate_scene(found, runtime, data)
        print(json.dumps(figures, indent=2)) if as_json else print_scene_evaluation(figures)
        return
    if plot:
        _require_training_extra()
    errors = ErrorSheet(sheet) if sheet else None
    if model is not None and maps is None:
        result = evaluation.evaluate_model(model, runtime, data, errors)
    elif maps is not None and model is None:
        result = evaluation.evaluate_maps(maps, data, errors)
    else:
        raise typer.BadParameter("give either --model or --maps")
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        tables.print_evaluation(result)
    if errors:
        errors.write()
    if plot:
        from relook_train.sensitivity_plot import plot_sensitivity

        plot_sensitivity(result, plot)


@app.command()
def export(
    source: Annotated[str, typer.Argument(metavar="CHECKPOINT_OR_MODEL")],
    out: Annotated[Path, typer.Option(metavar="FILE")],
    file_format: Annotated[
        Format | None, typer.Option("--format", help="By default onnx, or pt2 if FILE ends in .pt2.")
    ] = None,
    crf: Annotated[bool | None, typer.Option("--crf/--no-crf", help="Refine outlines with a CRF.")] = None,
    only_map: Annotated[
        str | None, typer.Option("--map", metavar="NAME", help="One of PSNet's maps, in place of their mean.")
    ] = None,
    int8: Annotated[Path | None, typer.Option(metavar="DIR", help="Calibrate INT8 on this data.")] = None,
) -> None:
    """Write a model file that `relook --model` runs."""
    _require_training_extra()
    from relook_train.data.splits import split
    from relook_train.export import export_onnx, export_program
    from relook_train.trained import load_trained

    if out.exists() and Path(source).exists() and out.samefile(source):
        raise RelookError(f"{out}: is the input; choose another --out")
    as_program = file_format is Format.PT2 if file_format else out.suffix.lower() == ".pt2"
    if as_program and int8:
        raise typer.BadParameter("--int8 is for ONNX models")
    trained = load_trained(source)
    if only_map and trained.network.architecture.kind != "psnet":
        raise RelookError(f"{source}: only a PSNet has maps to choose from")
    settings = {key: value for key, value in {"crf": crf, "only_map": only_map}.items() if value is not None}
    trained = trained.with_settings(**settings)
    if as_program:
        export_program(trained, out)
    else:
        recipe = trained.origin.get("recipe", {})
        how = recipe.get("protocol", "all"), recipe.get("hold_out", 0.1), recipe.get("seed", 0)
        export_onnx(trained, out, split(int8, *how, tuple(recipe.get("sets", ()))) if int8 else None)
    stderr.print(f"Wrote {out}")


def main() -> None:
    """Run the `relook-train` command."""
    run_command(app)


if __name__ == "__main__":
    main()
