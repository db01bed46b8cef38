"""What commands with many inputs share: one bad input stops no other, and no two share an output."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from relook.archive.workers import AnyJob, Result, Work, run_jobs, weight_of
from relook.console import describe, stderr
from relook.errors import RelookError
from relook.inference.failover import RuntimeSpec


class Batch:
    """Reports each failed input, and remembers whether there was any."""

    succeeded = True

    def fail(self, message: str) -> None:
        """Print why an input failed."""
        stderr.print(message, style="red")
        self.succeeded = False

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Run the block for one input, and carry on if that input is bad."""
        try:
            yield
        except (RelookError, OSError) as error:
            self.fail(describe(error))


def output_names(wanted: dict[Path, str], forbidden: tuple[str, ...] = ()) -> dict[Path, str]:
    """Each input's wanted name; later ones that want the same get -2, -3 and so on.

    No name is one of the `forbidden` ones, which are in lower case, or lies in a folder that is.
    """
    reserved, taken = {name.casefold() for name in wanted.values()}, set(forbidden)
    names = {}
    for path, stem in wanted.items():
        if "/" in stem and stem.partition("/")[0].casefold() in forbidden:
            stem = stem.replace("/", "-2/", 1)
        name, count = stem, 1
        while name.casefold() in taken or (count > 1 and name.casefold() in reserved) or not name.strip("."):
            count += 1
            name = f"{stem}-{count}"
        if count > 1:
            stderr.print(f"{path}: its name is taken, so its output is called {name}")
        taken.add(name.casefold())
        names[path] = name
    return names


@lru_cache(maxsize=1)
def announce(runtime: str) -> None:
    """Name the runtime, once. Call it after the first success, so that a bad input's line stands alone."""
    stderr.print(f"Running {runtime}", style="dim")


def progress_bar() -> Progress:
    """A bar on stderr that is shown only on a terminal, and goes when the work ends."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    return Progress(
        *columns, TimeRemainingColumn(), console=stderr, transient=True, disable=not stderr.is_terminal
    )


def run_with_progress(
    work: Work[AnyJob, Result], jobs: Sequence[AnyJob], spec: RuntimeSpec, ray: str | None
) -> Iterator[tuple[AnyJob, Result | RelookError]]:
    """As `run_jobs`, under one progress bar for them all."""
    weights, shares = {job: weight_of(job) for job in jobs}, dict.fromkeys(jobs, 0.0)
    with progress_bar() as progress:
        task = progress.add_task(f"0 of {len(jobs)}", total=sum(weights.values()))

        def advance(job: AnyJob, share: float) -> None:
            if share - shares[job] >= 0.002:
                progress.advance(task, (share - shares[job]) * weights[job])
                shares[job] = share

        for done, (job, result) in enumerate(run_jobs(work, jobs, spec, ray=ray, on_progress=advance), 1):
            advance(job, 1)
            progress.update(task, description=f"{done} of {len(jobs)}")
            yield job, result
