"""Forks, concurrent callers, thread limits and the floating-point mode."""

import os
import platform
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fuzz import outputs_of
from support import run_python

import cykern
from cykern import ops
from cykern._kernels import threads

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
openmp = pytest.mark.skipif(not threads.OPENMP, reason="built without OpenMP")
two_cores = pytest.mark.skipif(cykern.get_num_threads() < 2, reason="needs two threads by default")


def as_bytes(result):
    return [np.asarray(output).tobytes() for output in outputs_of(result)]


def assert_same_bits(call):
    cykern.set_num_threads(1)
    serial = as_bytes(call())
    for count in (2, 3, 7):
        cykern.set_num_threads(count)
        regions = threads.count_regions()
        assert as_bytes(call()) == serial
        assert threads.count_regions() > regions


@openmp
@pytest.mark.parametrize("name", ops.names())
def test_same_bits_for_every_thread_count(name, rng):
    samples = ops.get(name).samples
    inputs = samples.make(rng, (9, 101, 299), samples.dtypes[0])
    assert_same_bits(lambda: ops.run(name, *inputs, **samples.attrs))


@openmp
@pytest.mark.heavy
@pytest.mark.parametrize("function", [cykern.softmax, cykern.log_softmax, cykern.logsumexp, cykern.l2_normalize])
@pytest.mark.parametrize(
    ("shape", "axis"), [((2_000_003,), 0), ((5, 300_001), 1), ((9001, 90), 0), ((300_000, 3), 0), ((90_000, 5), 1)]
)
def test_same_bits_in_every_loop_shape(function, shape, axis, rng, target):
    x = rng.normal(0, 9, shape).astype(np.float32)
    x.flat[-1] = 3e25  # so that some tiles take the general variant
    assert_same_bits(lambda: function(x, axis))


FORK_SCRIPT = """
import multiprocessing, os, sys, threading
import numpy as np

def use_cykern():
    import cykern
    from cykern._kernels import threads
    cykern.set_num_threads(2)
    before = threads.count_regions()
    assert cykern.softmax(np.zeros((2000, 1000), "f4")).sum(dtype=float).round() == 2000
    assert threads.count_regions() > before

def use_cykern_and_fork_again():
    importer = threading.Thread(target=__import__, args=["cykern"])
    importer.start()
    importer.join()
    use_cykern()
    if (child := os.fork()) == 0:
        use_cykern()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0

if __name__ == "__main__":
    method, *used = sys.argv[1:]
    for library in used:
        if library == "torch":
            import torch
            torch.set_num_threads(2)
            torch.zeros(2000, 1000).softmax(1)
        elif library == "import":
            import cykern
        else:
            use_cykern()
    child = multiprocessing.get_context(method).Process(target=use_cykern_and_fork_again, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    use_cykern()
"""


@openmp
@pytest.mark.heavy
@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
@pytest.mark.parametrize("parent", ["", "cykern", "torch", "torch import", "torch cykern", "cykern torch"])
def test_multiprocessing(method, parent, tmp_path):
    if "torch" in parent:
        pytest.importorskip("torch")
    (tmp_path / "forks.py").write_text(FORK_SCRIPT)
    assert run_python(tmp_path / "forks.py", method, *parent.split()).returncode == 0


@openmp
@pytest.mark.heavy
def test_fork_while_another_thread_computes():
    run_python("""
        import os, threading, numpy as np, cykern
        x, stop = np.zeros((500, 1000), "f4"), threading.Event()
        def work():
            while not stop.is_set():
                cykern.softmax(x)
        threading.Thread(target=work, daemon=True).start()
        for _ in range(30):
            if (child := os.fork()) == 0:
                os._exit(int(abs(cykern.softmax(x).sum(dtype=float) - 500) > 0.01))
            assert os.waitpid(child, 0)[1] == 0
        stop.set()
    """)


@linux
@pytest.mark.heavy
def test_sixteen_callers_share_one_budget(rng):
    x = rng.normal(0, 1, (1000, 1000)).astype(np.float32)
    words = np.array(["a", "b"] * 20_000, "T")
    expected = cykern.softmax(x)
    cykern.set_num_threads(4)
    before, gate = len(os.listdir("/proc/self/task")), threading.Barrier(16)

    def call(_):
        gate.wait()
        most = 0
        for _ in range(12):
            assert np.array_equal(cykern.softmax(x), expected)
            assert cykern.strings.equal(words, words[::-1]).sum() == 0
            most = max(most, len(os.listdir("/proc/self/task")))
        return most

    with ThreadPoolExecutor(16) as pool:
        assert max(pool.map(call, range(16))) <= before + 16 + 2 * 4


@pytest.mark.heavy
def test_kernels_release_the_gil():
    x, finished = np.broadcast_to(np.zeros(10_000), (20_000, 10_000)), threading.Event()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so the worker keeps the GIL unless the kernel gives it up
    try:
        worker = threading.Thread(target=lambda: (cykern.logsumexp(x, 1), finished.set()))
        worker.start()
        assert not finished.is_set()
        worker.join()
    finally:
        sys.setswitchinterval(interval)


@two_cores
def test_threadpoolctl():
    with pytest.importorskip("threadpoolctl").threadpool_limits(1):
        regions = threads.count_regions()
        cykern.softmax(np.zeros((500, 1000)))
        assert (cykern.get_num_threads(), threads.count_regions()) == (1, regions)
    assert cykern.get_num_threads() > 1


@linux
@two_cores
def test_affinity_that_changes_after_import():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert cykern.get_num_threads() == 1
    finally:
        os.sched_setaffinity(0, allowed)


@two_cores
def test_a_cgroup_quota_caps_the_default():
    code = """
        import cykern
        cykern._system.cpu_quota = lambda: 1.5
        cykern._config._read_environment()
        print(cykern.get_num_threads())
    """
    assert run_python(code).stdout == "1\n"


@linux
@openmp
@pytest.mark.heavy
def test_threads_that_lose_are_rested():
    code = """
        import os, numpy as np
        import cykern
        from cykern._kernels import threads
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        cykern.set_num_threads(2)  # on one core, they can only lose
        x = np.zeros((100, 1000), "f4")
        for _ in range(2000):
            cykern.softmax(x)
        print(threads.count_regions())
    """
    assert 1 <= int(run_python(code).stdout) < 1000


def test_the_floating_point_mode_is_left_alone(rng):
    smallest = float.fromhex("0x1p-1022")
    for name in ops.names():
        samples = ops.get(name).samples
        ops.run(name, *samples.make(rng, (4, 60, 99), samples.dtypes[0]), **samples.attrs)
        assert (smallest / 4).hex() == "0x0.4000000000000p-1022"
        assert smallest / 4 * 4 == smallest


@linux
@pytest.mark.skipif(platform.machine() not in ("x86_64", "aarch64"), reason="knows these values of FE_UPWARD")
def test_the_callers_rounding_mode_neither_matters_nor_changes():
    run_python("""
        import ctypes, platform, numpy as np, cykern
        libm, upward = ctypes.CDLL("libm.so.6"), 0x800 if platform.machine() == "x86_64" else 0x400000
        x = np.linspace(-9, 9, 60_000, dtype="f4").reshape(-1, 30)
        expected = cykern.softmax(x)
        assert libm.fesetround(upward) == 0
        assert np.array_equal(cykern.softmax(x), expected) and libm.fegetround() == upward
    """)
