"""Greedy and beam-search decoding."""

import threading
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _arguments as check
from .._config import get_num_threads
from .._kernels.frames import check_memory
from .._kernels.search import Search, feed
from ._hotwords import compile_hotwords
from ._inputs import Frames, Progress, check_progress
from ._results import Hypothesis

Hotwords: TypeAlias = Mapping[tuple[int, ...], float] | None


def greedy_decode(
    logits: ArrayLike,
    input_lengths: ArrayLike | None = None,
    *,
    blank: int = 0,
    time_major: bool = False,
    merge_repeated: bool = True,
    progress: Progress = None,
) -> Hypothesis | Any:
    """Take each frame's likeliest class, merge repeats and drop blanks.

    Parameters
    ----------
    logits, input_lengths, blank, time_major, progress
        As for `loss`. NaN and +inf are refused.
    merge_repeated : bool
        If False, each frame that is not blank gives a token.

    Returns
    -------
    Hypothesis, or for a batch a list of them
        Its score is that of the one path.

    Examples
    --------
    >>> found = cykern.ctc.greedy_decode(np.eye(3)[[1, 1, 0, 1, 2]])
    >>> found.tokens.tolist(), found.frames.tolist()
    ([1, 1, 2], [0, 3, 4])
    """
    frames = Frames(logits, input_lengths, blank, time_major)
    report = check_progress(progress)
    check_memory(32.0 * frames.lengths.max(initial=0), "the path")
    frames.refuse_nan()
    found, done, total = [], 0, int(frames.lengths.sum())
    for item, length in enumerate(frames.lengths):
        path = np.empty(length, np.int64)
        for stretch, part in frames.stretches(item):
            path[stretch] = part.argmax(1)
            if (done := done + len(part)) < total:
                report(done / total)
        starts = path != frames.blank
        if merge_repeated:
            starts[1:] &= path[1:] != path[:-1]
        score = float(frames.path_log_probabilities(item, path).sum())
        found.append(Hypothesis(path[starts], np.flatnonzero(starts).astype(np.int64, copy=False), score))
    report(1.0)
    return found if frames.batched else found[0]


def beam_search(
    logits: ArrayLike,
    input_lengths: ArrayLike | None = None,
    *,
    beam_width: int = 16,
    top_paths: int = 1,
    blank: int = 0,
    time_major: bool = False,
    cutoff: float = 1e-3,
    hotwords: Hotwords = None,
    progress: Progress = None,
) -> list[Hypothesis] | Any:
    """Find the likeliest token sequences, summing over the paths of each.

    Parameters
    ----------
    logits, input_lengths, blank, time_major, progress
        As for `loss`. NaN and +inf are refused.
    beam_width : int
        How many prefixes to keep after each frame.
    top_paths : int
        How many to return, at most. No more than `beam_width`.
    cutoff : float
        In each frame, classes under this probability are skipped, except the best one. With 0 and a
        wide enough beam, the search is exact.
    hotwords : mapping of tuple of int to float, optional
        Each occurrence of a tuple of tokens adds its bonus to a prefix's log-probability, for ranking only.
        A part of the bonus is lent while the tuple is under way, to keep it in the beam. `cutoff` applies
        to its tokens too, so lower that to favour a word that the model hardly hears.

    Returns
    -------
    list of Hypothesis, best first, or for a batch a list of such lists

    Examples
    --------
    >>> best = cykern.ctc.beam_search(np.log([[0.5, 0.4, 0.1]] * 2), top_paths=2)
    >>> [(found.tokens.tolist(), round(float(np.exp(found.score)), 2)) for found in best]
    [([1], 0.56), ([], 0.25)]
    """
    frames = Frames(logits, input_lengths, blank, time_major)
    settings, report = _Settings(beam_width, top_paths, cutoff, hotwords), check_progress(progress)
    settings.check_frames(frames)
    found: list[list[Hypothesis]] = []
    finished, total = 0, int(frames.lengths.sum())

    def report_frames(done: int) -> None:
        if finished + done < total:
            report((finished + done) / total)

    group = 8 * get_num_threads()  # only so many beams are in memory at once
    for start in range(0, frames.count, group):
        lengths = frames.lengths[start : start + group]
        searches = [settings.new_search() for _ in lengths]
        feed(searches, frames.logits[start : start + group], frames.wide, lengths, frames.blank, report_frames)
        found += map(settings.hypotheses, searches)
        finished += int(lengths.sum())
    report(1.0)
    return found if frames.batched else found[0]


class BeamSearch:
    """Beam search on a stream. The result is the same however the frames are cut.

    The arguments are those of `beam_search`. Memory follows the decoded text, not the frames.

    Examples
    --------
    >>> stream = cykern.ctc.BeamSearch(beam_width=8)
    >>> for chunk in np.split(9 * np.eye(3)[[1, 1, 0, 2]], 2):
    ...     stream.feed(chunk)
    >>> stream.result()[0].tokens.tolist()
    [1, 2]
    """

    def __init__(
        self,
        *,
        beam_width: int = 16,
        top_paths: int = 1,
        blank: int = 0,
        cutoff: float = 1e-3,
        hotwords: Hotwords = None,
    ) -> None:
        self._settings = _Settings(beam_width, top_paths, cutoff, hotwords)
        self._search = self._settings.new_search()
        self._blank = check.integer(blank, "blank")
        self._classes: int | None = None
        self._lock = threading.RLock()

    @property
    def frames(self) -> int:
        """How many frames have been taken in."""
        return self._search.frames

    def feed(self, chunk: ArrayLike, *, progress: Progress = None) -> None:
        """Take in the next logits, of shape (frames, classes). A refused chunk changes nothing."""
        logits, report = check.unmasked(chunk, "chunk"), check_progress(progress)
        if logits.ndim != 2 or self._classes not in (None, logits.shape[1]):
            raise ValueError(f"chunk must have the shape (frames, {self._classes or 'classes'}), not {logits.shape}")
        frames = Frames(logits, None, self._blank, False)
        self._settings.check_frames(frames)
        total = frames.given_shape[0]
        with self._lock:
            self._classes = frames.classes
            feed(
                [self._search],
                frames.logits,
                frames.wide,
                frames.lengths,
                frames.blank,
                lambda done: report(done / total),
            )

    def result(self) -> list[Hypothesis]:
        """Return the best hypotheses so far. The stream can go on afterwards."""
        with self._lock:
            return self._settings.hypotheses(self._search)


class _Settings:
    def __init__(self, beam_width: int, top_paths: int, cutoff: float, hotwords: Hotwords) -> None:
        self.width, self.top_paths = check.integer(beam_width, "beam_width"), check.integer(top_paths, "top_paths")
        self.cutoff = check.number(cutoff, "cutoff", least=0)
        if self.width < 1:
            raise ValueError(f"beam_width must be at least 1, not {beam_width}")
        if not 1 <= self.top_paths <= self.width:
            raise ValueError(f"top_paths must be from 1 to beam_width ({beam_width}), not {top_paths}")
        if self.cutoff > 1:
            raise ValueError(f"cutoff must be a probability, from 0 to 1, not {cutoff}")
        self.automaton = compile_hotwords(hotwords)

    def check_frames(self, frames: Frames) -> None:
        if self.automaton is not None:
            self.automaton.check_tokens(frames.classes, frames.blank)
        frames.refuse_nan()

    def new_search(self) -> Search:
        return Search(self.width, self.cutoff, self.automaton)

    def hypotheses(self, search: Search) -> list[Hypothesis]:
        # A frame in which every class has probability 0 leaves no prefix at all.
        nothing = np.empty(0, np.int64)
        return [Hypothesis(*found) for found in search.best(self.top_paths)] or [Hypothesis(nothing, nothing, -np.inf)]
