"""Run a function over many recordings: in this process, in one for each core, or on a Ray cluster."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Protocol, TypeVar

from relook.console import describe, prepare_process
from relook.cores import usable_cores
from relook.errors import RelookError
from relook.inference import Runtime, nvidia
from relook.inference.extras import first_line, import_extra
from relook.inference.failover import RuntimeSpec

MAX_GPU_WORKERS, MAX_CPU_WORKERS = 4, 32  # each holds a model in memory
RAY_JOB_CORES = 2
SMALL_BATCH = 10e6  # bytes; done here before other processes would have started


class HasSource(Protocol):
    """Any job that can be pickled and names its recording."""

    @property
    def source(self) -> Path:
        """The video file, or the folder of frames."""


AnyJob = TypeVar("AnyJob", bound=HasSource)
Result = TypeVar("Result")
Work = Callable[[AnyJob, Runtime, Callable[[float], object]], Result]


def run_jobs(
    work: Work[AnyJob, Result],
    jobs: Sequence[AnyJob],
    spec: RuntimeSpec,
    *,
    ray: str | None = None,
    on_progress: Callable[[AnyJob, float], object] = lambda job, share: None,
) -> Iterator[tuple[AnyJob, Result | RelookError]]:
    """Yield each job as it ends, with what `work` returned or with a `RelookError` that says what failed.

    Args:
        work: A module-level function, called as `work(job, runtime, report)`. It should often call
            `report` with the share that is done, from 0 to 1, since an interrupted worker stops there.
        jobs: One that fails, or crashes its process, stops no other.
        spec: The model and runtime, which each worker opens for itself.
        ray: The address of a Ray cluster, or "local" to start one. Ray reports no progress within a job.
        on_progress: Called in this process with each share that a job reports.
    """
    on_gpu = nvidia.has_driver() and spec.runtime != "openvino"
    count = min(len(jobs), usable_cores(), MAX_GPU_WORKERS if on_gpu else MAX_CPU_WORKERS)
    if ray:
        yield from _run_on_ray(work, jobs, spec, ray)
    elif count > 1 and sum(map(weight_of, jobs)) > SMALL_BATCH:
        yield from _run_in_processes(work, jobs, spec, count, on_progress)
    else:
        with closing(spec.open()) as runtime:
            yield from ((job, _attempt(work, job, runtime, partial(on_progress, job))) for job in jobs)


def weight_of(job: HasSource) -> int:
    """The size of a job's recording in bytes, which stands in for the time that it will take."""
    with suppress(OSError):
        paths = job.source.iterdir() if job.source.is_dir() else [job.source]
        return sum(path.stat().st_size for path in paths) + 1
    return 1


def _attempt(
    work: Work[Any, Any], job: HasSource, runtime: Runtime, report: Callable[[float], object]
) -> Any:
    try:
        return work(job, runtime, report)
    except Exception as error:  # a fault of Relook's own must not stop the other recordings either
        names_its_file = isinstance(error, RelookError | OSError)
        return RelookError(describe(error) if names_its_file else f"{job.source}: {describe(error)}")


def _run_in_processes(
    work: Work[AnyJob, Any],
    jobs: Sequence[AnyJob],
    spec: RuntimeSpec,
    count: int,
    on_progress: Callable[[AnyJob, float], object],
) -> Iterator[tuple[AnyJob, Any]]:
    """Run the largest job first, so that no core waits long at the end.

    This is no library's pool, because a damaged video can crash a decoder, and `concurrent.futures` then
    fails every job while `multiprocessing.Pool` hangs. Neither carries progress, or stops a running job so
    that it clears its half-written files away. A pipe to each worker does all three.
    """
    context, waiting = multiprocessing.get_context("spawn"), sorted(jobs, key=weight_of)
    busy: dict[Any, AnyJob] = {}
    idle, workers = list[Any](), list[Any]()
    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                if not idle:
                    pipe, theirs = context.Pipe()
                    arguments = theirs, work, spec, usable_cores() // count
                    workers.append(context.Process(target=_serve, args=arguments))
                    workers[-1].start()
                    theirs.close()
                    idle.append(pipe)
                busy[pipe := idle.pop()] = waiting.pop()
                with suppress(OSError):  # a worker that has died is noticed below
                    pipe.send(busy[pipe])
            for ready in list[Any](wait(list(busy))):
                try:
                    kind, value = ready.recv()
                except (EOFError, OSError):
                    job = busy.pop(ready)
                    yield job, RelookError(f"{job.source}: its analysis crashed, or ran out of memory")
                    continue
                if kind == "cannot start":
                    raise value
                if kind == "progress":
                    on_progress(busy[ready], value)
                else:
                    idle.append(ready)
                    yield busy.pop(ready), value
    finally:
        for connection in (*busy, *idle):
            connection.close()  # the worker's next message fails, and it clears up
        for worker in workers:
            worker.join()


class _Abandoned(BaseException):
    """The parent has stopped listening. As a `BaseException`, this is not taken for a job's fault."""


def _serve(pipe: Connection, work: Work[Any, Any], spec: RuntimeSpec, threads: int) -> None:
    """A worker process: run each job that arrives, until the parent closes the pipe."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    prepare_process()

    def send(kind: str, value: object) -> None:
        try:
            pipe.send((kind, value))
        except OSError as error:
            raise _Abandoned from error

    with suppress(EOFError, OSError, _Abandoned):
        try:
            with closing(spec.open(threads)) as runtime:
                while True:
                    send("result", _attempt(work, pipe.recv(), runtime, partial(send, "progress")))
        except RelookError as error:
            send("cannot start", error)


def _run_on_ray(
    work: Work[AnyJob, Any], jobs: Sequence[AnyJob], spec: RuntimeSpec, address: str
) -> Iterator[tuple[AnyJob, Any]]:
    """Every machine needs Relook, and the inputs and the output folder at the same paths."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system, this keeps it to loopback
    ray = import_extra("ray", "ray")
    own = {"include_dashboard": False, "object_store_memory": 10**8} if address == "local" else {}
    try:
        ray.init(address, logging_level="error", log_to_driver=False, **own)
    except (OSError, RuntimeError, ValueError) as error:
        raise RelookError(f"{address}: no Ray cluster answers: {first_line(error)}") from error
    try:
        resources = ray.cluster_resources()
        cores = min(RAY_JOB_CORES, resources.get("CPU", 1))
        gpus = 1 / MAX_GPU_WORKERS if resources.get("GPU") and spec.runtime != "openvino" else 0
        task = ray.remote(num_cpus=cores, num_gpus=gpus, max_retries=1)(_ray_job)
        running = {task.remote(work, job, spec): job for job in sorted(jobs, key=weight_of, reverse=True)}
        while running:
            (done,), _ = ray.wait(list(running))
            job = running.pop(done)
            try:
                yield job, ray.get(done)
            except ray.exceptions.RayError as error:
                yield job, RelookError(f"{job.source}: {describe(getattr(error, 'cause', error))}")
    finally:
        ray.shutdown()


def _ray_job(work: Work[Any, Any], job: HasSource, spec: RuntimeSpec) -> Any:
    prepare_process()
    with closing(spec.open(RAY_JOB_CORES)) as runtime:
        return _attempt(work, job, runtime, lambda share: None)
