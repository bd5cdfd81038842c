"""Softmax on a language model's logits, its speed beside NumPy, and a transcript of real speech."""

import timeit
from pathlib import Path

import numpy as np

import cykern
from cykern import ctc

DATA = Path(__file__).parent / "data"


def numpy_softmax(x: np.ndarray) -> np.ndarray:
    terms = np.exp(x - x.max(-1, keepdims=True))
    return terms / terms.sum(-1, keepdims=True)


print(f"cykern {cykern.__version__}, SIMD target {cykern.simd_target()}, {cykern.get_num_threads()} thread(s)\n")

logits = np.load(DATA / "lm.npz")["logits"]
print(f"Softmax of distilgpt2's logits, {logits.dtype} {logits.shape}:")
for prompt, probabilities in enumerate(cykern.softmax(logits), 1):
    likeliest = np.argsort(probabilities)[:-4:-1]
    print(f"  prompt {prompt}:", ", ".join(f"token {token} {probabilities[token]:.1%}" for token in likeliest))

ours, numpys = (
    min(timeit.repeat(lambda f=f: f(logits), number=5, repeat=40)) / 5 for f in (cykern.softmax, numpy_softmax)
)
print(f"  cykern {ours * 1e6:.0f} us, NumPy {numpys * 1e6:.0f} us: {numpys / ours:.1f}x\n")

speech = np.load(DATA / "speech.npz")
frames = speech["logits"][0, : speech["input_lengths"][0]]
print(f"Beam search on wav2vec2's logits, {frames.shape}:")
print("  said: ", speech["transcripts"][0])
print("  heard:", ctc.Vocabulary(speech["vocab"]).decode(ctc.beam_search(frames)[0]))
