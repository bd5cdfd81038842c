import numpy as np
import pytest

import cykern
from cykern._kernels import targets


@pytest.fixture(params=cykern.simd_targets())
def target(request):
    """Runs the test on each SIMD target that this build and CPU have."""
    before = cykern.simd_target()
    targets.use(request.param)
    yield request.param
    targets.use(before)


@pytest.fixture
def rng():
    return np.random.default_rng(2718)


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    cykern.set_num_threads(None)
