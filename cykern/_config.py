"""Threads and SIMD targets: what is in use, and the environment variables that are read at import."""

import os
import sys
from numbers import Integral

import numpy as np

from . import _system
from ._kernels import targets, threads


def get_num_threads() -> int:
    """Return the most threads that a call made now may use.

    Examples
    --------
    >>> cykern.get_num_threads() >= 1
    True
    """
    return threads.get_limit()


def set_num_threads(n: int | None) -> None:
    """Set the most threads that calls may use, for the whole process.

    Parameters
    ----------
    n : int or None
        From 1 to 256. None restores the default: ``CYKERN_NUM_THREADS``, else OpenMP's limit,
        capped by CPU affinity and the cgroup quota.

    Examples
    --------
    >>> cykern.set_num_threads(1)
    >>> cykern.get_num_threads()
    1
    >>> cykern.set_num_threads(None)
    """
    if n is not None:
        message = f"n must be None or an integer from 1 to {threads.MAX_THREADS}, not {n!r}"
        if isinstance(n, bool) or not isinstance(n, Integral):
            raise TypeError(message)
        if not 1 <= n <= threads.MAX_THREADS:
            raise ValueError(message)
    threads.set_limit(n or 0)


def simd_target() -> str:
    """Return the instruction set in use: "neon", "avx512", "avx2", "sse4" or "scalar".

    Examples
    --------
    >>> cykern.simd_target() in cykern.simd_targets()
    True
    """
    return targets.in_use()


def simd_targets() -> list[str]:
    """Return the built targets that this CPU runs, best first. ``CYKERN_SIMD`` may name any of them."""
    return list(targets.RUNNABLE)


def get_include() -> str:
    """Return the folder to give a C compiler with ``-I``, for ``#include <cykern/simd.h>`` and the kernels."""
    package = os.path.dirname(__file__)
    installed = os.path.join(package, "include")
    return installed if os.path.isdir(installed) else os.path.join(os.path.dirname(package), "include")


def describe_config() -> dict[str, str]:
    from . import __version__

    return {
        "cykern": __version__,
        "SIMD target": simd_target(),
        "This CPU runs": ", ".join(targets.RUNNABLE),
        "Built targets": ", ".join(targets.BUILT),
        "OpenMP": f"yes ({threads.OPENMP})" if threads.OPENMP else "no (built without OpenMP: one thread)",
        "Threads": str(get_num_threads()),
        "Compiler": targets.COMPILER,
        "Machine": os.uname().machine,
        "Python": sys.version.split()[0],
        "NumPy": np.__version__,
    }


def show_config() -> None:
    """Print the version, the SIMD targets, the thread count and whether OpenMP was built in."""
    for name, value in describe_config().items():
        print(f"{name + ':':15}{value}")


def _read_environment() -> None:
    count = os.environ.get("CYKERN_NUM_THREADS", "").strip()
    if count and not (count.isdecimal() and int(count) > 0):
        raise ValueError(f"CYKERN_NUM_THREADS must be a positive integer, not {count!r}")
    most = threads.MAX_THREADS
    # Rounded down: threads that outrun a quota are all stopped until its next period.
    quota = max(1, int(min(_system.cpu_quota(), most)))
    threads.configure(min(int(count or 0), most), quota, _system.was_forked())
    if target := os.environ.get("CYKERN_SIMD"):
        try:
            targets.use(target)
        except ValueError as error:
            raise ValueError(f"CYKERN_SIMD: {error}") from None


_read_environment()
