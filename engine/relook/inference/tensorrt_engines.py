"""Building a TensorRT engine from a model, and where it is cached."""

from pathlib import Path
from typing import Any

from relook.errors import RelookError
from relook.files import replacing_only_own, written_whole
from relook.inference import cache, nvidia
from relook.inference.base import RuntimeUnavailableError
from relook.inference.extras import first_line
from relook.inference.model import Model
from relook.inference.nvidia import Gpu
from relook.inference.tensorrt_packages import TURING, Package, choose_package

BUILD_FORMAT = "1"  # raise it when the graph or the builder's settings change, to retire cached engines


def compile_engine(model: Model, out: Path | None = None) -> Path:
    """Build an engine for this machine's card, or with no card a portable one, and say where it is.

    Without `out` it goes into the cache, where the runtime finds it.
    """
    require_onnx(model)
    if out and out.exists() and (out.is_dir() or out.samefile(model.path)):
        raise RelookError(f"{out}: is {'a folder' if out.is_dir() else 'the model'}; choose another --out")
    gpu = nvidia.find_gpu()
    package = choose_package(gpu)
    if out is None:
        out = engine_path(model, package, gpu)
        cache.write_entry(out, build_engine(model, package, gpu))
    else:
        with replacing_only_own(out), written_whole(out) as partial:
            partial.write_bytes(build_engine(model, package, gpu))
    return out


def require_onnx(model: Model) -> None:
    if model.is_program:
        raise RuntimeUnavailableError(f"{model.path}: TensorRT takes no .pt2 program; name its ONNX model")


def engine_path(model: Model, package: Package, gpu: Gpu | None) -> Path:
    """One engine of TensorRT for RTX serves every card from Ampere on; any other is for one card."""
    portable = gpu is None or (package.is_rtx and gpu.capability != TURING)
    return _entry_path(model, package, None if portable else gpu, ".engine")


def kernels_path(model: Model, package: Package, gpu: Gpu) -> Path:
    return _entry_path(model, package, gpu, ".kernels")


def _entry_path(model: Model, package: Package, gpu: Gpu | None, suffix: str) -> Path:
    target = "{} sm{}{}".format(gpu.name, *gpu.capability) if gpu else "portable"
    return cache.entry_path(model, suffix, package.name, package.api.__version__, target, BUILD_FORMAT)


def build_engine(model: Model, package: Package, gpu: Gpu | None) -> bytes:
    trt = package.api
    builder, network, _parser = parse_network(model, package)
    config = builder.create_builder_config()
    if package.is_rtx:
        config.set_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION)  # or the engine cannot be captured
        if gpu and gpu.capability == TURING:
            config.num_compute_capabilities = 1
            config.set_compute_capability(trt.ComputeCapability.SM75, 0)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise _unbuildable(model, package.complaint())
    return bytes(engine)


def parse_network(model: Model, package: Package) -> tuple[Any, Any, Any]:
    """The builder, the network and the parser. Keep all three: the parser owns the network's weights."""
    from relook.inference.tensorrt_graph import (
        graph_for_tensorrt,
    )  # slow to import, and a cache hit needs none

    trt = package.api
    package.errors.clear()
    try:
        builder = trt.Builder(package.logger)
    except TypeError as error:  # how the bindings report a builder that could not be made
        raise _unbuildable(model, package.complaint()) from error
    # Strongly typed: each layer computes in the type that the graph gives it. From version 11, always so.
    flag = getattr(trt.NetworkDefinitionCreationFlag, "STRONGLY_TYPED", None)
    network = builder.create_network(0 if flag is None else 1 << int(flag))
    parser = trt.OnnxParser(network, package.logger)
    if not parser.parse(graph_for_tensorrt(model)):
        raise _unbuildable(model, first_line(parser.get_error(0).desc()))
    return builder, network, parser


def _unbuildable(model: Model, cause: str) -> RuntimeUnavailableError:
    return RuntimeUnavailableError(f"{model.path}: TensorRT cannot build it ({cause}); use another --runtime")
