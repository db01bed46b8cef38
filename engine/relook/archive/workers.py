"""Where jobs run: in this process, in one for each core, or on a Ray cluster."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any

from relook.archive.jobs import Job, Outcome, run_job
from relook.console import describe, prepare_process
from relook.cores import usable_cores
from relook.errors import RelookError
from relook.inference import nvidia
from relook.inference.extras import first_line, import_extra
from relook.inference.failover import RuntimeSpec

MOST_ON_A_GPU, MOST_ON_A_CPU = 4, 32  # each holds a model in memory
CORES_FOR_A_RAY_JOB = 2
SMALL_BATCH = 10e6  # bytes; done here before other processes would have started

OnProgress = Callable[[Job, float], object]


def weight_of(job: Job) -> int:
    """Bytes, which stand in for the time that it will take."""
    with suppress(OSError):
        paths = job.source.iterdir() if job.source.is_dir() else [job.source]
        return sum(path.stat().st_size for path in paths) + 1
    return 1


def run_locally(jobs: list[Job], choice: RuntimeSpec, on_progress: OnProgress) -> Iterator[Outcome]:
    on_gpu = nvidia.has_driver() and choice.runtime != "openvino"
    count = min(len(jobs), usable_cores(), MOST_ON_A_GPU if on_gpu else MOST_ON_A_CPU)
    if count > 1 and sum(map(weight_of, jobs)) > SMALL_BATCH:
        yield from _run_in_processes(jobs, choice, count, on_progress)
        return
    with closing(choice.open()) as runtime:
        for job in jobs:
            yield run_job(job, runtime, partial(on_progress, job))


def _run_in_processes(
    jobs: list[Job], choice: RuntimeSpec, count: int, on_progress: OnProgress
) -> Iterator[Outcome]:
    """Largest first, so that no core waits long at the end. A worker that dies takes only its own job."""
    context, waiting = multiprocessing.get_context("spawn"), sorted(jobs, key=weight_of)
    busy: dict[Any, Job] = {}
    workers = []

    def start_worker() -> Any:
        pipe, theirs = context.Pipe()
        workers.append(context.Process(target=_work, args=(theirs, choice, max(usable_cores() // count, 1))))
        workers[-1].start()
        theirs.close()
        return pipe

    def give_next(pipe: Any) -> None:
        if waiting:
            busy[pipe] = waiting.pop()
            pipe.send(busy[pipe])
        else:
            pipe.close()

    try:
        for _ in range(count):
            give_next(start_worker())
        while busy:
            ready: list[Any] = wait(list(busy))
            for pipe in ready:
                try:
                    news = pipe.recv()
                except (EOFError, OSError):
                    job = busy.pop(pipe)
                    yield Outcome(job, faults=[f"{job.source}: its analysis crashed, or ran out of memory"])
                    if waiting:
                        give_next(start_worker())
                    continue
                if isinstance(news, RelookError):
                    raise news
                if isinstance(news, Outcome):
                    del busy[pipe]
                    give_next(pipe)
                    yield news
                else:
                    on_progress(busy[pipe], news)
    finally:
        for pipe in busy:
            pipe.close()  # the worker's next report fails, and it clears up
        for worker in workers:
            worker.join()


class _Abandoned(BaseException):
    """Passes through everything that would make a fault of it."""


def _work(pipe: Connection, choice: RuntimeSpec, threads: int) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)  # the parent closes the pipe instead
    prepare_process()

    def send(news: object) -> None:
        try:
            pipe.send(news)
        except OSError as error:
            raise _Abandoned from error

    with suppress(EOFError, OSError, _Abandoned):
        try:
            with closing(choice.open(threads)) as runtime:
                while True:
                    send(run_job(pipe.recv(), runtime, send))
        except RelookError as error:
            send(error)


def run_on_ray(jobs: list[Job], choice: RuntimeSpec, address: str) -> Iterator[Outcome]:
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
        cores = min(CORES_FOR_A_RAY_JOB, resources.get("CPU", 1))
        gpus = 1 / MOST_ON_A_GPU if resources.get("GPU") and choice.runtime != "openvino" else 0
        task = ray.remote(num_cpus=cores, num_gpus=gpus, max_retries=1)(_ray_job)
        running = {task.remote(job, choice): job for job in sorted(jobs, key=weight_of, reverse=True)}
        while running:
            (done,), _ = ray.wait(list(running))
            job = running.pop(done)
            try:
                yield ray.get(done)
            except ray.exceptions.RayError as error:
                yield Outcome(job, faults=[f"{job.source}: {describe(getattr(error, 'cause', error))}"])
    finally:
        ray.shutdown()


def _ray_job(job: Job, choice: RuntimeSpec) -> Outcome:
    prepare_process()
    with closing(choice.open(CORES_FOR_A_RAY_JOB)) as runtime:
        return run_job(job, runtime, lambda share: None)
