"""Prints common/stablehlo/lower/coefficients.h: Chebyshev fits for the special functions. Needs mpmath."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

mp = import_module("mpmath").mp
mp.dps = 60


def fit(name: str, meaning: str, function: Callable[[Any], Any], low: float, high: float, terms: int) -> None:
    coefficients, error = mp.chebyfit(function, [low, high], terms, error=True)
    print(f"\n/* {meaning}; off by at most {float(error):.0e}. */")
    print(f"static const double {name}[] = {{{', '.join(repr(float(c)) for c in coefficients)}}};")


def erf_near_zero(square: Any) -> Any:
    x = mp.sqrt(square + mp.mpf(10) ** -50)
    return mp.erf(x) / x - 1


def scaled_erfc(centre: int) -> Callable[[Any], Any]:
    def function(q: Any) -> Any:
        x = centre * (1 + q) / (1 - q)
        return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1

    return function


def erf_inv_ratio(w: Any) -> Any:
    x = mp.sqrt(-mp.expm1(-w - mp.mpf(10) ** -40))
    return mp.erfinv(x) / x


def lgamma_near_two(t: Any) -> Any:
    t += mp.mpf(10) ** -30
    return mp.loggamma(2 + t) / t


def bessel_tail(t: Any) -> Any:
    x = 16 / (t + 1 + mp.mpf(10) ** -30)
    return mp.besseli(1, x) * mp.exp(-x) * mp.sqrt(x)


def main() -> None:
    print("/* Polynomials for the special functions, highest power first. Made by tools/fit_special.py. */")
    print("#pragma once")
    for suffix, terms in (("single", 7), ("double", 13)):
        fit(f"erf_{suffix}", "erf(x) / x - 1, in x^2 up to 1", erf_near_zero, 0, 1, terms)
    meaning = "log(erfc(x)) / x, in x - 1 for x from 1 to 4"
    fit("erf_tail_single", meaning, lambda t: mp.log(mp.erfc(t + 1)) / (t + 1), 0, 3, 9)
    for suffix, centre, end, terms in (("single", 2, 0.7, 11), ("double", 4, 0.75, 23)):
        meaning = f"(1 + 2x) exp(x^2) erfc(x) - 1, in (x - {centre}) / (x + {centre})"
        fit(f"erfc_{suffix}", meaning, scaled_erfc(centre), -1, end, terms)
    meaning = "erf_inv(x) / x for w = -log(1 - x^2)"
    fit("erf_inv_centre", f"{meaning} up to 6, in w - 3", lambda t: erf_inv_ratio(t + 3), -3, 3, 25)
    fit("erf_inv_middle", f"{meaning} to 16, in sqrt(w) - 3", lambda t: erf_inv_ratio((t + 3) ** 2), -0.56, 1, 22)
    fit("erf_inv_tail", f"{meaning} past 16, in sqrt(w) - 5", lambda t: erf_inv_ratio((t + 5) ** 2), -1, 1.01, 19)
    fit("lgamma_near_two", "lgamma(2 + t) / t, in t from -1/2 to 1/2", lgamma_near_two, -0.5, 0.5, 19)
    fit("bessel_i1e_tail", "i1e(x) sqrt(x) from 8 on, in 16 / x - 1", bessel_tail, -1, 1, 25)


if __name__ == "__main__":
    main()
