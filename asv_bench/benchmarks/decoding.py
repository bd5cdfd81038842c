"""CTC decoding and alignment, on real speech."""

from pathlib import Path

import numpy as np

import cykern
from cykern import ctc

SPEECH = Path(__file__).parents[2] / "examples" / "data" / "speech.npz"


def recording(repeats: int) -> tuple[np.ndarray, np.ndarray]:
    """The logits and labels of all the sentences in a row: 63 seconds for each repeat."""
    speech = np.load(SPEECH)
    logits = [frames[:length] for frames, length in zip(speech["logits"], speech["input_lengths"], strict=True)]
    return np.concatenate(logits * repeats), np.tile(speech["targets"][speech["targets"] > 0], repeats)


class Decode:
    def setup(self) -> None:
        cykern.set_num_threads(1)
        self.logits = recording(1)[0]

    def time_greedy(self) -> None:
        ctc.greedy_decode(self.logits)

    def time_beam_10(self) -> None:
        ctc.beam_search(self.logits, beam_width=10)

    def time_beam_100(self) -> None:
        ctc.beam_search(self.logits, beam_width=100)


class Align:
    params = (1, 10)
    param_names = ("minutes",)

    def setup(self, minutes: int) -> None:
        self.inputs = recording(minutes)

    def time_align(self, minutes: int) -> None:
        ctc.align(*self.inputs)

    def peakmem_align(self, minutes: int) -> None:
        ctc.align(*self.inputs)
