"""Compiles hotwords to the automaton that the beam follows."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._arguments import number
from .._interop import Array
from ._inputs import integers


class Automaton(NamedTuple):
    """See Hotwords in _kernels/beam.pxd."""

    first_edge: Array
    token: Array
    next: Array
    fallback: Array
    bonus: Array
    advance: Array

    def check_tokens(self, classes: int, blank: int) -> None:
        wrong = self.token[(self.token < 0) | (self.token >= classes) | (self.token == blank)]
        if wrong.size:
            raise ValueError(
                f"hotwords must hold classes in [0, {classes}) other than the blank ({blank}), not {wrong[0]}"
            )


def compile_hotwords(hotwords: Any) -> Automaton | None:
    if hotwords is not None and not isinstance(hotwords, Mapping):
        raise TypeError(f"hotwords must map tuples of tokens to bonuses, not be a {type(hotwords).__name__}")
    if not hotwords:
        return None
    edges: list[dict[int, int]] = [{}]
    bonus, advance = [0.0], [0.0]
    for word, value in hotwords.items():
        tokens = integers(word, f"the hotword {word!r} (see Vocabulary.encode)")
        if tokens.ndim != 1 or not tokens.size:
            raise ValueError(f"a hotword must be a tuple of one or more tokens, not {word!r}")
        gain, state = number(value, f"the bonus of {word!r}"), 0
        for matched, token in enumerate(tokens.tolist()):
            # Part of the bonus is lent on the way, or the beam would drop the word before it ends.
            advance[state] = max(advance[state], gain * matched / len(tokens))
            state = edges[state].setdefault(token, len(edges))
            if state == len(edges):
                edges.append({})
                bonus.append(0.0)
                advance.append(0.0)
        bonus[state] += gain

    fallback = [0] * len(edges)
    queue = list(edges[0].values())
    for state in queue:
        bonus[state] += bonus[fallback[state]]
        advance[state] = max(advance[state], advance[fallback[state]])
        for token, following in edges[state].items():
            shorter = fallback[state]
            while shorter and token not in edges[shorter]:
                shorter = fallback[shorter]
            fallback[following] = edges[shorter].get(token, 0)
            queue.append(following)
    all_tokens, successors = zip(*(edge for branches in edges for edge in sorted(branches.items())), strict=True)
    first_edge = np.cumsum([0, *map(len, edges)])
    indices = [np.array(values, np.int64) for values in (first_edge, all_tokens, successors, fallback)]
    return Automaton(indices[0], indices[1], indices[2], indices[3], np.array(bonus), np.array(advance))
