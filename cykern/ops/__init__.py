"""The operator registry: a prototype, attribute checks, shape inference and a kernel per place.

The places are "cpu" (the SIMD kernels), "reference" (plain NumPy, short enough to read as the
definition) and "dask". Ordinary calls such as `cykern.softmax` do not pass through here.

Examples
--------
>>> cykern.ops.get("logsumexp").infer_shape((None, 10), axis=-1)
[(None,)]
>>> cykern.ops.run("softmax", [0.0, 0.0], place="reference")
array([0.5, 0.5])
"""

from . import _builtin  # noqa: F401
from ._registry import REQUIRED, Attribute, Operator, Samples, get, names, register, register_kernel, run

__all__ = ["REQUIRED", "Attribute", "Operator", "Samples", "get", "names", "register", "register_kernel", "run"]
