"""A strict stand-in for `cuda.bindings.driver`. Work is only done when its stream is synchronised."""

import threading
from collections import defaultdict

import numpy as np
from cuda.bindings import driver as real

SUCCESS = real.CUresult.CUDA_SUCCESS
JUNK = 0xFF  # fresh and freed memory; as float32 it is NaN
NEED_NO_CONTEXT = ("cuInit", "cuDeviceGet", "cuDevicePrimaryCtx", "cuCtxPushCurrent")
ALLOWED_IN_CAPTURE = ("cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync", "execute_async_v3", "cuStreamEndCapture")


class FakeDriver:
    CUDA_VERSION = real.CUDA_VERSION
    CUresult = real.CUresult
    CUstream_flags = real.CUstream_flags
    CUstreamCaptureMode = real.CUstreamCaptureMode

    def __init__(self):
        self.calls = []  # names, in order
        self.arguments = {}  # the last of each call
        self.failing = set()  # indices into `calls`, or names
        self.misuses = []
        self.live = {}  # handle: (kind, content)
        self.retained = 0
        self.pending = []
        self.capturing = None
        self._depths = defaultdict(int)
        self._handles = iter(range(0x1000, 2**31, 0x1000))
        self._freed = []  # kept mapped, so that a use after free fails a test instead of crashing it

    def __getattr__(self, name):
        if not name.startswith("cu"):
            raise AttributeError(name)
        action = getattr(self, f"_{name}")

        def call(*arguments):
            self.arguments[name] = arguments
            if not self.begin(name):
                if name == "cuStreamEndCapture":
                    self.capturing = None
                return real.CUresult.CUDA_ERROR_UNKNOWN, None
            result = action(*arguments)
            return (SUCCESS,) if result is None else (SUCCESS, result)

        return call

    def begin(self, name):
        """Note a call, and say whether it is to succeed."""
        self.require(name.startswith(NEED_NO_CONTEXT) or self.has_context, f"{name} with no context")
        self.require(self.capturing is None or name in ALLOWED_IN_CAPTURE, f"{name} during a capture")
        self.calls.append(name)
        return not self.failing & {name, len(self.calls) - 1}

    def require(self, condition, misuse):
        if not condition:
            self.misuses.append(misuse)  # in case the caller swallows the exception
            raise AssertionError(misuse)

    @property
    def has_context(self):
        return self._depths[threading.get_ident()] > 0

    def assert_all_freed(self):
        assert (self.live, self.retained, any(self._depths.values()), self.misuses) == ({}, 0, False, [])

    def get(self, kind, handle):
        found, content = self.live.get(int(handle), (None, None))
        self.require(found == kind, f"{handle} is no live {kind}")
        return content

    def memory(self, kind, address, size):
        memory = self.get(kind, address)
        self.require(memory.size == size, f"{size} bytes used of {memory.size}")
        return memory

    def enqueue(self, stream, work):
        self.get("stream", stream)
        (self.pending if self.capturing is None else self.capturing).append(work)

    def make(self, kind, content=None, handle=None):
        handle = handle or next(self._handles)
        self.live[handle] = kind, content
        return handle

    def free(self, kind, handle):
        self.require(not self.pending, f"{kind} freed while the GPU is busy")
        content = self.get(kind, handle)
        if isinstance(content, np.ndarray):
            content.fill(JUNK)
        self._freed.append(self.live.pop(int(handle)))

    def _cuInit(self, flags):
        self.require(flags == 0, "cuInit takes no flags")

    def _cuDeviceGet(self, ordinal):
        self.require("cuInit" in self.calls, "no cuInit")
        return real.CUdevice(ordinal)

    def _cuDevicePrimaryCtxRetain(self, device):
        self.retained += 1
        return real.CUcontext(1)

    def _cuDevicePrimaryCtxRelease(self, device):
        self.require(self.retained and not self.live, "context released before what it holds")
        self.retained -= 1

    def _cuCtxPushCurrent(self, context):
        self.require(self.retained, "a released context pushed")
        self._depths[threading.get_ident()] += 1

    def _cuCtxPopCurrent(self):
        self._depths[threading.get_ident()] -= 1
        return real.CUcontext(1)

    def _cuStreamCreate(self, flags):
        return real.CUstream(self.make("stream"))

    def _cuStreamDestroy(self, stream):
        self.free("stream", stream)

    def _cuStreamSynchronize(self, stream):
        self.get("stream", stream)
        while self.pending:
            self.pending.pop(0)()

    def _cuMemAlloc(self, size):
        return real.CUdeviceptr(self.make("device memory", np.full(size, JUNK, np.uint8)))

    def _cuMemFree(self, address):
        self.free("device memory", address)

    def _cuMemHostAlloc(self, size, flags):
        memory = np.full(size, JUNK, np.uint8)
        return self.make("pinned memory", memory, memory.ctypes.data)

    def _cuMemFreeHost(self, address):
        self.free("pinned memory", address)

    def _cuMemcpyHtoDAsync(self, device, host, size, stream):
        self._copy(("device memory", device), ("pinned memory", host), size, stream)

    def _cuMemcpyDtoHAsync(self, host, device, size, stream):
        self._copy(("pinned memory", host), ("device memory", device), size, stream)

    def _copy(self, target, source, size, stream):
        self.enqueue(stream, lambda: np.copyto(self.memory(*target, size), self.memory(*source, size)))

    def _cuStreamBeginCapture(self, stream, mode):
        self.get("stream", stream)
        self.capturing = []

    def _cuStreamEndCapture(self, stream):
        self.require(self.capturing is not None, "no capture to end")
        work, self.capturing = self.capturing, None
        return real.CUgraph(self.make("graph", work))

    def _cuGraphInstantiate(self, graph, flags):
        return real.CUgraphExec(self.make("executable graph", list(self.get("graph", graph))))

    def _cuGraphLaunch(self, executable, stream):
        for work in self.get("executable graph", executable):
            self.enqueue(stream, work)

    def _cuGraphDestroy(self, graph):
        self.free("graph", graph)

    def _cuGraphExecDestroy(self, executable):
        self.free("executable graph", executable)
