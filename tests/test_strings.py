"""Every pair of forms, against Python's own comparison of str and bytes."""

import contextlib
import ctypes
import itertools
import operator

import numpy as np
import pytest
import support
from numpy.dtypes import StringDType
from numpy.testing import assert_array_equal

from cykern import strings

pd, pl, pa = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))

COMPARISONS = {
    strings.equal: operator.eq,
    strings.not_equal: operator.ne,
    strings.less: operator.lt,
    strings.less_equal: operator.le,
    strings.greater: operator.gt,
    strings.greater_equal: operator.ge,
}


def padded(dtype):
    def make(values):
        blank = "" if "U" in dtype else b""
        array = np.array([blank if v is None else v for v in values], dtype)
        return np.ma.array(array, mask=[v is None for v in values])

    return make


def sliced(kind):
    return lambda values: pa.array([None, None, None, *values, None], kind)[3:-1]


def chunked(kind):
    return lambda values: pa.chunked_array([values[:5], [], values[5:6], values[6:]], kind)


def dictionary(values, index=pa.int16()):  # noqa: B008
    encoded = pa.array([None, *values]).dictionary_encode(null_encoding="encode")
    return pa.DictionaryArray.from_arrays(encoded.indices.cast(index), encoded.dictionary)[1:]


ANY_KIND = {
    "list": list,
    "object": lambda values: np.array(values, object),
    "dictionary": dictionary,
    "polars": pl.Series,
    "pandas object": lambda values: pd.Series(values, dtype=object),
}
TEXT = ANY_KIND | {
    "U": padded("U"),
    "wide U": padded("U150"),
    "big-endian U": padded(">U"),
    "StringDType": lambda values: np.array(values, StringDType(na_object=None)),
    "string": sliced(pa.string()),
    "large_string": chunked(pa.large_string()),
    "string_view": sliced(pa.string_view()),
    "polars categorical": lambda values: pl.Series(values, dtype=pl.Categorical),
    "pandas str": lambda values: pd.Series(values, dtype="str"),
    "pandas python": lambda values: pd.Series(values, dtype="string[python]"),
}
BINARY = ANY_KIND | {
    "S": padded("S"),
    "wide S": padded("S150"),
    "binary": chunked(pa.binary()),
    "large_binary": sliced(pa.large_binary()),
    "binary_view": chunked(pa.binary_view()),
}


def near_pairs(rng, alphabet, count):
    """Pairs that differ late if at all, of lengths around the vector widths. None ends in NUL."""
    empty = alphabet[0][:0]

    def word(length):
        letters = alphabet[: rng.integers(2, len(alphabet) + 1)]
        return empty.join(letters[i] for i in rng.integers(len(letters), size=length))

    pairs = []
    for _ in range(count):
        stem = word(rng.choice([0, 1, 2, 3, 6, 11, 14, 15, 30, 47, 62, 63, 70, 127]))
        a, b = ((stem + word(rng.integers(3))).rstrip(alphabet[1]) for _ in range(2))
        pairs.append([None if rng.random() < 0.06 else v for v in (a, a if rng.random() < 0.3 else b)])
    return [list(side) for side in zip(*pairs, strict=True)]


def expected(function, a, b):
    return [
        function is strings.not_equal if None in (x, y) else COMPARISONS[function](x, y)
        for x, y in zip(a, b, strict=True)
    ]


LETTERS = {"text": list("a\0 z\x7f\xff\u0100\uffff\U00010000"), "binary": [b"a", b"\0", b" ", b"\x80", b"\xff"]}
FORMS = {"text": TEXT, "binary": BINARY}
EACH_FORM = [(kind, form) for kind, forms in FORMS.items() for form in forms]


@pytest.mark.parametrize(("kind", "form"), EACH_FORM)
def test_every_pair_of_forms(kind, form, rng, target):
    a, b = near_pairs(rng, LETTERS[kind], 90)
    left = FORMS[kind][form](a)
    rights = {name: make(b) for name, make in FORMS[kind].items()}
    for function in COMPARISONS:
        answer = expected(function, a, b)
        for name, right in rights.items():
            assert function(left, right).tolist() == answer, name


@pytest.mark.parametrize(("kind", "form"), EACH_FORM)
def test_against_a_scalar(kind, form, rng, target):
    words, _ = near_pairs(rng, LETTERS[kind], 30)
    a = words * 19
    column = FORMS[kind][form](a)
    present = [word for word in words if word is not None]
    for scalar in [*present[:5], present[0] + LETTERS[kind][1], max(present, key=len) * 2, None]:
        for function in (strings.equal, strings.less):
            assert function(column, scalar).tolist() == expected(function, a, [scalar] * len(a))
        assert strings.less_equal(scalar, column).tolist() == expected(strings.less_equal, [scalar] * len(a), a)


def test_a_difference_at_each_byte_of_each_length(target):
    a = [b"m" * length for length in range(1, 135) for _ in range(length)]
    b = [b"m" * at + b"n" + b"a" * (length - at - 1) for length in range(1, 135) for at in range(length)]
    c = [b"m" * at + b"l" + b"m" * (length - at - 1) for length in range(1, 135) for at in range(length)]
    assert strings.less(a, b).all()
    assert not strings.equal(a, c).any()


def test_known_values(target):
    assert not strings.equal(np.array(["k\0p"], "T"), np.array(["k\0q"], "T"))
    assert not strings.equal(np.array(["fig "]), "fig")
    assert strings.less(np.array(["\u00ff"] * 2), np.array(["\u0100"] * 2)).all()
    assert strings.greater(["a\0", b"a\0"], ["a", b"a"]).all()
    assert strings.less(np.array(["\ud7ff", "\ue000"], "T"), "\ud800").tolist() == [True, False]


@pytest.mark.parametrize(
    "missing", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, np.ma.masked, pa.scalar(None)], ids=repr
)
def test_missing_values(missing):
    assert strings.not_equal(["oak", "elm"], missing).all()
    if not isinstance(missing, pa.Scalar):
        assert strings.not_equal(["oak", missing], "oak").tolist() == [False, True]
        assert strings.greater_equal(["oak", missing], ["oak", missing]).tolist() == [True, False]


def test_other_ways_to_be_missing():
    assert strings.equal(np.array(["a", np.nan], StringDType(na_object=np.nan)), "a").tolist() == [True, False]
    assert strings.equal(np.array(["?", "a"], StringDType(na_object="?")), "?").tolist() == [True, False]
    assert strings.equal(np.empty(2, "T"), "").all()
    assert strings.not_equal(pa.nulls(2), "a").all()
    assert strings.equal(np.ma.array(["a", 5], mask=[0, 1], dtype=object), "a").tolist() == [True, False]


def test_a_null_view_is_never_followed(target):
    views = np.array([[1, ord("a"), 0, 0], [99, ord("a"), 12345, 2**30]], np.int32)
    column = pa.Array.from_buffers(pa.string_view(), 2, [pa.py_buffer(b"\1"), pa.py_buffer(views)])
    assert strings.less_equal(column, column).tolist() == [True, False]
    assert not strings.equal(column, "a" + "\0" * 98).any()


@pytest.mark.parametrize("dtype", ["U", "T", "O"])
def test_broadcasting_and_strides(dtype, rng, target):
    words = np.array(["", "a", "ab", "b", "a" * 40])
    for shapes in [((2, 1, 3, 1, 2, 1), (4, 1, 5, 1, 2)), ((700, 2), (2,)), ((600, 1), (1, 20)), ((0, 1), (3,))]:
        a, b = (words[rng.integers(5, size=shape)] for shape in shapes)
        assert_array_equal(strings.less(a.astype(dtype)[::-1], b.astype(dtype)), a[::-1] < b, strict=True)
    column = pa.chunked_array([words[:2], words[2:]])
    a = words[rng.integers(5, size=(9, 1))]
    assert_array_equal(strings.less(a.astype(dtype), column), a < words)
    assert_array_equal(strings.less(pa.array(["ab"]), a.astype(dtype)), a > "ab")
    assert_array_equal(strings.less(support.misaligned(a), words), a < words)


def test_out():
    out = np.zeros(4, bool)
    assert strings.equal(np.array(["a", "b"]), "a", out=out[::-2]).base is out
    assert out.tolist() == [False, False, False, True]
    letters = np.frombuffer(bytearray(b"\1" * 2000), "S1")
    assert strings.less(letters, b"\1", out=letters.view(bool)[::-1]).sum() == 0


@pytest.mark.parametrize(
    ("a", "b", "error", "message"),
    [
        (["a"] * 3, ["a"] * 2, ValueError, r"\(3,\) and \(2,\)"),
        (np.array(["a"] * 2), b"a", TypeError, "text does not compare with bytes.*<U1.*bytes"),
        (pa.array([b"a"] * 2), np.array(["a"], "T"), TypeError, "Arrow binary.*StringDType"),
        (["a", b"a"], "a", TypeError, "text does not compare with bytes.*bytes, str"),
        (["a", 1], "a", TypeError, "must be str, bytes or missing.*int, str"),
        (np.zeros(2), "a", TypeError, "float64.*str"),
        (pa.array([1, 2]), "a", TypeError, "Arrow format 'l'"),
        (["a", "b"], 3, TypeError, "int64"),
    ],
)
def test_refusals_leave_out_untouched(a, b, error, message):
    out = np.zeros(2, bool)
    with pytest.raises(error, match=message):
        strings.equal(a, b, out=out)
    assert not out.any()


class CountedExport:
    """Wraps the release callback of a pyarrow export."""

    Release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)

    def __init__(self, array):
        self.array, self.releases = array, 0

    def __arrow_c_array__(self, requested_schema=None):
        schema, array = self.array.__arrow_c_array__()
        address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        slot = ctypes.c_void_p.from_address(address_of(array, b"arrow_array") + 40 + 3 * ctypes.sizeof(ctypes.c_void_p))
        original = self.Release(slot.value)

        def release(address):
            self.releases += 1
            original(address)

        self.callback = self.Release(release)
        slot.value = ctypes.cast(self.callback, ctypes.c_void_p).value
        return schema, array


@pytest.mark.parametrize(
    ("values", "other"), [(["a", "b"], b"a"), (["a", "b"], ["a"] * 3), (["a", "b"], ["a", 1]), ([1], "a")]
)
def test_an_export_is_released_once(values, other):
    export = CountedExport(pa.array(values))
    with pytest.raises((TypeError, ValueError)):
        strings.equal(export, other)
    assert export.releases == 1
    export = CountedExport(pa.array(["a"]))
    assert strings.equal(export, "a").all()
    assert export.releases == 1


def test_streams_are_released():
    before = pa.total_allocated_bytes()
    strings.equal(pa.chunked_array([["a"] * 99] * 9), "a")
    with contextlib.suppress(TypeError):
        strings.equal(pa.chunked_array([["a"] * 99] * 9), b"a")
    assert pa.total_allocated_bytes() == before


def test_pandas_without_pyarrow():
    support.run_python("""
        import sys
        sys.modules["pyarrow"] = None
        import pandas as pd
        from cykern import strings
        for dtype in ("str", "string", "category", object):
            column = pd.Series(["oak", None], dtype=dtype)
            for form in (column, column.array, pd.Index(column)):
                assert strings.not_equal(form, "oak").tolist() == [False, True]
    """)


@pytest.mark.heavy
def test_no_temporary_the_size_of_the_text():
    words = ["\xe9" * 200 + str(i) for i in range(20_000)]
    columns = [TEXT[form](words) for form in ("U", "StringDType", "object", "string", "polars", "pandas str")]
    for a, b in itertools.product(columns, [*columns, "x"]):
        assert support.peak_memory(lambda a=a, b=b: strings.less(a, b)) < 200_000
