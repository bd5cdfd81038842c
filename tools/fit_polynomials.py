"""Fit the polynomials of include/cykern/math and print coefficients.h.

Usage: python tools/fit_polynomials.py > include/cykern/math/coefficients.h
"""

from collections.abc import Callable

import mpmath as mp

Function = Callable[[mp.mpf], mp.mpf]
Span = tuple[mp.mpf, mp.mpf]
GRID_POINTS = 2000
TABLE_SIZE = 16


def minimax(target: Function, weight: Function, low: mp.mpf, high: mp.mpf, terms: int) -> list[mp.mpf]:
    """Coefficients, lowest first, that minimise the largest weighted error (Remez exchange)."""
    grid = chebyshev_points(low, high, GRID_POINTS)
    nodes = chebyshev_points(low, high, terms + 1)
    for _ in range(12):
        system = mp.matrix([[x**k for k in range(terms)] + [(-1) ** i / weight(x)] for i, x in enumerate(nodes)])
        coefficients = list(mp.lu_solve(system, [target(x) for x in nodes]))[:terms]
        errors = [(weight(x) * (evaluate(coefficients, x) - target(x)), x) for x in grid]
        nodes = alternating_extremes(errors, terms + 1)
    return coefficients


def chebyshev_points(low: mp.mpf, high: mp.mpf, count: int) -> list[mp.mpf]:
    # The quarter step keeps every point off zero, where the weights vanish.
    return [low + (high - low) * (1 - mp.cospi((i + mp.mpf(0.25)) / (count - mp.mpf(0.75)))) / 2 for i in range(count)]


def evaluate(coefficients: list[mp.mpf], x: mp.mpf) -> mp.mpf:
    return mp.fsum(c * x**k for k, c in enumerate(coefficients))


def alternating_extremes(errors: list[tuple[mp.mpf, mp.mpf]], count: int) -> list[mp.mpf]:
    extremes = errors[:1]
    for error, x in errors:
        if error * extremes[-1][0] < 0:
            extremes.append((error, x))
        elif abs(error) > abs(extremes[-1][0]):
            extremes[-1] = (error, x)
    while len(extremes) > count:
        extremes.pop(0 if abs(extremes[0][0]) < abs(extremes[-1][0]) else -1)
    return [x for _, x in extremes]


def array(name: str, values: list[mp.mpf], bits: int) -> str:
    with mp.workprec(bits):
        rows = "".join(f"    {float(+value).hex()},\n" for value in values)
    return f"static const real {name}[] = {{\n{rows}}};"


def polynomial(name: str, target: Function, weight: Function, span: Span, terms: int, bits: int) -> str:
    """A C array, highest power first, with the error that is left after rounding the coefficients."""
    fitted = minimax(target, weight, *span, terms)
    with mp.workprec(bits):
        rounded = [+c for c in fitted]
    error = max(abs(weight(x) * (evaluate(rounded, x) - target(x))) for x in chebyshev_points(*span, GRID_POINTS))
    return f"/* Relative error {float(error * 2**bits):.2f} * 2^-{bits}. */\n{array(name, rounded[::-1], bits)}"


def exp_tail(name: str, steps: int, terms: int, bits: int) -> str:
    """For an octave in so many steps. The margin is for rounding in the reduction."""
    reach = mp.log(2) / 2 * (mp.mpf(1) / steps + mp.mpf(2) ** (12 - bits))
    tail, weight = lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.exp(r)
    return polynomial(name, tail, weight, (-reach, reach), terms, bits)


def atanh_tail(terms: int, bits: int) -> str:
    tail, weight = lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, lambda z: z / 2
    return polynomial("ATANH_TAIL", tail, weight, (mp.mpf(0), mp.mpf(1) / 9), terms, bits)


def tables(bits: int, exp_terms: int, narrow_terms: int, log_terms: int) -> str:
    powers = array("EXP_TABLE", [2 ** (mp.mpf(step) / TABLE_SIZE) for step in range(TABLE_SIZE)], bits)
    narrow = exp_tail("EXP_NARROW_TAIL", TABLE_SIZE, narrow_terms, bits)
    return "\n".join([exp_tail("EXP_TAIL", 1, exp_terms, bits), powers, narrow, atanh_tail(log_terms, bits)])


def main() -> None:
    mp.mp.dps = 60
    print(f"""\
/* Written by tools/fit_polynomials.py. Highest power first.
 *   exp(r) = 1 + r + r^2 * EXP_TAIL(r)            for |r| <= ln(2)/2
 *   exp(r) = 1 + r + r^2 * EXP_NARROW_TAIL(r)     for |r| <= ln(2)/32, where EXP_TABLE[j] = 2^(j/16)
 *   2 atanh(s) = 2s + s^3 * ATANH_TAIL(s^2)       for |s| <= 1/3 */
#if CK_BITS == 32
{tables(24, exp_terms=5, narrow_terms=2, log_terms=4)}
#else
{tables(53, exp_terms=10, narrow_terms=5, log_terms=10)}
#endif""")


if __name__ == "__main__":
    main()
