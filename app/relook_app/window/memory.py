"""Memory in a window that stays open all day."""

import ctypes
import gc
import platform
import sys

import av  # noqa: F401  # importing it sets the count that `protect_none` then raises


def protect_none() -> None:
    """Keep PyAV and PyQt from ending the process together, on Python 3.11.

    PyAV 19 gives up three references to None for each frame, and makes room for that by adding 2**61 to
    None's count. PyQt looks only at the count's low 32 bits, and frees None if they reach 0 in its hands,
    a few thousand frames on. With 2**30 there, that is months of video away.
    """
    if sys.version_info < (3, 12):
        ctypes.c_ssize_t.from_address(id(None)).value = 2**61 + 2**30


def release_memory() -> None:
    """glibc keeps what each thread has freed, and every recording brings new threads. Others return it."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
