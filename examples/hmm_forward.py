"""The forward pass of a hidden Markov model, in log space: a casino that sometimes uses a loaded die."""

import numpy as np

import cykern

transitions = np.log([[0.95, 0.05], [0.10, 0.90]])  # from fair or loaded, to fair or loaded
emissions = np.log([[1 / 6] * 6, [0.1] * 5 + [0.5]])
rolls = np.array([1, 4, 2, 5, 3, 1, 2, 4] * 100 + [6, 6, 3, 6, 6, 6])

forward = np.log([0.5, 0.5]) + emissions[:, rolls[0] - 1]
for roll in rolls[1:]:
    forward = cykern.logsumexp(forward[:, None] + transitions, axis=0) + emissions[:, roll - 1]

print(f"Log-likelihood of {len(rolls)} rolls: {cykern.logsumexp(forward):.1f}")
print(f"Probability that the last die was loaded: {cykern.softmax(forward)[1]:.2f}")
