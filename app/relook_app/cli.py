"""The `relook` command: its arguments, and which code each one calls."""

import enum
from pathlib import Path
from typing import Annotated

import typer

import relook
import relook_assets
from relook.console import run_command, stderr
from relook.errors import RelookError
from relook.inference import RUNTIMES
from relook.inference.failover import RuntimeSpec
from relook.report.wording import NOTICE
from relook.settings import SENSITIVITIES, Settings, read_clock
from relook_app.window.overrides import Overrides

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

RuntimeName = enum.StrEnum("RuntimeName", ["auto", *RUNTIMES])  # type: ignore[misc]
SensitivityName = enum.StrEnum("SensitivityName", SENSITIVITIES)  # type: ignore[misc]
LabelFormat = enum.StrEnum("LabelFormat", ["cvat", "coco"])
AUTO, NORMAL = RuntimeName("auto"), SensitivityName("normal")


def _seconds(written: str) -> float:
    try:
        return float(written) if (seconds := read_clock(written)) is None else seconds
    except ValueError as error:
        raise typer.BadParameter(f"write it as seconds, m:ss or h:mm:ss, not {written!r}") from error


Model = Annotated[
    str,
    typer.Option(
        metavar="NAME|PATH",
        help="fast, accurate or a file; auto is accurate on a GPU, and live on a CPU that keeps up.",
    ),
]
Runtime = Annotated[RuntimeName, typer.Option(help="auto takes the best that passes its self-check.")]
Sensitivity = Annotated[
    SensitivityName, typer.Option(help="high finds more, and outlines more healthy wall.")
]
ExaminedAfter = Annotated[float, typer.Option(metavar="SECONDS", help="Clear view that counts as examined.")]
WithdrawalFrom = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS|M:SS",
        parser=_seconds,
        help="Unseen stretches are checked from this time on.",
    ),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")]
FrameRate = Annotated[
    float | None, typer.Option(min=0.01, max=1000, help="Of recordings that state none; by default 25.")
]
Ray = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster, or on a `local` one.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]


def _settings(sensitivity: str, examined_after: float, withdrawal_from: float | None) -> Settings:
    try:
        return Settings(str(sensitivity), examined_after, withdrawal_from)
    except RelookError as error:
        raise typer.BadParameter(str(error)) from error


def _overrides(context: typer.Context) -> Overrides:
    """Only what was typed: the window has saved settings for the rest."""
    typed = {
        name: value
        for name, value in context.params.items()
        if name in ("model", "runtime", "sensitivity", "examined_after")
        and getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE"
    }
    return Overrides(**typed)


@app.callback(invoke_without_command=True, help=f"Outline polyps and raise rescan alerts. {NOTICE}")
def demo(
    context: typer.Context,
    model: Model = "auto",
    runtime: Runtime = AUTO,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """With no command, play the demo clip."""
    from relook.inference.base import cache_folder
    from relook_app.commands.window import replay_in_window
    from relook_app.window.display import NO_DISPLAY, display_fault

    if version:
        print(relook.__version__)
        raise typer.Exit
    if context.invoked_subcommand:
        if (model, runtime) != ("auto", AUTO):
            raise typer.BadParameter(f"put --model and --runtime after `{context.invoked_subcommand}`")
    elif display_fault() is NO_DISPLAY:
        stderr.print("There is no display, so the demo is analysed instead of shown.")
        analyze(cache_folder() / "demo", [relook_assets.DEMO_CLIP], 0, False, model, runtime)
    else:
        replay_in_window(relook_assets.DEMO_CLIP, 0, _overrides(context))


@app.command()
def live(
    context: typer.Context,
    source: Annotated[str | None, typer.Argument(help="A device or an address; without one, a list.")] = None,
    mode: Annotated[
        str | None,
        typer.Option(metavar="WxH@RATE[:FORMAT]", help="Such as 1920x1080@30:nv12. By default, the best."),
    ] = None,
    model: Model = "auto",
    runtime: Runtime = AUTO,
    sensitivity: Sensitivity = NORMAL,
    examined_after: ExaminedAfter = Settings.examined_after,
) -> None:
    """Assist a procedure, from a capture device or a stream."""
    from relook_app.commands.window import live_in_window

    _settings(sensitivity, examined_after, None)
    live_in_window(source, mode, _overrides(context))


@app.command()
def replay(
    context: typer.Context,
    video: Annotated[Path, typer.Argument(help="A recording, or a procedure's folder.")],
    withdrawal_from: WithdrawalFrom = None,
    model: Model = "auto",
    runtime: Runtime = AUTO,
    sensitivity: Sensitivity = NORMAL,
    examined_after: ExaminedAfter = Settings.examined_after,
) -> None:
    """Play a recording in the window, with outlines and alerts."""
    from relook_app.commands.window import replay_in_window

    _settings(sensitivity, examined_after, withdrawal_from)
    replay_in_window(video, withdrawal_from, _overrides(context))


@app.command()
def analyze(
    out: Out,
    videos: Annotated[
        list[Path] | None,
        typer.Argument(metavar="VIDEO_OR_FOLDER", help="Folders are searched to any depth."),
    ] = None,
    withdrawal_from: WithdrawalFrom = None,
    video: Annotated[bool, typer.Option("--video", help="Also write annotated.mp4.")] = False,
    model: Model = "auto",
    runtime: Runtime = AUTO,
    sensitivity: Sensitivity = NORMAL,
    examined_after: ExaminedAfter = Settings.examined_after,
    manifest: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Columns: path, code, withdrawal_start.")
    ] = None,
    frame_rate: FrameRate = None,
    join: Annotated[bool, typer.Option(help="Take the files of a split recording as one procedure.")] = True,
    ray: Ray = None,
) -> None:
    """Write a report for each recording, and two tables for them all."""
    from relook.archive.jobs import Job
    from relook_app.commands.analyze import analyze_all, plan

    if bool(videos) == bool(manifest):
        raise typer.BadParameter("give either recordings or --manifest")
    settings = _settings(sensitivity, examined_after, withdrawal_from)
    if ray:  # its workers start elsewhere
        videos, manifest = [path.absolute() for path in videos or ()], manifest and manifest.absolute()
        out, model = out.absolute(), str(Path(model).absolute()) if Path(model).is_file() else model
    jobs = plan(videos or [], manifest, Job(Path(), out, settings, None, video, frame_rate), join)
    raise typer.Exit(int(not analyze_all(jobs, out, RuntimeSpec(model, str(runtime)), ray)))


@app.command()
def score(
    videos: Annotated[
        list[Path], typer.Argument(metavar="VIDEO_OR_FOLDER", help="Folders are searched to any depth.")
    ],
    out: Out,
    labels: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, labels lie beside the videos.")
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME|PATH", help="fast, accurate or a file. Give it again to compare models."),
    ] = None,
    as_json: AsJson = False,
    runtime: Runtime = AUTO,
    sensitivity: Sensitivity = NORMAL,
    examined_after: ExaminedAfter = Settings.examined_after,
    frame_rate: FrameRate = None,
    ray: Ray = None,
) -> None:
    """Measure models on labelled video: polyps found, false findings and false alerts."""
    from relook_app.commands.score import score_all

    # Ray's workers start elsewhere.
    models = [str(Path(one).absolute()) if ray and Path(one).is_file() else one for one in model or ["auto"]]
    succeeded = score_all(
        videos,
        out.absolute() if ray else out,
        labels=labels,
        specs=[RuntimeSpec(one, str(runtime)) for one in dict.fromkeys(models)],
        settings=_settings(sensitivity, examined_after, None),
        frame_rate=frame_rate,
        ray=ray,
        as_json=as_json,
    )
    raise typer.Exit(int(not succeeded))


@app.command()
def prelabel(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="VIDEO_OR_FOLDER", help="Videos, and folders of videos or pictures."),
    ],
    out: Out,
    label_format: Annotated[
        LabelFormat, typer.Option("--format", help="CVAT's XML or COCO's JSON.")
    ] = LabelFormat.cvat,
    model: Model = "auto",
    runtime: Runtime = AUTO,
    sensitivity: Sensitivity = NORMAL,
) -> None:
    """Write the outlines as labels, for people to correct in an annotation tool."""
    from relook_app.commands.prelabel import prelabel_all

    spec, settings = RuntimeSpec(model, str(runtime)), Settings(str(sensitivity))
    raise typer.Exit(int(not prelabel_all(inputs, out, label_format == "coco", spec, settings)))


@app.command()
def segment(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER", help="Subfolders are not searched.")
    ],
    out: Out,
    model: Model = "auto",
    runtime: Runtime = AUTO,
    sensitivity: Sensitivity = NORMAL,
) -> None:
    """Write a mask for each picture: 255 where the app would outline, 0 elsewhere."""
    from relook_app.commands.segment import segment_images

    raise typer.Exit(int(not segment_images(inputs, out, RuntimeSpec(model, runtime), sensitivity)))


@app.command()
def bench(
    video: Annotated[Path | None, typer.Argument(help="By default, the demo clip.")] = None,
    synthetic: Annotated[
        bool, typer.Option("--synthetic", help="Made-up 1080p frames; no decoding.")
    ] = False,
    window: Annotated[bool, typer.Option("--window", help="As a live source, up to the screen.")] = False,
    seconds: Annotated[float, typer.Option(min=1, help="How long --window measures for.")] = 30,
    as_json: AsJson = False,
    model: Model = "auto",
    runtime: Runtime = AUTO,
) -> None:
    """Measure frames a second, and the time of each stage."""
    from relook_app.commands.bench import run_benchmark, run_window_benchmark

    if synthetic and (video or window):
        raise typer.BadParameter("--synthetic takes no video and no --window")
    video = video or relook_assets.DEMO_CLIP
    if window:
        run_window_benchmark(video, Overrides(model, str(runtime), keeps_model=True), seconds, as_json)
    else:
        run_benchmark(None if synthetic else video, RuntimeSpec(model, runtime), as_json)


@app.command("compile")
def compile_model(
    model: Model = "auto",
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default, the engine cache.")] = None,
) -> None:
    """Build a TensorRT engine."""
    from relook.inference.tensorrt_engines import compile_engine

    stderr.print(f"Wrote {compile_engine(relook.load_model('accurate' if model == 'auto' else model), out)}")


@app.command()
def doctor(model: Model = "auto") -> None:
    """Check runtimes, devices and the display, and say how to mend what is missing."""
    from relook_app.commands.doctor import print_diagnosis

    raise typer.Exit(int(not print_diagnosis(model)))


def main() -> None:
    """Run the `relook` command."""
    run_command(app)
