"""The loss, gradient and alignment, against all paths, finite differences and a log-space reference."""

import signal
import sys
import time

import numpy as np
import pytest
import support
from numpy.testing import assert_allclose, assert_array_equal
from support import DATA, all_paths, collapse

from cykern import ctc, ops

P = np.log(np.float32([[0.5, 0.3, 0.2], [0.4, 0.4, 0.2]]))
SPEECH = dict(np.load(DATA / "speech.npz"))


def log(probabilities):
    with np.errstate(divide="ignore"):
        return np.log(np.float32(probabilities))


def check_against_reference(logits, *inputs, **options):
    exact, exact_grad = ops.run("ctc.loss_and_grad", logits.astype(float), *inputs, place="reference", **options)
    value, grad = ctc.loss_and_grad(logits, *inputs, **options)
    assert_allclose(value, exact, rtol=1e-6, atol=1e-7 * logits.shape[-2])
    assert_allclose(grad, exact_grad, rtol=0, atol=1e-5)
    assert_array_equal(ctc.loss(logits, *inputs, **options), value)


def test_known_values(target):
    value, grad = ctc.loss_and_grad(P, [1, 1])
    assert value == np.inf
    assert not grad.any()
    assert ctc.loss(P, [1, 1], zero_infinity=True) == 0
    assert ctc.loss(P, []) == pytest.approx(1.60943791)
    value, grad = ctc.loss_and_grad(log([[0.5, 0.5, 0], [0.25, 0.75, 0]]), [1])
    assert value == pytest.approx(0.13353139)
    assert np.isfinite(grad).all()
    assert_array_equal(ctc.loss(np.empty((2, 0, 3)), [[], [1]]), [0, np.inf])
    assert ctc.loss(np.empty((0, 4, 3)), []).shape == (0,)


def test_long_input_does_not_drift(target):
    value, grad = ctc.loss_and_grad(np.zeros((10_000, 4), np.float32), [1, 2, 3])
    assert value == pytest.approx(13814.2605)
    assert_allclose(grad.sum(1), 0, atol=1e-6)


@pytest.mark.parametrize("blank", [0, 1, -1])
def test_against_all_paths(blank, rng, target):
    logits = rng.normal(0, 2, (5, 3))
    logits[2, 1] = -np.inf
    by_target = {}
    for path, score in all_paths(logits):
        by_target.setdefault(collapse(path, blank % 3), []).append((score, path))
    for labels, paths in by_target.items():
        assert_allclose(
            -ctc.loss(logits, labels, blank=blank), np.logaddexp.reduce([score for score, _ in paths]), rtol=1e-13
        )
        score, path = max(paths)
        if score > -np.inf:
            found = ctc.align(logits, labels, blank=blank)
            assert (tuple(found.path), found.score) == (path, pytest.approx(score))
        else:
            with pytest.raises(ValueError, match="probability 0"):
                ctc.align(logits, labels, blank=blank)


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
def test_finite_differences(reduction, rng):
    logits, inputs = rng.normal(0, 1, (2, 7, 4)), ([[1, 1, 3], [2]], [7, 4])
    grad = ctc.loss_and_grad(logits, *inputs, reduction=reduction)[1]
    for index in np.ndindex(logits.shape):
        nudge = np.zeros_like(logits)
        nudge[index] = 1e-5
        up, down = (ctc.loss(logits + sign * nudge, *inputs, reduction=reduction).sum() for sign in (1, -1))
        assert grad[index] == pytest.approx((up - down) / 2e-5, abs=1e-8)


@pytest.mark.parametrize("classes", [2, 8, 47, 130])
@pytest.mark.parametrize("dtype", support.FLOATS, ids=str)
def test_batches(classes, dtype, rng, target):
    logits = rng.normal(50, 3, (5, 40, classes)).astype(dtype)
    check_against_reference(logits, rng.integers(1, classes, (5, 18)), [40, 39, 17, 1, 0], [18, 9, 8, 1, 0])


@pytest.mark.parametrize("scale", [1, 100, pytest.param(1e6, marks=pytest.mark.heavy)])
@pytest.mark.parametrize("transcript", ["right", "wrong", "partial", "reversed"])
def test_confident_models_and_wrong_transcripts(transcript, scale, target):
    labels = {
        "right": SPEECH["targets"][1, :78],
        "wrong": SPEECH["targets"][5, :78],
        "partial": SPEECH["targets"][1, 30:50],
        "reversed": SPEECH["targets"][1, 77::-1],
    }[transcript]
    logits = SPEECH["logits"][1, :251] * np.float32(scale)
    exact, exact_grad = ops.run("ctc.loss_and_grad", logits, labels, place="reference")
    value, grad = ctc.loss_and_grad(logits, labels)
    assert value == pytest.approx(exact, rel=1e-6)
    assert_allclose(grad, exact_grad, atol=1e-5)


def test_a_nearly_certain_target_keeps_its_small_loss(target):
    logits = np.zeros((2000, 60), np.float32)
    logits[:, 0] = logits[:, 1] = 30
    check_against_reference(logits[:300], [1] * 75)
    assert 0 <= ctc.loss(np.eye(60, dtype=np.float32)[[1, 0, 2]] * 80, [1, 2]) < 1e-12


def test_masks_of_finite_size(target):
    logits = np.zeros((4, 3), np.float32)
    logits[:, 2] = -1e30
    value, grad = ctc.loss_and_grad(logits, [2])
    assert value == pytest.approx(1e30)
    assert_allclose(grad.sum(1), 0, atol=1e-6)
    check_against_reference(logits, [1])


@pytest.mark.heavy
@pytest.mark.parametrize("kind", ["speech", "noise"])
def test_checkpoints_within_checkpoints(kind, rng, target):
    logits = np.concatenate([x[:n] for x, n in zip(SPEECH["logits"], SPEECH["input_lengths"], strict=True)])[:3000]
    labels = SPEECH["targets"][SPEECH["targets"] > 0]
    if kind == "noise":
        logits = rng.normal(0, 1, logits.shape).astype(np.float32)
    assert_allclose(ctc.loss_and_grad(logits, labels)[1], reference_gradient(kind, logits, labels), atol=1e-5)
    found = ctc.align(logits, labels)
    assert collapse(found.path, 0) == tuple(labels)
    assert found.score == pytest.approx(best_score(logits, labels))


def reference_gradient(key, logits, labels, cache={}):  # noqa: B006
    if key not in cache:
        cache[key] = ops.run("ctc.loss_and_grad", logits, labels, place="reference")[1]
    return cache[key]


def best_score(logits, labels):
    states = np.zeros(2 * len(labels) + 1, int)
    states[1::2] = labels
    barrier = np.where(states == np.r_[0, 0, states[:-2]], -np.inf, 0)
    best = np.r_[0, np.full(len(states) - 1, -np.inf)]
    for frame in support.exact_log_softmax(logits):
        row = np.r_[-np.inf, -np.inf, best]
        best = np.maximum(np.maximum(row[2:], row[1:-1]), row[:-2] + barrier) + frame[states]
    return best[-2:].max()


def test_forms_of_targets_and_logits(rng):
    logits = rng.normal(0, 1, (3, 9, 5)).astype(np.float32)
    value, grad = ctc.loss_and_grad(logits, [[1, 2], [], [4, 4, 3]])
    assert_array_equal(ctc.loss(logits, np.int8([[1, 2, -1], [0, 0, 0], [4, 4, 3]]), None, [2, 0, 3]), value)
    assert_array_equal(ctc.loss(logits, [1, 2, 4, 4, 3], (9, 9, 9), np.uint8([2, 0, 3])), value)
    assert_array_equal(ctc.loss(logits[2], [4, 4, 3, 0], 9, 3), value[2])
    assert ctc.loss(logits, [[1, 2], [], [4, 4, 3]], reduction="mean") == pytest.approx(np.mean(value / [2, 1, 3]))
    for layout in support.LAYOUTS.values():
        other = ctc.loss_and_grad(layout(logits.swapaxes(0, 1)), [[1, 2], [], [4, 4, 3]], time_major=True)
        assert_array_equal(other[0], value)
        assert_array_equal(other[1].swapaxes(0, 1), grad)


@pytest.mark.parametrize("poison", [np.nan, np.inf])
@pytest.mark.parametrize(("classes", "where"), [(4, 1), (4, 3), (70, 1), (70, 69)])
def test_nan_spoils_only_its_item(poison, classes, where, target):
    logits = np.zeros((3, 6, classes), np.float32)
    logits[:2, 4, where] = logits[2, 0, where] = poison
    value, grad = ctc.loss_and_grad(logits, [[1], [1], [1, 1, 1]], [4, 5, 2])
    assert np.isnan(value).tolist() == [False, True, True]
    assert np.isfinite(grad[0]).all()
    assert not grad[0, 4:].any()
    assert not grad[1, 5:].any()
    with pytest.raises(ValueError, match="item 1 has one in frame 4"):
        ctc.align(logits[:2], [[1], [1]], [4, 5])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"targets": [[1], [0]]}, ValueError, "item 1 has 0 at position 0"),
        ({"targets": [[1, 3], [1]]}, ValueError, "item 0 has 3 at position 1"),
        ({"targets": [[1], [2]], "blank": -1}, ValueError, r"blank \(2\), but item 1"),
        ({"targets": [[1.5], [1]]}, TypeError, "item 0 must be integers"),
        ({"targets": [[1]]}, ValueError, "each of the 2 items"),
        ({"targets": [1, 1]}, ValueError, "concatenated with target_lengths"),
        ({"targets": [1, 1, 1], "target_lengths": [1, 1]}, ValueError, "add up to the 3"),
        ({"target_lengths": [1, 2]}, ValueError, "target_lengths must be from 0 to 1 for item 1"),
        ({"input_lengths": [2, 3]}, ValueError, "input_lengths must be from 0 to 2 for item 1"),
        ({"input_lengths": [-1, 2]}, ValueError, "for item 0, not -1"),
        ({"input_lengths": [2]}, ValueError, "one entry for each"),
        ({"blank": 3}, ValueError, "blank must be one of the 3 classes"),
        ({"logits": P[0]}, ValueError, "logits must have the shape"),
        ({"progress": 1}, TypeError, "progress"),
    ],
)
@pytest.mark.parametrize("function", [ctc.loss, ctc.loss_and_grad, ctc.align])
def test_refusals(function, arguments, error, message):
    with pytest.raises(error, match=message):
        function(**{"logits": [P, P], "targets": [[1], [1]]} | arguments)


def test_alignment_fields():
    first, second = ctc.align([log([[0.1, 0.9], [0.2, 0.8], [0.7, 0.3], [0.6, 0.4]])] * 2, [[1, 1], []], [4, 2])
    assert first.spans.tolist() == [[0, 2], [3, 4]]
    assert_allclose(first.confidences, [0.85, 0.4], rtol=1e-6)
    assert (second.path.tolist(), second.spans.shape) == ([0, 0], (0, 2))
    with pytest.raises(ValueError, match="item 0 cannot be aligned: its target needs 3 frames"):
        ctc.align(P, [1, 1])


@pytest.mark.parametrize("function", [ctc.loss_and_grad, ctc.align])
def test_what_cannot_fit_is_refused_at_once(function):
    with pytest.raises(MemoryError, match="GiB"):
        function(np.broadcast_to(np.float32(0), (min(10**13, sys.maxsize // 16), 4)), [1])


LONG = np.broadcast_to(np.float32(0), (400_000, 4)), np.tile([1, 2], 50_000)


@pytest.mark.parametrize(
    "call", [lambda: ctc.loss(*LONG), lambda: ctc.align(*LONG), lambda: ctc.beam_search(LONG[0], beam_width=3000)]
)
def test_ctrl_c(call):
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    start = time.process_time()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert time.process_time() - start < 5  # each would take minutes


def test_progress():
    seen = []

    def stop_soon(fraction):
        seen.append(fraction)
        if len(seen) == 2:
            raise LookupError

    with pytest.raises(LookupError):
        ctc.loss(*LONG, progress=stop_soon)
    ctc.loss(P, [1], progress=seen.append)
    assert 0 < seen[0] < seen[1] < seen[2] == 1


@pytest.mark.heavy
def test_memory_follows_the_target_not_the_lattice():
    logits, labels = LONG[0][:30_000], LONG[1][:9000]
    assert support.peak_memory(lambda: ctc.loss(logits, labels)) < 2e6
    assert support.peak_memory(lambda: ctc.align(logits, labels)) < 20e6
    assert support.peak_memory(lambda: ctc.loss_and_grad(logits, labels)) < 30e6


def test_padding_may_be_masked(rng):
    logits, targets, lengths = rng.normal(0, 1, (2, 4, 3)), np.array([[1, 0], [1, 2]]), [3, 4]
    masked = np.ma.array(logits)
    masked[0, 3] = np.ma.masked
    expected = ctc.loss(logits, targets, lengths, [1, 2])
    assert ctc.loss(masked, np.ma.masked_equal(targets, 0), lengths, [1, 2]).tolist() == expected.tolist()
    with pytest.raises(ValueError, match="logits has masked"):
        ctc.loss(masked, targets, None, [1, 2])
    with pytest.raises(ValueError, match="targets has masked"):
        ctc.loss(logits, np.ma.masked_equal(targets, 2), lengths, [1, 2])
