"""Give freed memory back to the system."""

import ctypes
import gc
import platform


def release_memory() -> None:
    """glibc keeps what each thread has freed, and every recording brings new threads. Others return it."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
