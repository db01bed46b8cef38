"""Whether this machine has an NVIDIA card, and which, found without any NVIDIA package."""

import ctypes
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from relook.inference.base import RuntimeUnavailableError

PCI_VENDOR = "0x10de"
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76  # the driver's numbers for these attributes
DRIVER_REMEDY = "install NVIDIA's driver, version 580 or newer, and restart"


@dataclass(frozen=True)
class Gpu:
    """An NVIDIA card and its driver."""

    name: str
    capability: tuple[int, int]
    cuda: tuple[int, int]  # the newest CUDA that its driver runs

    def __str__(self) -> str:
        """The card as `relook doctor` shows it."""
        return "{}, compute capability {}.{}, driver for CUDA {}.{}".format(
            self.name, *self.capability, *self.cuda
        )


@cache
def find_gpu() -> Gpu | None:
    """The first card that CUDA_VISIBLE_DEVICES leaves, which is the one that the runtimes use."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    name = ctypes.create_string_buffer(256)
    device, major, minor, version = (ctypes.pointer(ctypes.c_int()) for _ in range(4))
    failed = (
        driver.cuInit(0)
        or driver.cuDeviceGet(device, 0)
        or driver.cuDeviceGetName(name, len(name), device[0])
        or driver.cuDeviceGetAttribute(major, CAPABILITY_MAJOR, device[0])
        or driver.cuDeviceGetAttribute(minor, CAPABILITY_MINOR, device[0])
        or driver.cuDriverGetVersion(version)
    )
    if failed:
        return None
    return Gpu(name.value.decode(), (major[0], minor[0]), (version[0] // 1000, version[0] % 1000 // 10))


def require_gpu() -> Gpu:
    """The card, or `RuntimeUnavailableError` that says whether it or its driver is missing."""
    if gpu := find_gpu():
        return gpu
    if has_card():
        raise RuntimeUnavailableError(f"the NVIDIA card has no working driver; {DRIVER_REMEDY}")
    raise RuntimeUnavailableError("this machine has no NVIDIA card; use --runtime openvino, which needs none")


def has_driver() -> bool:
    """Whether an NVIDIA card can be used."""
    return find_gpu() is not None


def has_card() -> bool:
    """Whether an NVIDIA card is fitted. Linux lists one even when its driver is missing."""
    vendors = Path("/sys/bus/pci/devices").glob("*/vendor")
    return has_driver() or any(vendor.read_text().strip() == PCI_VENDOR for vendor in vendors)
