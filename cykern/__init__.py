"""The last steps of a model's inference, on NumPy arrays, without a framework."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

try:
    from ._kernels import targets as _targets  # noqa: F401
except ImportError as error:
    if error.name != "cykern._kernels":
        raise
    raise ImportError(
        f"{__path__[0]} is cykern's source, with no compiled kernels, and it hides any installed copy. "
        "Start Python in another folder or with -P, or build in place with `make install`."
    ) from None

from ._config import get_include, get_num_threads, set_num_threads, show_config, simd_target, simd_targets
from ._logspace import cross_entropy, logaddexp, logsumexp
from ._normalize import l2_normalize, log_softmax, softmax

if TYPE_CHECKING:
    from . import ctc, ops, quantized, strings

__version__ = "0.1.0"
__all__ = [
    "cross_entropy",
    "ctc",
    "get_include",
    "get_num_threads",
    "l2_normalize",
    "log_softmax",
    "logaddexp",
    "logsumexp",
    "ops",
    "quantized",
    "set_num_threads",
    "show_config",
    "simd_target",
    "simd_targets",
    "softmax",
    "strings",
]


def __getattr__(name: str) -> ModuleType:
    """Submodules load on first use, to keep `import cykern` quick."""
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module 'cykern' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
