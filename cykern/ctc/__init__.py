"""Connectionist temporal classification: loss, gradient, decoding and forced alignment.

`logits` is (frames, classes), or (batch, frames, classes), which gives one result per item. Every
function applies log-softmax itself, so logits and log-probabilities give the same answer, and -inf
is probability 0. Frames past an item's length are never read.
"""

from ._align import align
from ._decode import BeamSearch, beam_search, greedy_decode
from ._loss import loss, loss_and_grad
from ._results import Alignment, Hypothesis, Word
from ._vocabulary import Vocabulary

__all__ = [
    "Alignment",
    "BeamSearch",
    "Hypothesis",
    "Vocabulary",
    "Word",
    "align",
    "beam_search",
    "greedy_decode",
    "loss",
    "loss_and_grad",
]
