"""PyTorch: FP16 as one CUDA graph on an NVIDIA GPU, and FP32 on a CPU."""

import logging
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from relook.arrays import Image
from relook.errors import RelookError
from relook.inference import cache
from relook.inference.base import Runtime, RuntimeUnavailableError
from relook.inference.extras import first_line, import_extra
from relook.inference.model import Model, Outputs

WARM_UP_RUNS = 3

log = logging.getLogger(__name__)


class TorchRuntime(Runtime):
    """Runs a .pt2 program. For an ONNX model it first makes one, and caches it."""

    name = "torch"

    def __init__(self, model: Model, threads: int = 0, gpu_only: bool = False) -> None:
        """`threads` limits a CPU; 0 takes every core. `gpu_only` refuses to run on one."""
        super().__init__(model)
        torch = import_extra("torch", "torch")
        from relook.inference.torch_programs import Program
        from relook.inference.torch_tensorrt import compiled_if_possible

        on_gpu = torch.cuda.is_available()
        if gpu_only and not on_gpu:
            raise RuntimeUnavailableError(
                f"torch {torch.__version__} cannot use the GPU; install a CUDA build that the driver supports"
            )
        content = model.content if model.is_program else _derived_program(model, torch.__version__)
        self._run: Callable[[Image], list[Any]] | None
        with self._failures_as_one_line():
            if on_gpu:
                self.precision, self.device = "fp16", torch.cuda.get_device_name(0)
                program = Program(content, model.path, gpu := torch.device("cuda", 0), torch.float16)
                self._run = _CapturedProgram(torch, compiled_if_possible(program, model, gpu), model)
            else:
                self.precision, self.device = "fp32", "CPU"
                if threads:
                    torch.set_num_threads(threads)
                program = Program(content, model.path, torch.device("cpu"), torch.float32)
                self._run = lambda picture: program(torch.from_numpy(picture.copy())[None])

    def infer(self, picture: Image) -> Outputs:
        """Run the picture, and wait for its outputs."""
        if self._run is None:
            raise RelookError("the torch runtime is closed")
        with self._failures_as_one_line():
            tensors = zip(self.model.output_shapes, self._run(picture), strict=True)
            return {name: tensor.numpy()[0].copy() for name, tensor in tensors}

    def close(self) -> None:
        """Let go of the weights and buffers."""
        self._run = None

    @contextmanager
    def _failures_as_one_line(self) -> Iterator[None]:
        """CUDA's errors and running out of memory are RuntimeErrors; the others mean a damaged program."""
        try:
            yield
        except (RuntimeError, LookupError, TypeError, ValueError) as error:
            cause = f"{self.model.path}: torch cannot run it ({first_line(error)})"
            raise RuntimeUnavailableError(f"{cause}; use another --runtime") from error


class _CapturedProgram:
    """The copy in, the program and the copies out, as one CUDA graph if they can be captured."""

    def __init__(self, torch: Any, program: Any, model: Model) -> None:
        self._cuda, self._program = torch.cuda, program  # the graph reads the program's weights in place
        self._input = torch.zeros((1, model.size, model.size, 3), dtype=torch.uint8, pin_memory=True)
        self._outputs = [
            torch.zeros((1, *shape), dtype=torch.float32, pin_memory=True)
            for shape in model.output_shapes.values()
        ]
        self._on_device = torch.empty_like(self._input, device="cuda:0")
        self._stream, self._graph = torch.cuda.Stream(0), cast(Any, None)

        torch.cuda.synchronize(0)  # the weights went up on another stream
        for _ in range(WARM_UP_RUNS):  # the libraries do set-up at first that a capture forbids
            self(model.self_check[0].picture)
        try:
            # A failed capture leaves its stream current, which the outer block undoes.
            with (
                torch.cuda.stream(self._stream),
                torch.cuda.graph(
                    graph := torch.cuda.CUDAGraph(), stream=self._stream, capture_error_mode="thread_local"
                ),
            ):
                self._enqueue()
            self._graph = graph
        except RuntimeError as error:
            log.warning(
                "No CUDA graph could be captured (%s), so each frame takes longer.", first_line(error)
            )
            # CUDA keeps the error for the next kernel launch to report, so spend it on a run of no account.
            with suppress(RuntimeError):
                self(model.self_check[0].picture)

    def __call__(self, picture: Image) -> list[Any]:
        """The pinned outputs, which the next call overwrites."""
        self._input.numpy()[0] = picture
        with self._cuda.stream(self._stream):
            (self._graph.replay if self._graph else self._enqueue)()
        self._stream.synchronize()
        return self._outputs

    def _enqueue(self) -> None:
        self._on_device.copy_(self._input, non_blocking=True)
        for pinned, result in zip(self._outputs, self._program(self._on_device), strict=True):
            # A strided result would be copied through pageable memory, which a graph cannot replay.
            pinned.copy_(result.contiguous(), non_blocking=True)


def _derived_program(model: Model, torch_version: str) -> bytes:
    """The .pt2 program of an ONNX model. Another process makes it, as the engine imports no training code."""
    path = cache.entry_path(model, ".pt2", "torch", torch_version)
    if cached := cache.read_entry(path):
        return cached
    log.warning("Making a PyTorch program from %s, once.", model.name)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "program.pt2")
        export = ["export", str(model.path.resolve()), "--format", "pt2", "--out", str(out)]
        # -P keeps modules in the working folder from being imported.
        command = [sys.executable, "-P", "-m", "relook_train", *export]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            raise RuntimeUnavailableError(f"{model.path}: no PyTorch program could be made from it: {cause}")
        content = out.read_bytes()
    if model.path.read_bytes() != model.content:  # or another model's program would be cached as this one's
        raise RuntimeUnavailableError(f"{model.path}: it has changed since it was loaded; start again")
    cache.try_write_entry(path, content)
    return content
