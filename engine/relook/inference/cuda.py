"""The few calls of CUDA's driver API that running an engine takes, each one checked."""

import ctypes
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from relook.inference.base import RuntimeUnavailableError


class CudaError(RuntimeUnavailableError):
    """The GPU refused or failed a call."""

    def __init__(self, cause: str) -> None:
        """Add the remedy to the cause."""
        super().__init__(f"{cause}; check the card with nvidia-smi, or use --runtime openvino")


@dataclass(frozen=True, eq=False)
class Buffer:
    """Pinned host memory, and as much on the GPU. Both are gone once their stream is closed."""

    host: npt.NDArray[Any]
    device: int


class Stream:
    """One stream on the first GPU, and all that is made for it. Use it inside `current()`."""

    def __init__(self, driver: Any) -> None:
        """`driver` is the module `cuda.bindings.driver`."""
        self._driver = driver
        self._call("cuInit", 0)
        self._device = self._call("cuDeviceGet", 0)
        # The primary context is the one that TensorRT and PyTorch use too.
        self._context = self._call("cuDevicePrimaryCtxRetain", self._device)
        self._made = ExitStack()
        try:
            with self.current():
                self.handle = self._call("cuStreamCreate", driver.CUstream_flags.CU_STREAM_NON_BLOCKING)
        except BaseException:
            driver.cuDevicePrimaryCtxRelease(self._device)
            raise
        self.on_close(driver.cuStreamDestroy, self.handle)

    @contextmanager
    def current(self) -> Iterator[None]:
        """Make the CUDA context current on the calling thread, whichever that is."""
        self._call("cuCtxPushCurrent", self._context)
        try:
            yield
        finally:
            self._driver.cuCtxPopCurrent()

    def allocate(self, shape: tuple[int, ...], dtype: npt.DTypeLike) -> Buffer:
        """A buffer for one tensor, zeroed on the host."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        pinned = self._call("cuMemHostAlloc", size, 0)
        self.on_close(self._driver.cuMemFreeHost, pinned)
        device = self._call("cuMemAlloc", size)
        self.on_close(self._driver.cuMemFree, device)
        host = np.ctypeslib.as_array((ctypes.c_byte * size).from_address(pinned)).view(dtype).reshape(shape)
        host.fill(0)
        return Buffer(host, int(device))

    def upload(self, buffer: Buffer) -> None:
        """Enqueue a copy from the host to the GPU."""
        self._call(
            "cuMemcpyHtoDAsync", buffer.device, buffer.host.ctypes.data, buffer.host.nbytes, self.handle
        )

    def download(self, buffer: Buffer) -> None:
        """Enqueue a copy from the GPU to the host."""
        self._call(
            "cuMemcpyDtoHAsync", buffer.host.ctypes.data, buffer.device, buffer.host.nbytes, self.handle
        )

    def capture(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        """Record what `enqueue` puts on the stream as a graph, and give a call that launches it."""
        # The global mode would make other threads' CUDA calls, a video decoder's for one, fail meanwhile.
        mode = self._driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        self._call("cuStreamBeginCapture", self.handle, mode)
        try:
            enqueue()
        except BaseException:
            with suppress(CudaError):  # a stream that is left capturing cannot be synchronised
                self._end_capture()
            raise
        executable = self._call("cuGraphInstantiate", self._end_capture(), 0)
        self.on_close(self._driver.cuGraphExecDestroy, executable)
        return lambda: self._call("cuGraphLaunch", executable, self.handle)

    def synchronize(self) -> None:
        """Wait until all that was enqueued has run."""
        self._call("cuStreamSynchronize", self.handle)

    def on_close(self, free: Callable[..., object], *arguments: object) -> None:
        """Have `close` call this once the GPU is idle. The last thing made is freed first."""
        self._made.callback(free, *arguments)

    def close(self) -> None:
        """Free everything. No status is checked, since after a fault on the GPU every call fails."""
        self._driver.cuCtxPushCurrent(self._context)
        self._driver.cuStreamSynchronize(self.handle)
        self._made.close()
        self._driver.cuCtxPopCurrent()
        self._driver.cuDevicePrimaryCtxRelease(self._device)

    def _end_capture(self) -> Any:
        graph = self._call("cuStreamEndCapture", self.handle)
        self.on_close(self._driver.cuGraphDestroy, graph)
        return graph

    def _call(self, function: str, *arguments: object) -> Any:
        status, *results = getattr(self._driver, function)(*arguments)
        if status != self._driver.CUresult.CUDA_SUCCESS:
            raise CudaError(f"{function} failed with {status.name}")
        return results[0] if results else None
