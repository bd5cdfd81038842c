"""Perplexity from a language model's logits, without the array of log-probabilities."""

from pathlib import Path

import numpy as np

import cykern

model = np.load(Path(__file__).parent / "data" / "lm.npz")
for temperature in (0.5, 1, 2):
    losses = cykern.cross_entropy(model["logits"], model["next_token"], beta=1 / temperature)
    print(f"Perplexity at temperature {temperature}: {np.exp(losses.mean()):.2f}")
