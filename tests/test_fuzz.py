import contextlib

import fuzz
import pytest


@pytest.mark.usefixtures("_default_target")
@pytest.mark.parametrize(
    "first", [0, *(pytest.param(seed, marks=pytest.mark.heavy) for seed in range(1000, 6000, 1000))]
)
def test_against_the_reference_place(first):
    for seed in range(first, first + 1000):
        with contextlib.suppress(pytest.skip.Exception):  # of a float64 case, where nothing is wider
            fuzz.run_case(seed)
