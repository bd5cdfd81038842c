"""No access outside a buffer, no leak, no crash when memory is short, and no limit at 2^31."""

import contextlib
import ctypes
import itertools
import mmap
import os
import sys

import numpy as np
import pytest
from fuzz import assert_agrees, outputs_of
from support import FLOATS, run_python

import cykern
from cykern import ctc, ops

# AddressSanitizer reserves terabytes of address space and holds freed memory back.
real_allocator = pytest.mark.skipif(
    sys.platform != "linux" or "asan" in os.environ.get("LD_PRELOAD", ""), reason="measures the process's memory"
)
MPROTECT = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)(
    ("mprotect", ctypes.CDLL(None))
)


def guarded(array, at_end):
    """A copy whose first or last byte touches a page that cannot be accessed."""
    if not isinstance(array, np.ndarray) or array.dtype.kind in "OT":
        return array
    page = mmap.PAGESIZE
    size = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, size + 2 * page), np.uint8)
    for offset in (0, page + size):
        assert MPROTECT(memory.ctypes.data + offset, page, 0) == 0
    copy = (
        memory[page + (size - array.nbytes if at_end else 0) :][: array.nbytes].view(array.dtype).reshape(array.shape)
    )
    copy[...] = array
    return copy


SHAPES = [(1, 1, n) for n in (2, 3, 5, 15, 17, 63, 65)] + [(1, 17, 2), (1, 19, 3), (1, 33, 7), (17, 4, 3), (3, 70, 49)]


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("name", ops.names())
def test_guard_pages(name, at_end, rng, target):
    operator = ops.get(name)
    for shape in SHAPES:
        dtypes = FLOATS if "float16" in operator.samples.dtypes else operator.samples.dtypes[:2]
        for dtype, axis in [(dtype, axis) for dtype in dtypes for axis in (-1, 1)]:
            inputs, attributes = operator.samples.make(rng, shape, dtype), dict(operator.samples.attrs)
            if "axis" in operator.attrs and name != "cross_entropy":
                attributes["axis"] = axis
            elif axis == 1:
                continue
            if "where" in operator.attrs and shape[-1] % 3 == 0:
                attributes["where"] = guarded(rng.random(shape) < 0.9, at_end)
            if "b" in operator.attrs and shape[-1] % 5 == 0:
                attributes["b"] = guarded(np.ones(shape, dtype), at_end)
            expected = ops.run(name, *inputs, **attributes)
            if "out" in operator.attrs:
                attributes["out"] = guarded(outputs_of(expected)[0], at_end)
            got = ops.run(name, *(guarded(x, at_end) for x in inputs), **attributes)
            assert_agrees(name, got, expected, inputs, attributes)


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("length", [1, 3, 4, 7, 8, 12, 13, 15, 16, 17, 63, 65])
def test_guard_pages_around_strings(length, at_end, target):
    pa = pytest.importorskip("pyarrow")
    for count in (1, 40):
        words = [b"x" * length] * count
        columns = [guarded(np.array(words), at_end), guarded(np.array(words, f"S{length + 1}"), at_end)]
        for kind in (pa.binary(), pa.large_binary(), pa.binary_view()):
            buffers = [
                b and pa.py_buffer(guarded(np.frombuffer(b, np.uint8), at_end)) for b in pa.array(words, kind).buffers()
            ]
            columns.append(pa.Array.from_buffers(kind, count, buffers))
        for a in columns:
            for b in [*columns, words[0]]:
                assert cykern.strings.equal(a, b).all()
                assert not cykern.strings.less(a, b).any()


def resident_bytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * mmap.PAGESIZE


@real_allocator
@pytest.mark.heavy
def test_no_leak_over_a_million_calls():
    pa = pytest.importorskip("pyarrow")
    x, words, column = np.zeros((20, 3), np.float32), np.array(["a", "b"], "T"), pa.chunked_array([["a"], ["b"]])
    often = [
        lambda: cykern.softmax(x),
        lambda: cykern.l2_normalize(x, 0, out=x),
        lambda: cykern.logaddexp(x, x[0]),
        lambda: cykern.quantized.softmax(np.int8([1]), 0.1, 0),
        lambda: cykern.strings.less(words, "a"),
        lambda: cykern.softmax(x, 5),
    ]
    seldom = [
        lambda: cykern.logsumexp(x, 0, x, where=True, return_sign=True),
        lambda: cykern.cross_entropy(x[:1], [7]),
        lambda: cykern.strings.equal(column, ["a", None]),
        lambda: cykern.strings.equal(column, ["a", 1]),
        lambda: ctc.loss_and_grad(x, [1]),
        lambda: ctc.loss(x, [0]),
        lambda: ctc.beam_search(x[:2], hotwords={(1,): 1}),
    ]

    def run(rounds):
        for call in itertools.islice(itertools.cycle(often * 10 + seldom), 67 * rounds):
            with contextlib.suppress(ValueError, TypeError):
                call()

    run(300)
    before, references = resident_bytes(), sys.getrefcount(x.dtype)
    run(15_000)
    assert resident_bytes() - before < 200_000  # 16 bytes lost by any one call would show
    assert abs(sys.getrefcount(x.dtype) - references) < 100


CAP_MEMORY = """
        import resource, sys, numpy as np, cykern
        from cykern import ctc
        cykern.softmax(np.zeros((500, 1000)))
        def cap(extra):
            used = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmData")) << 10
            resource.setrlimit(resource.RLIMIT_DATA, (used + extra, resource.RLIM_INFINITY))
"""


@real_allocator
@pytest.mark.heavy
def test_memory_maps_under_a_cap(tmp_path):
    code = """
        x, out = (np.memmap(f"{sys.argv[1]}/{name}", "f4", "w+", shape=(8000, 8000)) for name in "ab")
        cap(8 << 20)
        for axis in (0, 1, None):
            cykern.softmax(x, axis, out=out)
            assert np.isclose(out[-1, -1] * (8000 if axis is not None else x.size), 1)
        cykern.logaddexp(x, x[0], out=out)
        cykern.l2_normalize(out, out=out)
    """
    assert run_python(CAP_MEMORY + code, str(tmp_path)).returncode == 0


@real_allocator
@pytest.mark.heavy
def test_a_failed_allocation_is_a_memory_error():
    code = """
        big, half = np.broadcast_to(np.float32(0), (10**7, 4)), np.zeros((300, 50_000), "e")
        labels = np.ones(10**6, int)
        noise = np.random.default_rng(0).normal(0, 1, (5000, 30))
        stream = ctc.BeamSearch(beam_width=50_000, cutoff=0)
        calls = [lambda: cykern.softmax(big), lambda: ctc.loss(big, labels), lambda: stream.feed(noise),
                 lambda: cykern.logsumexp(half, 1, half)]
        cykern.set_num_threads(256)  # their scratch memory adds up
        cap(4 << 20)
        for call in calls:
            try:
                call()
                print("fitted")
            except MemoryError:
                print("refused")
    """
    assert run_python(CAP_MEMORY + code).stdout.split() == ["refused"] * 3 + [
        "refused" if cykern._kernels.threads.OPENMP else "fitted"
    ]


@real_allocator
@pytest.mark.heavy
@pytest.mark.skipif(cykern._system.memory_limit() < 12 << 30, reason="needs 7 GB")
def test_more_than_two_to_the_31_elements():
    count = 2**31 + 1000
    codes = np.zeros(count, np.int8)
    codes[-1] = 30
    assert cykern.logsumexp(codes) == pytest.approx(np.log(count - 1 + np.exp(30)), rel=1e-15)
    for shape in [(count,), (count // 8, 8)]:
        values = cykern.quantized.softmax(codes.reshape(shape), 1.0, 0).values.reshape(-1)
        assert values[[0, -2, -1]].tolist() == [-128 if len(shape) == 1 else -96, -128, 127]
    del values
    assert np.flatnonzero(cykern.strings.greater(codes.view("S1"), b"\1")).tolist() == [count - 1]
