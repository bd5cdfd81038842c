"""Times contenders turn by turn, so that a noisy moment does not favour any of them."""

import time
from collections.abc import Callable, Iterable
from typing import Any, TypedDict

import numpy as np

from .._config import get_num_threads
from .cases import Case, error_of, exact_answer
from .peers import PEERS

_TURN = 0.015  # seconds


class Row(TypedDict):
    operator: str
    case: str
    seconds: dict[str, float]
    errors: dict[str, float]
    fastest_peer: str | None
    lead: float | None


def best_times(calls: dict[str, Callable[[], Any]], rounds: int) -> dict[str, float]:
    """The fewest seconds that each call took."""
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            if get_num_threads() > 1:
                time.sleep(2 * _TURN)  # the last contender's threads are still spinning
            end = time.perf_counter() + _TURN
            while (start := time.perf_counter()) < end:
                repeats = max(1, int(2e-4 / best[name]))
                for _ in range(repeats):
                    call()
                best[name] = min(best[name], (time.perf_counter() - start) / repeats)
    return best


def race(case: Case, peers: Iterable[str], rounds: int, seed: int, with_errors: bool) -> Row:
    inputs, attributes = case.arguments(seed)
    calls = {"cykern": case.call(inputs, attributes)}
    for name in peers:
        if call := PEERS[name][0](case.operator, inputs, attributes.get("axis", -1)):
            calls[name] = call
    with np.errstate(all="ignore"):
        results = {name: call() for name, call in calls.items()}
        errors = {}
        if with_errors:
            exact = exact_answer(case, inputs, attributes)
            errors = {name: error_of(case, result, exact, inputs, attributes) for name, result in results.items()}
        seconds = best_times(calls, rounds)
    fastest = min(seconds.keys() - {"cykern"}, key=seconds.__getitem__, default=None)
    lead = seconds[fastest] / seconds["cykern"] if fastest else None
    return Row(operator=case.operator, case=case.label, seconds=seconds, errors=errors, fastest_peer=fastest, lead=lead)
