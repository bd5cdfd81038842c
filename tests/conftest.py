import numpy as np
import pytest

import cykern
from cykern._kernels import targets


@pytest.fixture
def _default_target():
    before = cykern.simd_target()
    yield
    targets.use(before)


@pytest.fixture(params=cykern.simd_targets())
def target(request, _default_target):
    """Runs the test on each SIMD target that this build and CPU have."""
    targets.use(request.param)
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(2718)


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    cykern.set_num_threads(None)
