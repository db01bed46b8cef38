"""TensorRT on an NVIDIA GPU: a frame is one launch of a CUDA graph, and one wait."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from relook.arrays import Image
from relook.errors import RelookError
from relook.inference import cache, nvidia
from relook.inference.base import Runtime, RuntimeUnavailableError, require_onnx
from relook.inference.cuda import CudaError, Stream
from relook.inference.extras import import_extra
from relook.inference.model import INPUT, Model, Outputs
from relook.inference.tensorrt_engines import build_engine, cache_path, engine_path
from relook.inference.tensorrt_packages import choose_package

log = logging.getLogger(__name__)


class TensorRtRuntime(Runtime):
    """Runs a TensorRT engine on the first GPU, between pinned buffers."""

    name = "tensorrt"
    precision = "fp16"

    def __init__(self, model: Model) -> None:
        """Load the cached engine, or build one, which can take minutes."""
        super().__init__(model)
        require_onnx(model)
        self._gpu = nvidia.require_gpu()
        self._package = choose_package(self._gpu)
        driver = import_extra("cuda.bindings.driver", self._package.name)
        if self._gpu.cuda[0] < (needed := driver.CUDA_VERSION // 1000):
            raise RuntimeUnavailableError(f"the driver is too old for CUDA {needed}; {nvidia.DRIVER_REMEDY}")
        self.device = self._gpu.name

        self._stream, self._closed = Stream(driver), False
        try:
            with self._stream.current():
                self._input = self._stream.allocate((1, model.size, model.size, 3), np.uint8)
                self._outputs = {
                    name: self._stream.allocate((1, *shape), np.float32)
                    for name, shape in model.output_shapes.items()
                }
                self._stream.on_close(self._release_engine)
                self._load_engine()
                if self._package.is_rtx:
                    self._start_with_cached_kernels()
                else:
                    self._context: Any = self._engine.create_execution_context()
                    self._start()
        except BaseException:
            self.close()
            raise

    def infer(self, picture: Image) -> Outputs:
        """Copy the picture in, run the engine, and wait for its outputs."""
        if self._closed:  # its buffers are freed memory
            raise RelookError("the tensorrt runtime is closed")
        self._input.host[0] = picture
        with self._stream.current():
            self._launch()
            self._stream.synchronize()
        return {name: buffer.host[0].copy() for name, buffer in self._outputs.items()}

    def close(self) -> None:
        """Free the engine, the buffers and the stream. Any thread may call this, and more than once."""
        if not self._closed:
            self._closed = True
            self._stream.close()

    def _load_engine(self) -> None:
        try:
            self._loader: Any = self._package.api.Runtime(self._package.logger)
        except TypeError as error:  # how the bindings report a runtime that could not be made
            raise self._failure("start") from error
        path = engine_path(self.model, self._package, self._gpu)
        if (cached := cache.read_entry(path)) and self._deserialize(cached):
            return
        if not self._package.is_rtx:
            log.warning("Building a TensorRT engine for the %s, once. It can take minutes.", self.device)
        built = build_engine(self.model, self._package, self._gpu)
        if not self._deserialize(built):
            raise self._failure("load an engine that fits the model")
        cache.try_write_entry(path, built)

    def _deserialize(self, serialized: bytes) -> bool:
        """An engine with other tensors than the buffers are sized for would overrun them."""
        self._engine: Any = self._loader.deserialize_cuda_engine(serialized)
        if self._engine is None:
            return False
        types = self._package.api.DataType
        names = [self._engine.get_tensor_name(index) for index in range(self._engine.num_io_tensors)]
        tensors = {
            n: (tuple(self._engine.get_tensor_shape(n)), self._engine.get_tensor_dtype(n)) for n in names
        }
        outputs = {name: (buffer.host.shape, types.FLOAT) for name, buffer in self._outputs.items()}
        return tensors == {INPUT: (self._input.host.shape, types.UINT8), **outputs}

    def _start_with_cached_kernels(self) -> None:
        """TensorRT for RTX compiles kernels for the card as it starts, unless it is given last time's."""
        path = cache_path(self.model, self._package, self._gpu, ".kernels")
        self._config: Any = self._engine.create_runtime_config()
        self._kernels: Any = self._config.create_runtime_cache()
        reused = (cached := cache.read_entry(path)) and self._kernels.deserialize(cached)
        self._config.set_runtime_cache(self._kernels)
        self._context = self._engine.create_execution_context(self._config)
        self._start()
        if not reused and (compiled := self._kernels.serialize()) is not None:
            cache.try_write_entry(path, bytes(compiled))

    def _start(self) -> None:
        """Bind the buffers to the new execution context, and get it ready to launch."""
        if self._context is None:
            raise self._failure("prepare the engine")
        for name, buffer in {INPUT: self._input, **self._outputs}.items():
            if not self._context.set_tensor_address(name, buffer.device):
                raise self._failure(f"bind {name}")
        self._launch = self._warm_up_and_capture()

    def _warm_up_and_capture(self) -> Callable[[], None]:
        """The call that enqueues a frame: a CUDA graph's launch, or if none can be captured, its steps."""
        self._enqueue()  # the first run does set-up that a capture forbids
        self._stream.synchronize()
        if not self._package.is_rtx or self._context.is_stream_capturable(int(self._stream.handle)):
            with suppress(CudaError):  # if the card itself is at fault, the self-check says so
                return self._stream.capture(self._enqueue)
        log.warning("This engine cannot be captured as a CUDA graph, so each frame takes longer.")
        return self._enqueue

    def _enqueue(self) -> None:
        self._stream.upload(self._input)
        if not self._context.execute_async_v3(int(self._stream.handle)):
            raise self._failure("run the engine")
        for buffer in self._outputs.values():
            self._stream.download(buffer)

    def _release_engine(self) -> None:
        """TensorRT frees an object with its last reference. Each must go before what it was made from."""
        self._context = self._config = self._kernels = self._engine = self._loader = None

    def _failure(self, action: str) -> CudaError:
        return CudaError(f"TensorRT could not {action} ({self._package.last_error()})")
