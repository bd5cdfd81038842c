"""Greedy decoding, beam search and the vocabulary."""

import itertools

import numpy as np
import pytest
import support
from support import DATA, all_paths, collapse

from cykern import ctc

SPEECH = dict(np.load(DATA / "speech.npz"))
VOCABULARY = ctc.Vocabulary(SPEECH["vocab"])


def test_greedy_gives_the_processors_texts(target):
    found = ctc.greedy_decode(SPEECH["logits"], SPEECH["input_lengths"])
    assert [VOCABULARY.decode(one.tokens) for one in found] == SPEECH["greedy"].tolist()


def test_greedy_fields():
    logits = np.log([[0.1, 0.8, 0.1], [0.2, 0.6, 0.2], [0.1, 0.2, 0.7]])
    merged, kept = (ctc.greedy_decode(logits, blank=-1, merge_repeated=merge) for merge in (True, False))
    assert (merged.tokens.tolist(), merged.frames.tolist(), kept.frames.tolist()) == ([1], [0], [0, 1])
    assert merged.score == pytest.approx(np.log(0.8 * 0.6 * 0.7))
    assert ctc.greedy_decode(logits[:, None], [0], time_major=True)[0].score == 0


def test_known_values(target):
    (best,) = ctc.beam_search(np.log([[0.1, 0.8, 0.1], [0.8, 0.1, 0.1], [0.1, 0.8, 0.1]]))
    assert (best.tokens.tolist(), best.frames.tolist()) == ([1, 1], [0, 2])
    (best,) = ctc.beam_search(np.log(np.float32([[0.5, 0.4, 0.1]] * 2)))
    assert (best.tokens.tolist(), best.score) == ([1], pytest.approx(-0.579818, abs=1e-6))
    assert ctc.beam_search(np.full((2, 3), -np.inf))[0].score == -np.inf


@pytest.mark.parametrize("scale", [1, 900])
@pytest.mark.parametrize("hotwords", [None, {(1, 2): 2.5, (2,): -0.5, (1, 2, 1): 1.0, (2, 1, 1): 4.0}])
def test_a_wide_beam_is_exact(hotwords, scale, rng, target):
    logits = rng.normal(0, scale, (6, 3))
    exact = {}
    for path, score in all_paths(logits):
        exact[collapse(path, 0)] = np.logaddexp(exact.get(collapse(path, 0), -np.inf), score)

    def rank(tokens):
        matches = [tokens[i:j] for i, j in itertools.combinations(range(len(tokens) + 1), 2)]
        return exact[tokens] + sum((hotwords or {}).get(match, 0) for match in matches)

    found = ctc.beam_search(logits, beam_width=200, top_paths=200, cutoff=0, hotwords=hotwords)
    assert [tuple(one.tokens) for one in found] == sorted(exact, key=rank, reverse=True)
    assert [one.score for one in found] == pytest.approx([exact[tuple(one.tokens)] for one in found])


def textbook_search(logits, width, cutoff):
    beam = {(): (1.0, 0.0)}
    for frame in support.exact_softmax(logits).astype(float):
        grown = {}
        for (prefix, (blank, token)), c in itertools.product(
            beam.items(), np.flatnonzero(frame >= min(cutoff, frame.max()))
        ):
            repeat = prefix[-1:] == (c,)
            moves = (
                [(prefix, blank + token, 0)]
                if c == 0
                else [((*prefix, c), 0, blank + token * (not repeat)), (prefix, 0, token * repeat)]
            )
            for key, *parts in moves:
                grown[key] = grown.get(key, 0) + frame[c] * np.array(parts)
        beam = dict(sorted(((k, v) for k, v in grown.items() if v.sum()), key=lambda item: -item[1].sum())[:width])
    return beam


@pytest.mark.parametrize(("width", "cutoff"), [(1, 0), (3, 0), (7, 0.1), (20, 1e-3), (4, 1)])
def test_a_narrow_beam_matches_the_textbook(width, cutoff, rng):
    logits = rng.normal(0, 2, (120, 4))
    expected = textbook_search(logits, width, cutoff)
    found = ctc.beam_search(logits, beam_width=width, top_paths=width, cutoff=cutoff)
    assert [tuple(one.tokens) for one in found] == list(expected)
    assert [one.score for one in found] == pytest.approx([np.log(parts.sum()) for parts in expected.values()])
    assert all((np.diff(one.frames) > 0).all() and len(one.frames) == len(one.tokens) for one in found)


def test_equal_scores_do_not_stall_the_beam():
    assert len(ctc.beam_search(np.zeros((12, 9)), beam_width=50, top_paths=50)) == 50


def test_tokens_start_where_they_are_likely_not_where_they_first_enter_the_beam():
    logits = 9.0 * np.eye(3)[[0, 0, 0, 1, 1, 0, 0, 2]]
    assert ctc.beam_search(logits, beam_width=500, cutoff=0)[0].frames.tolist() == [3, 7]


def test_a_hotword_mends_a_transcript():
    logits = SPEECH["logits"][0, :217]
    (found,) = ctc.beam_search(logits, hotwords={tuple(VOCABULARY.encode("LIGHTS BEFORE")): 10})
    assert VOCABULARY.decode(found) == SPEECH["transcripts"][0] != VOCABULARY.decode(ctc.beam_search(logits)[0])


def test_a_stream_does_not_depend_on_its_cuts(rng, target):
    whole = ctc.beam_search(SPEECH["logits"][:3], SPEECH["input_lengths"][:3], top_paths=4)[1]
    stream = ctc.BeamSearch(top_paths=4)
    for chunk in np.split(SPEECH["logits"][1, :251], np.sort(rng.integers(0, 251, 30))):
        stream.feed(chunk)
        assert stream.result()
        for refused in (np.full((2, 32), np.nan), np.zeros((1, 31))):
            with pytest.raises(ValueError, match=r"NaN|shape"):
                stream.feed(refused)
    assert stream.result() == whole
    assert stream.frames == 251


@pytest.mark.heavy
def test_a_streams_memory_follows_its_text(rng):
    stream, silence = ctc.BeamSearch(beam_width=64, cutoff=0), rng.normal(0, 1, (1000, 8)) + 12 * np.eye(8)[0]
    assert support.peak_memory(lambda: [stream.feed(silence) for _ in range(50)]) < 500_000


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"beam_width": 0}, ValueError),
        ({"beam_width": 10**13}, MemoryError),
        ({"top_paths": 17}, ValueError),
        ({"cutoff": 2}, ValueError),
        ({"hotwords": {(0,): 1}}, ValueError),
        ({"hotwords": {(): 1}}, ValueError),
        ({"hotwords": {(1,): np.nan}}, ValueError),
        ({"hotwords": {"word": 1}}, TypeError),
    ],
)
def test_refusals(arguments, error):
    with pytest.raises(error, match=r"beam|top_paths|cutoff|hotword|bonus"):
        ctc.beam_search(np.zeros((2, 3)), **arguments)


@pytest.mark.parametrize("function", [ctc.greedy_decode, ctc.beam_search])
def test_nan_is_refused_unless_it_is_padding(function):
    logits = np.zeros((2, 3, 2))
    logits[1, 2, 1] = np.nan
    assert len(function(logits, [3, 2])) == 2
    with pytest.raises(ValueError, match="item 1 has one in frame 2"):
        function(logits)


def test_encode_gives_the_processors_targets():
    for text, labels, count in zip(SPEECH["transcripts"], SPEECH["targets"], SPEECH["target_lengths"], strict=True):
        for variant in (text, "\ufeff " + text.lower().replace(" ", "\xa0\t") + "\r\n"):
            assert VOCABULARY.encode(variant).tolist() == labels[:count].tolist()
    with pytest.raises(ValueError, match="'7' in the word 'R7D'"):
        VOCABULARY.encode("A R7D")


def test_accents_are_the_same_however_they_are_composed():
    vocabulary = ctc.Vocabulary({"e": 2, "[PAD]": 0, " ": 1, "\xe9": 3})
    assert vocabulary.encode("\xe9 e\u0301e").tolist() == [3, 1, 3, 2]


def test_sentencepiece():
    vocabulary = ctc.Vocabulary(["\u2581the", "\u2581", "\u2581th", "ere", "n", "<blk>"], blank=-1)
    tokens = vocabulary.encode("there then n")
    assert (tokens.tolist(), vocabulary.decode(tokens)) == ([2, 3, 0, 4, 1, 4], "there then n")
    words = vocabulary.words(ctc.Hypothesis(tokens, np.arange(6) * 2, 0.0), 0.5)
    assert [word[:3] for word in words] == [("there", 0, 1.5), ("then", 2, 3.5), ("n", 5, 5.5)]


def test_words_of_an_alignment():
    text = SPEECH["transcripts"][0]
    found = ctc.align(SPEECH["logits"][0, :217], VOCABULARY.encode(text))
    words = VOCABULARY.words(found, 0.02)
    assert [word.text for word in words] == text.split()
    assert (words[0].start, words[0].end) == pytest.approx((found.spans[0, 0] * 0.02, found.spans[5, 1] * 0.02))
    assert all(a.end <= b.start and 0 < a.confidence <= 1 for a, b in itertools.pairwise(words))


def test_an_exact_search_times_tokens_by_the_best_path(rng):
    for _ in range(20):
        logits = rng.normal(0, 1, (5, 3))
        for found in ctc.beam_search(logits, beam_width=100, top_paths=4, cutoff=0):
            assert found.frames.tolist() == ctc.align(logits, found.tokens).spans[:, 0].tolist()


def test_encoding_prefers_the_same_spelling_and_long_tokens_first():
    vocabulary = ctc.Vocabulary(["-", "\u037e", ";", "a", "b", "c", "d", "abc", "cd"])
    assert [vocabulary.encode(text).tolist() for text in (";", "\u037e", "abcd")] == [[2], [1], [7, 6]]
