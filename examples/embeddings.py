"""Normalise sentence embeddings, so that a dot product is their cosine similarity."""

from pathlib import Path

import numpy as np

import cykern

embeddings = np.load(Path(__file__).parent / "data" / "embeddings.npz")["embeddings"]
unit = cykern.l2_normalize(embeddings)
for name, vectors in [("before", embeddings), ("after", unit)]:
    norms = np.linalg.norm(vectors, axis=1)
    print(f"Norms {name}: {norms.min():.3f} to {norms.max():.3f}")

similarity = unit[1:] @ unit[0]
print(f"Nearest to sentence 0: sentence {similarity.argmax() + 1}, with cosine {similarity.max():.3f}")
