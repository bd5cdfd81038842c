"""`cykern bench`: runs the races and shows them."""

import json
import sys
from statistics import geometric_mean

from .._config import describe_config
from . import peers
from .cases import cases
from .race import Row, race

_COLUMNS = "{:23}{:26}{:>10}{:>10}  {:13}{:>10}{:>8}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.{1 + (seconds < 1e-5)}f} us"


def _line(row: Row) -> str:
    seconds, peer, lead = row["seconds"], row["fastest_peer"], row["lead"]
    times = [_duration(seconds.get(name or "")) for name in ("cykern", "NumPy", peer)]
    line = _COLUMNS.format(
        row["operator"], row["case"], *times[:2], peer or "-", times[2], f"{lead:.1f}x" if lead else "-"
    )
    if row["errors"]:
        best = min((error for name, error in row["errors"].items() if name != "cykern"), default=None)
        line += f"{row['errors']['cykern']:8.1f}{'-' if best is None else format(best, '.1f'):>11}"
    return line + ("  slower" if lead and lead < 1 else "")


def _status(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def run(operators: list[str], *, every: bool, as_json: bool, seed: int) -> None:
    config, versions = describe_config(), peers.installed()
    todo = [case for name in operators for case in cases(name, every)]
    if not as_json:
        print(
            f"cykern {config['cykern']} on {config['Machine']}: {config['SIMD target']}, {config['Threads']} thread(s)"
        )
        print("Peers:", ", ".join(f"{name} {version}" for name, version in versions.items()), end="\n\n")
        heading = _COLUMNS.format("operator", "case", "cykern", "NumPy", "fastest peer", "its time", "lead")
        print(heading + "   error  least peer" * every)
    rows = []
    for number, case in enumerate(todo, 1):
        _status(f"[{number}/{len(todo)}] {case.operator} {case.label}")
        rows.append(race(case, versions, 6 if every else 2, seed, with_errors=every))
        _status("")
        if not as_json:
            print(_line(rows[-1]), flush=True)
    leads = [row["lead"] for row in rows if row["lead"]]
    if as_json:
        print(json.dumps({"config": config, "peers": versions, "results": rows}, indent=1))
    elif leads:
        slower = sum(lead < 1 for lead in leads)
        print(
            f"\nLead over the fastest peer: {geometric_mean(leads):.1f}x (geometric mean). "
            f"Slower in {slower} of {len(leads)}."
        )
