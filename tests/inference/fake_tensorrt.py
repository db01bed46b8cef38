"""A stand-in for either TensorRT package, which runs its engines on a `FakeDriver`."""

import enum
import json
import math
from types import SimpleNamespace

import numpy as np

from runtime_fixtures import answer

DataType = enum.Enum("DataType", "UINT8 HALF FLOAT")


class ILogger:
    Severity = enum.IntEnum("Severity", "INTERNAL_ERROR ERROR WARNING", start=0)


class FakeTensorRt:
    """The module. Its engines answer as `answer` does, for one model."""

    DataType, ILogger = DataType, ILogger

    def __init__(self, name, version, driver, model):
        self.__version__, self.driver, self.model = version, driver, model
        self.is_rtx = name == "tensorrt_rtx"
        self.NetworkDefinitionCreationFlag = SimpleNamespace(STRONGLY_TYPED=1)
        if self.is_rtx:
            self.BuilderFlag = SimpleNamespace(REQUIRE_USER_ALLOCATION="user allocation")
            self.ComputeCapability = SimpleNamespace(SM75="sm75")
        self.builds = []
        self.kernel_compilations = 0
        self.output_shapes = {name: (1, *shape) for name, shape in model.output_shapes.items()}
        self.capturable = True
        self.spoil = lambda logits: logits

    def begin(self, name):
        if not (succeeds := self.driver.begin(name)):
            self.logger.log(ILogger.Severity.ERROR, f"{name} went wrong\nat length")
        return succeeds

    def Builder(self, logger):
        self.logger = logger
        return Builder(self)

    def OnnxParser(self, network, logger):
        return SimpleNamespace(parse=network.append_graph)

    def Runtime(self, logger):
        self.logger = logger
        if not self.begin("Runtime"):
            raise TypeError("pybind11::init(): factory function returned nullptr")
        return Runtime(self)


class Builder:
    def __init__(self, trt):
        self._trt = trt

    def create_network(self, flags):
        assert flags == 2, "a weakly typed network would compute in FP32"
        graphs = []
        return SimpleNamespace(graphs=graphs, append_graph=lambda graph: graphs.append(graph) or True)

    def create_builder_config(self):
        flags, cards = [], []
        config = SimpleNamespace(flags=flags, cards=cards, set_flag=flags.append)
        if self._trt.is_rtx:
            config.set_compute_capability = lambda card, index: cards.insert(index, card)
        return config

    def build_serialized_network(self, network, config):
        assert network.graphs
        self._trt.builds.append(config)
        engine = {"version": self._trt.__version__, "shapes": self._trt.output_shapes, "flags": config.flags}
        return memoryview(json.dumps(engine).encode())


class Resource:
    """Freed with its last reference, as TensorRT's objects are, and only after what depends on it."""

    def __init__(self, trt, *needs):
        self._trt, self._driver = trt, trt.driver
        self._needs = [(type(need).__name__, need._handle) for need in needs]
        self._handle = self._driver.make(type(self).__name__)

    def __del__(self):
        self._driver.require(self._driver.has_context, f"{type(self).__name__} freed with no context")
        for need in self._needs:
            self._driver.get(*need)
        self._driver.free(type(self).__name__, self._handle)


class Runtime(Resource):
    def deserialize_cuda_engine(self, serialized):
        stored = json.loads(serialized)  # damaged bytes may crash the real one, so they must not get here
        if not self._trt.begin("deserialize_cuda_engine") or stored["version"] != self._trt.__version__:
            return None
        return ICudaEngine(self._trt, self, stored)


class ICudaEngine(Resource):
    num_io_tensors = property(lambda self: len(self._shapes))

    def __init__(self, trt, runtime, stored):
        super().__init__(trt, runtime)
        self._flags = stored["flags"]
        self._shapes = {"picture": (1, trt.model.size, trt.model.size, 3), **stored["shapes"]}

    def get_tensor_name(self, index):
        return list(self._shapes)[index]

    def get_tensor_shape(self, name):
        return self._shapes[name]

    def get_tensor_dtype(self, name):
        return DataType.UINT8 if name == "picture" else DataType.FLOAT

    def create_runtime_config(self):
        assert self._trt.is_rtx
        return IRuntimeConfig(self._trt, self)

    def create_execution_context(self, *config):
        assert len(config) == self._trt.is_rtx
        if not self._trt.begin("create_execution_context"):
            return None
        self._trt.kernel_compilations += any(not each._cache._filled for each in config)
        return IExecutionContext(self._trt, self, *config)


class IRuntimeConfig(Resource):
    def create_runtime_cache(self):
        return IRuntimeCache(self._trt)

    def set_runtime_cache(self, cache):
        self._cache = cache
        return True


class IRuntimeCache(Resource):
    _filled = False

    def deserialize(self, blob):
        self._filled = blob == b"kernels"
        return self._filled

    def serialize(self):
        return memoryview(b"kernels")


class IExecutionContext(Resource):
    def __init__(self, trt, engine, *config):
        super().__init__(trt, engine, *config)
        self._shapes, self._flags = engine._shapes, engine._flags
        self._addresses = {}
        self._warm = []

    def set_tensor_address(self, name, memory):
        assert name in self._shapes and isinstance(memory, int)
        self._addresses[name] = memory
        return self._trt.begin("set_tensor_address")

    def is_stream_capturable(self, stream):
        assert self._trt.is_rtx
        return self._trt.capturable and "user allocation" in self._flags

    def execute_async_v3(self, stream_handle):
        trt, driver, shapes, addresses, warm = (
            self._trt,
            self._driver,
            self._shapes,
            self._addresses,
            self._warm,
        )
        handle = self._handle
        driver.require(isinstance(stream_handle, int), "TensorRT takes a stream as an integer")
        driver.require(addresses.keys() == shapes.keys(), "a tensor has no address")
        driver.require(driver.capturing is None or (warm and trt.capturable), "captured too soon, or at all")

        def run():  # holds no reference to the context: nor does a graph
            driver.get("IExecutionContext", handle)
            picture = driver.memory("device memory", addresses["picture"], math.prod(shapes["picture"]))
            for name, values in answer(trt.model, picture).items():
                memory = driver.memory("device memory", addresses[name], 4 * math.prod(shapes[name]))
                memory.view(np.float32)[:] = trt.spoil(values).ravel()
            warm.append(True)

        if succeeds := trt.begin("execute_async_v3"):
            driver.enqueue(stream_handle, run)
        return succeeds
