"""Settings that reach the whole process, which the command makes and a library call must not."""

import ctypes
import logging
import platform
import warnings

import torch

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from malloc.h


def set_up_for_training() -> None:
    """Quieten Lightning, and tune this process's arithmetic and allocator for training on a CPU."""
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", ".*(many workers|exists and is not empty|LeafSpec|in eval mode).*")
    torch.set_flush_denormal(True)  # dead channels' tiny values slow a CPU down
    if platform.libc_ver()[0] == "glibc":
        # It gives large tensors back to the kernel after every step, and pays to fault them in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, -1)
