"""Between text and tokens."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arguments import number
from ._inputs import check_blank, integers
from ._results import Alignment, Hypothesis, Word

_WORD_START = "\u2581"  # SentencePiece's mark


def _decomposed(text: str) -> str:
    return unicodedata.normalize("NFD", text)


class Vocabulary:
    """The text of each class.

    Parameters
    ----------
    tokens : sequence of str, or mapping of str to int
        In the order of the classes, or with their numbers, as in a Hugging Face vocab.json.
    blank : int
    word_delimiter : str
        The token between words. A space token and SentencePiece's word-start mark also separate them.

    Examples
    --------
    >>> vocabulary = cykern.ctc.Vocabulary(["-", "|", "A", "B"])
    >>> vocabulary.encode("ab a").tolist()
    [2, 3, 1, 2]
    >>> vocabulary.words(cykern.ctc.greedy_decode(np.eye(4)[[2, 3, 0, 1, 2]]), frame_seconds=0.5)
    [Word(text='AB', start=0.0, end=1.0, confidence=None), Word(text='A', start=2.0, end=2.5, confidence=None)]
    """

    def __init__(
        self, tokens: Iterable[str] | Mapping[str, int], *, blank: int = 0, word_delimiter: str | None = "|"
    ) -> None:
        if isinstance(tokens, Mapping):
            if sorted(tokens.values()) != list(range(len(tokens))):
                raise ValueError(f"tokens must be numbered from 0 to {len(tokens) - 1}, each number once")
            tokens = sorted(tokens, key=tokens.__getitem__)
        listed: list[Any] = list(tokens)
        for token in listed:
            if not isinstance(token, str):
                raise TypeError(f"tokens must be str, not {type(token).__name__}")
        self.tokens = tuple(map(str, listed))
        self.blank = check_blank(blank, len(self.tokens))
        self.word_delimiter = word_delimiter
        # Each class's text, with every kind of word break as a space.
        self._pieces = [" " if token == word_delimiter else token.replace(_WORD_START, " ") for token in self.tokens]
        self._pieces[self.blank] = ""
        self._classes: dict[str, list[int]] = {}
        for token_number, piece in enumerate(self._pieces):
            if piece:
                self._classes.setdefault(_decomposed(piece), []).append(token_number)
        self._longest = max(map(len, self._classes), default=0)
        self._marks_starts = any(token.startswith(_WORD_START) and token != word_delimiter for token in self.tokens)
        self._marks_starts |= any(len(piece) > 1 and piece[0] == " " for piece in self._pieces)
        letters = "".join(piece for piece in self._pieces if piece[:1] + piece[-1:] not in ("<>", "[]"))
        self._fold_case = str.upper if letters.isupper() else str.lower if letters.islower() else str

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, text: str) -> NDArray[np.int64]:
        """Return the tokens that spell `text`, taking the longest that fits from the left.

        Any run of white space is one word break. If the vocabulary has only one case, the text's is ignored.
        """
        if not isinstance(text, str):
            raise TypeError(f"text must be str, not {type(text).__name__}")
        tokens: list[int] = []
        for word in text.removeprefix("\ufeff").split():
            space = " " if self._marks_starts or (tokens and " " in self._classes) else ""
            tokens += self._spell(space + word)
        return np.array(tokens, np.int64)

    def _spell(self, word: str) -> list[int]:
        for spelling in dict.fromkeys(map(_decomposed, (word, self._fold_case(word)))):
            # For each position from which the end can be reached, where its longest such token ends.
            end_of = {len(spelling): 0}
            for start in reversed(range(len(spelling))):
                if ends := [end for end in self._token_ends(spelling, start) if end in end_of]:
                    end_of[start] = ends[-1]
            if 0 in end_of:
                start, tokens = 0, []
                while end := end_of[start]:
                    # Of tokens that Unicode holds equivalent, the one that is written the same way.
                    twins = self._classes[spelling[start:end]]
                    tokens.append(max(twins, key=lambda token: self._pieces[token] in word))
                    start = end
                return tokens
        reached = {0}
        for start in range(len(spelling)):
            reached.update(self._token_ends(spelling, start) if start in reached else ())
        raise ValueError(f"no token spells {spelling[max(reached)]!r} in the word {word.strip()!r}")

    def _token_ends(self, spelling: str, start: int) -> list[int]:
        ends = range(start + 1, min(start + self._longest, len(spelling)) + 1)
        return [end for end in ends if spelling[start:end] in self._classes]

    def decode(self, tokens: ArrayLike | Hypothesis | Alignment) -> str:
        """Return the text of the tokens, with one space between words. Blanks give nothing, and repeats are kept."""
        return " ".join("".join(self._pieces_of(tokens)).split())

    def words(self, result: Alignment | Hypothesis, frame_seconds: float) -> list[Word]:
        """Return the words of one result, with their times. A hypothesis's tokens count as one frame long."""
        seconds = number(frame_seconds, "frame_seconds", least=0, above=True)
        if isinstance(result, Alignment):
            spans = result.spans.tolist()
        elif isinstance(result, Hypothesis):
            spans = [(frame, frame + 1) for frame in np.asarray(result.frames).tolist()]
        else:
            raise TypeError(f"result must be one Alignment or Hypothesis, not a {type(result).__name__}")
        parts: list[list[tuple[str, int]]] = [[]]
        for position, piece in enumerate(self._pieces_of(result)):
            for breaks, text in enumerate(piece.split(" ")):
                parts += [[]] if breaks else []
                parts[-1] += [(text, position)] if text else []
        words = []
        for word in filter(None, parts):
            first, last = word[0][1], word[-1][1]
            confidence = float(result.confidences[first : last + 1].mean()) if isinstance(result, Alignment) else None
            words.append(
                Word("".join(text for text, _ in word), spans[first][0] * seconds, spans[last][1] * seconds, confidence)
            )
        return words

    def _pieces_of(self, tokens: Any) -> list[str]:
        if isinstance(tokens, list) and tokens and isinstance(tokens[0], (Hypothesis, Alignment)):
            raise TypeError("tokens must be one result, not a list of them: take the first, or decode each")
        if isinstance(tokens, Alignment):
            tokens = tokens.path[tokens.spans[:, 0]]
        classes = integers(tokens.tokens if isinstance(tokens, Hypothesis) else tokens, "tokens")
        if classes.ndim != 1 or ((classes < 0) | (classes >= len(self))).any():
            raise ValueError(f"tokens must be one sequence of classes in [0, {len(self)})")
        return [self._pieces[token] for token in classes.tolist()]
