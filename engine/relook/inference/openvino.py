"""OpenVINO on any CPU: the runtime that is always there."""

import io
import os
import platform
import queue
import zlib
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any

from relook.arrays import Image
from relook.inference import cache
from relook.inference.base import Runtime, RuntimeUnavailableError, require_onnx
from relook.inference.extras import import_extra
from relook.inference.model import Model, Outputs

BUILD_FORMAT = "1"  # raise it when the graph or the settings change, to retire what is cached
KEPT_BLOBS = 8  # each is twice its model's size, and quick to make again
FP32 = {"INFERENCE_PRECISION_HINT": "f32"}
HAS_QUICK_INT8 = platform.machine().lower() in ("x86_64", "amd64")


def import_openvino() -> ModuleType:
    """Import OpenVINO with its usage reports switched off."""
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # or the import sends a usage event
    return import_extra("openvino")


class OpenVinoRuntime(Runtime):
    """Runs a model on the CPU, in INT8 if it has ranges for that, and else in what the CPU does best."""

    name = "openvino"

    def __init__(self, model: Model, threads: int = 0, streams: int = 1, exact: bool = False) -> None:
        """`threads` of 0 takes every core. They are shared out among the streams. `exact` keeps to FP32."""
        super().__init__(model)
        require_onnx(model)
        self._core = import_openvino().Core()
        self.device, self.streams = self._core.get_property("CPU", "FULL_DEVICE_NAME").strip(), streams
        self._is_int8 = model.int8_ranges is not None and HAS_QUICK_INT8 and not exact
        settings = {"INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": streams, "ENABLE_CPU_PINNING": False}
        try:
            compiled = self._cached_or_compiled(settings | FP32 if exact else settings)
        except RuntimeError as error:
            raise RuntimeUnavailableError(f"{model.path}: OpenVINO cannot compile this model") from error
        precision = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        self.precision = "int8" if self._is_int8 else {"f32": "fp32", "f16": "fp16"}.get(precision, precision)
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(streams):
            self._idle.put(compiled.create_infer_request())

    def infer(self, picture: Image) -> Outputs:
        """Run the picture on an idle stream, or wait for one."""
        request = self._idle.get()
        try:
            request.get_input_tensor().data[0] = picture
            results = request.infer()  # copies, which the caller may keep
            return {name: results[name][0] for name in self.model.output_shapes}
        finally:
            self._idle.put(request)

    def _cached_or_compiled(self, settings: dict[str, Any]) -> Any:
        """OpenVINO's own cache is not used: it would need the INT8 graph derived again at each start."""
        kernels = os.environ.get("ONEDNN_MAX_CPU_ISA", "")
        ranges = self.model.int8_ranges
        arithmetic = settings.get("INFERENCE_PRECISION_HINT", "float")
        if self._is_int8 and ranges is not None:
            arithmetic = f"int8.{zlib.crc32(ranges.tobytes()):x}"
        made_for = import_openvino().__version__, self.device, kernels, arithmetic, BUILD_FORMAT
        path = cache.entry_path(self.model, ".blob", *made_for)
        if cached := cache.read_entry(path):
            with suppress(RuntimeError):
                return self._in_any_precision(
                    lambda given: self._core.import_model(cached, "CPU", given), settings
                )
        if self._is_int8:
            from relook.inference.int8 import int8_graph

        graph = self._core.read_model(int8_graph(self.model) if self._is_int8 else self.model.content)
        compiled = self._in_any_precision(
            lambda given: self._core.compile_model(graph, "CPU", given), settings
        )
        compiled.export_model(blob := io.BytesIO())
        cache.try_write_entry(path, blob.getvalue())
        cache.keep_newest(".blob", KEPT_BLOBS)
        return compiled

    @staticmethod
    def _in_any_precision(load: Callable[[dict[str, Any]], Any], settings: dict[str, Any]) -> Any:
        try:
            return load(settings)
        except RuntimeError:  # it picks bf16 by the CPU, even where its kernels are held to less
            return load(settings | FP32)
