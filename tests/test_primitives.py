"""The SIMD primitives and the error bounds of exp and log, checked in C through the installed headers."""

import platform
import subprocess
from pathlib import Path

import pytest

import cykern

FLAGS = {"avx512": ["-march=skylake-avx512"], "avx2": ["-march=haswell"], "sse4": ["-msse4.2"]}


@pytest.mark.heavy
@pytest.mark.parametrize("bits", [32, 64])
def test_primitives(bits, target, tmp_path):
    if target == "neon" and platform.architecture()[0] == "32bit":
        pytest.skip("needs the flags of setup.py")
    source, program = Path(__file__).with_name("check_primitives.c"), tmp_path / "check"
    options = [
        "-O2",
        "-ffp-contract=off",
        *FLAGS.get(target, []),
        f"-DCK_BITS={bits}",
        f'-DCK_SIMD_HEADER="simd/{target}.h"',
    ]
    subprocess.run(["cc", *options, "-I", cykern.get_include(), source, "-o", program, "-lm"], check=True)
    done = subprocess.run([program], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")
