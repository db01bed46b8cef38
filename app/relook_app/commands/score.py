"""`relook score`."""

import json
from contextlib import ExitStack
from pathlib import Path

from rich.console import Console
from rich.table import Table

from relook.console import stderr
from relook.errors import RelookError
from relook.files import replacing_only_own, written_whole
from relook.inference.failover import RuntimeSpec
from relook.inference.model import load_model
from relook.scoring import wording
from relook.scoring.comparison import TABLES, Comparison, ModelScores
from relook.scoring.inputs import name_videos
from relook.scoring.jobs import Scored, ScoreJob, score_video
from relook.scoring.page import PAGE, render_page
from relook.settings import Settings
from relook_app.commands.batch import Batch, run_with_progress


def score_all(
    inputs: list[Path],
    out: Path,
    *,
    labels: Path | None,
    specs: list[RuntimeSpec],
    settings: Settings,
    frame_rate: float | None,
    ray: str | None,
    as_json: bool,
) -> bool:
    """Score each model on the videos, write the outputs, and say whether every video was scored."""
    for spec in specs:  # a misspelt name must not wait for the models before it
        if spec.model != "auto":
            load_model(spec.model)
    jobs = [
        ScoreJob(video.path, video.name, out, settings, labels=video.labels, frame_rate=frame_rate)
        for video in name_videos(inputs, labels=labels)
    ]
    batch, not_scored, results = Batch(), dict[str, str](), list[dict[str, Scored]]()
    with ExitStack() as guards:
        for name in (PAGE, *TABLES):
            guards.enter_context(replacing_only_own(out / name))
        for spec in specs:
            results.append({})
            for job, result in run_with_progress(score_video, jobs, spec, ray):
                if isinstance(result, RelookError):
                    batch.fail(str(result))
                    not_scored[job.name] = str(result).removeprefix(f"{job.source}: ")
                else:
                    results[-1][job.name] = result
            # Models are compared on the same videos, so one that fails for any is left out for all.
            if not (jobs := [job for job in jobs if job.name not in not_scored]):
                return False
        models = [
            ModelScores(name, {job.name: scored[job.name] for job in jobs})
            for name, scored in zip(_model_names(specs, results), results, strict=True)
        ]
        comparison = Comparison(models, settings, not_scored)
        comparison.write_tables(out)
        with written_whole(out / PAGE) as partial:
            partial.write_text(render_page(comparison), encoding="utf-8", errors="replace")
    for name, scored in models[0].videos.items():
        for note in scored.notes:
            stderr.print(f"{name}: {note}", style="yellow")
    if as_json:
        print(json.dumps(comparison.to_json()))
    else:
        _print_table(models)
    stderr.print(f"See {out / PAGE}")
    return batch.succeeded


def _model_names(specs: list[RuntimeSpec], results: list[dict[str, Scored]]) -> list[str]:
    """A file's stem, or its whole path where two share one: a fine-tuned model may keep its parent's name."""
    names = [
        next(iter(scored.values())).model if spec.model == "auto" else Path(spec.model).stem
        for spec, scored in zip(specs, results, strict=True)
    ]
    return [
        name if names.count(name) == 1 else str(spec.model) for name, spec in zip(names, specs, strict=True)
    ]


def _print_table(models: list[ModelScores]) -> None:
    totals = [model.figures["total"] for model in models]
    table = Table("", *(model.name for model in models), title=wording.scope(totals[0]), box=None)
    for row in wording.ROWS:
        table.add_row(row.title, *(f"{row.value(total)} {row.basis(total)}" for total in totals))
        if any(intervals := [row.interval(total) for total in totals]):
            table.add_row("  95% interval", *intervals, style="dim")
    Console(markup=False, highlight=False).print(table)
