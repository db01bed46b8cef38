"""Build a TensorRT engine from a model, and say where it is cached."""

from pathlib import Path
from typing import Any

from relook.files import replacing_only_own, written_whole
from relook.inference import cache, nvidia
from relook.inference.base import RuntimeUnavailableError, require_onnx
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
    gpu = nvidia.find_gpu()
    package = choose_package(gpu)
    if out is None:
        out = engine_path(model, package, gpu)
        cache.write_entry(out, build_engine(model, package, gpu))
    else:
        with replacing_only_own(out), written_whole(out) as partial:
            partial.write_bytes(build_engine(model, package, gpu))
    return out


def engine_path(model: Model, package: Package, gpu: Gpu | None) -> Path:
    """Where the engine is cached. TensorRT for RTX builds one for all cards from Ampere on."""
    portable = package.is_rtx and gpu is not None and gpu.capability != TURING
    return cache_path(model, package, None if portable else gpu, ".engine")


def cache_path(model: Model, package: Package, gpu: Gpu | None, suffix: str) -> Path:
    """Where to cache what this package made for this card, or with no `gpu` for any card."""
    target = "{} sm{}{}".format(gpu.name, *gpu.capability) if gpu else "portable"
    return cache.entry_path(model, suffix, package.name, package.api.__version__, target, BUILD_FORMAT)


def build_engine(model: Model, package: Package, gpu: Gpu | None) -> bytes:
    """The serialised engine, for this card or with none a portable one."""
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
        raise _unbuildable(model, package.last_error())
    return bytes(engine)


def parse_network(model: Model, package: Package) -> tuple[Any, Any, Any]:
    """The builder, the network and the parser. Keep all three: the parser owns the network's weights."""
    from relook.inference.folding import graph_for_tensorrt  # slow to import; a cache hit needs none

    trt = package.api
    package.errors.clear()
    try:
        builder = trt.Builder(package.logger)
    except TypeError as error:  # how the bindings report a builder that could not be made
        raise _unbuildable(model, package.last_error()) from error
    # Strongly typed: each layer computes in the type that the graph gives it. From version 11, always so.
    flag = getattr(trt.NetworkDefinitionCreationFlag, "STRONGLY_TYPED", None)
    network = builder.create_network(0 if flag is None else 1 << int(flag))
    parser = trt.OnnxParser(network, package.logger)
    if not parser.parse(graph_for_tensorrt(model)):
        raise _unbuildable(model, first_line(parser.get_error(0).desc()))
    return builder, network, parser


def _unbuildable(model: Model, cause: str) -> RuntimeUnavailableError:
    return RuntimeUnavailableError(f"{model.path}: TensorRT cannot build it ({cause}); use another --runtime")
