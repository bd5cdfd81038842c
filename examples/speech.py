"""Transcribe real speech, align its true text, and draw the alignment."""

from pathlib import Path

import numpy as np

from cykern import ctc

FRAME_SECONDS = 0.02
WIDTH = 72

speech = np.load(Path(__file__).parent / "data" / "speech.npz")
vocabulary = ctc.Vocabulary(speech["vocab"])
logits, said = speech["logits"][0, : speech["input_lengths"][0]], speech["transcripts"][0]

print("Said:    ", said)
print("Greedy:  ", vocabulary.decode(ctc.greedy_decode(logits)))
for found in ctc.beam_search(logits, top_paths=2):
    print(f"Beam {np.exp(found.score):3.0%}:", vocabulary.decode(found))

alignment = ctc.align(logits, vocabulary.encode(said))
duration = len(logits) * FRAME_SECONDS
print(f"\n{'word':8} start   end  sure  0 s{f'{duration:.1f} s':>{WIDTH - 3}}")
for word in vocabulary.words(alignment, FRAME_SECONDS):
    start, end = (round(seconds / duration * WIDTH) for seconds in (word.start, word.end))
    bar = ("." * start + "#" * max(end - start, 1)).ljust(WIDTH, ".")
    print(f"{word.text:8} {word.start:5.2f} {word.end:5.2f} {word.confidence:5.0%}  {bar}")
