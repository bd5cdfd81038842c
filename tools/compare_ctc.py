"""Time beam search beside fast-ctc-decode, and alignment beside ctc-forced-aligner's kernel, on one thread.

pip install fast-ctc-decode && pip install --no-deps ctc-forced-aligner
"""

import importlib.util
import runpy
from functools import partial
from pathlib import Path

import fast_ctc_decode
import numpy as np

import cykern
from cykern import ctc
from cykern._bench.race import best_times

speech = np.load(Path(__file__).parent.parent / "examples" / "data" / "speech.npz")
vocabulary = ctc.Vocabulary(speech["vocab"])
logs = [cykern.log_softmax(x[:length]) for x, length in zip(speech["logits"], speech["input_lengths"], strict=True)]
labels = [vocabulary.encode(text) for text in speech["transcripts"]]


def word_errors(texts: list[str]) -> int:
    errors = 0
    for text, truth in zip(texts, speech["transcripts"], strict=True):
        row = list(range(len(truth.split()) + 1))
        for heard in text.replace("|", " ").split():
            above, row = row, [row[0] + 1]
            for i, said in enumerate(truth.split()):
                row.append(min(above[i] + (heard != said), above[i + 1] + 1, row[-1] + 1))
        errors += row[-1]
    return errors


def show(job: str, times: dict[str, float]) -> None:
    ours, peer = times["cykern"] * 1e3, times["peer"] * 1e3
    print(f"{job}: cykern {ours:.2f} ms, peer {peer:.2f} ms, {peer / ours:.1f}x")


def compare_beams(width: int) -> None:
    probabilities, letters = [np.exp(x) for x in logs], list(vocabulary.tokens)
    ours = partial(ctc.beam_search, speech["logits"], speech["input_lengths"], beam_width=width, cutoff=1e-3)

    def theirs() -> list[str]:
        return [fast_ctc_decode.beam_search(p, letters, width, 1e-3)[0] for p in probabilities]

    errors = word_errors([vocabulary.decode(found[0]) for found in ours()]), word_errors(theirs())
    show(f"beam {width} ({errors[0]} and {errors[1]} word errors)", best_times({"cykern": ours, "peer": theirs}, 10))


def compare_alignment() -> None:
    # The package's own import needs ONNX Runtime and librosa, but its kernel does not.
    folder = importlib.util.find_spec("ctc_forced_aligner").submodule_search_locations[0]
    kernel = runpy.run_path(f"{folder}/ctc_aligner.py")["align_sequences"]
    calls = {
        "cykern": partial(ctc.align, speech["logits"], labels, speech["input_lengths"]),
        "peer": lambda: [kernel(x[None], y[None], 0) for x, y in zip(logs, labels, strict=True)],
    }
    show("align 8 sentences", best_times(calls, 10))
    x, y = np.concatenate(logs * 10), np.concatenate(labels * 10)
    show(
        "align 10 minutes",
        best_times({"cykern": partial(ctc.align, x, y), "peer": partial(kernel, x[None], y[None], 0)}, 2),
    )


if __name__ == "__main__":
    cykern.set_num_threads(1)
    compare_beams(10)
    compare_beams(100)
    compare_alignment()
