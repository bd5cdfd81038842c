"""The `cykern` command."""

import argparse
import inspect
import os
import signal
import sys
from collections.abc import Sequence

from . import __version__, ops
from ._bench import report
from ._config import set_num_threads, show_config

# The other comparisons run the same two loops.
_ALIKE = {f"strings.{name}" for name in ("not_equal", "less_equal", "greater", "greater_equal")}


def _signature(operator: ops.Operator) -> str:
    attributes = [a.name if a.default is ops.REQUIRED else f"{a.name}={a.default!r}" for a in operator.attrs.values()]
    needed = len(operator.inputs) - operator.optional_inputs
    inputs = [name if i < needed else f"{name}=None" for i, name in enumerate(operator.inputs)]
    shown = [*inputs, *attributes]
    kinds = [parameter.kind for parameter in inspect.signature(operator.kernels["cpu"]).parameters.values()]
    if inspect.Parameter.KEYWORD_ONLY in kinds:
        shown.insert(kinds.index(inspect.Parameter.KEYWORD_ONLY), "*")
    return f"{operator.name}({', '.join(shown)})"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="cykern", description="Inspect and time cykern on this machine.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show the version, SIMD target and threads")
    listing = commands.add_parser("ops", help="list the operators")
    listing.add_argument("--markdown", action="store_true", help="as a table")
    bench = commands.add_parser(
        "bench", help="time cykern beside NumPy and whichever peers are installed", allow_abbrev=False
    )
    bench.add_argument(
        "operators", nargs="*", metavar="OPERATOR", help="a name from `cykern ops`, or a family such as ctc"
    )
    bench.add_argument("--all", action="store_true", help="more types and axes, more rounds, and each result's error")
    bench.add_argument("--threads", type=int, metavar="N", help="the cores that every contender may use")
    bench.add_argument("--seed", type=int, default=0, help="of the random inputs")
    bench.add_argument("--json", action="store_true", help="print the results as JSON")
    return parser


def _list_operators(markdown: bool) -> None:
    if markdown:
        print("| Operator | Does | Places |\n|---|---|---|")
    for operator in map(ops.get, ops.names()):
        places = ", ".join(operator.places)
        if markdown:
            print(f"| `{_signature(operator)}` | {operator.doc.replace('``', '`')} | {places} |")
        else:
            print(f"{_signature(operator)}\n    {operator.doc.replace('`', '')} [{places}]")


def _bench(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    usual = [name for name in ops.names() if name not in _ALIKE]
    chosen = [] if options.operators else usual
    for wanted in options.operators:
        matches = [wanted] if wanted in ops.names() else [name for name in usual if name.startswith(f"{wanted}.")]
        if not matches:
            parser.error(f"no operator is called {wanted!r}: use one of {', '.join(ops.names())}")
        chosen += matches
    if options.seed < 0:
        parser.error("--seed must not be negative")
    if options.threads is not None:
        try:
            set_num_threads(options.threads)
        except ValueError:
            parser.error("--threads must be from 1 to 256")
        if sys.platform == "linux":  # JAX has no other way to be told
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    report.run(chosen, every=options.all, as_json=options.json, seed=options.seed)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    for number in (signal.SIGINT, signal.SIGPIPE):  # end quietly, as other commands do
        signal.signal(number, signal.SIG_DFL)
    if options.command == "info":
        show_config()
    elif options.command == "ops":
        _list_operators(options.markdown)
    else:
        _bench(parser, options)
