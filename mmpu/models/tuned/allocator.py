"""Process-wide settings that speed up the tuned path on a CPU. The user's environment variables take precedence."""

import ctypes
import os
import platform

_MALLOPT_OPTIONS = {-1: 2**31 - 1, -4: 0}  # M_TRIM_THRESHOLD and M_MMAP_MAX: never return freed memory
_KERNEL_CACHE_CAPACITY = "8192"


def configure_allocator() -> None:
    """Enlarge oneDNN's kernel cache, and make glibc keep freed memory. Both affect the whole process."""
    # oneDNN compiles a kernel for each layer and image size. Multi-scale training overflows its cache of 1,024.
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, _KERNEL_CACHE_CAPACITY)
    # glibc unmaps each large tensor when it is freed, and the next step then takes a page fault for every 4 kB.
    if platform.libc_ver()[0] == "glibc" and not any(name.startswith("MALLOC_") for name in os.environ):
        for option, value in _MALLOPT_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
