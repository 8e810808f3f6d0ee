"""Interleaved measurements, and ratios with their confidence intervals."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from typing import TextIO

from scipy import stats


@dataclass(frozen=True)
class Sample:
    seconds: float  # for one unit of work
    answer: float | None = None  # what was computed, to show that all did the same work


@dataclass(frozen=True)
class Row:
    title: str
    unit: str  # of work: "step"
    contenders: dict[str, Callable[[], Sample]]  # Shoal first, then its peers
    tolerance: float = 1e-3  # between their answers, relative
    share: float = 1  # of the rounds, for a row that takes long


def measure(row: Row, rounds: int, log: TextIO) -> dict[str, list[float]]:
    names = list(row.contenders)
    seconds: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(max(2, round(rounds * row.share))):
        shift = turn % len(names)
        samples = {name: row.contenders[name]() for name in names[shift:] + names[:shift]}
        ours = samples[names[0]].answer
        for name in names:
            theirs = samples[name].answer
            if ours is not None and theirs is not None and not math.isclose(ours, theirs, rel_tol=row.tolerance):
                raise RuntimeError(f"{row.title}: {names[0]} computed {ours}, but {name} computed {theirs}")
            seconds[name].append(samples[name].seconds)
        times = ", ".join(f"{name} {seconds[name][-1] * 1e3:.4g} ms" for name in names)
        print(f"  round {turn + 1}: {times}", file=log, flush=True)
    return seconds


def speed_ratio(ours: list[float], theirs: list[float]) -> tuple[float, float, float]:
    """The geometric mean of theirs / ours over the pairs, and its 95% interval."""
    logs = [math.log(b / a) for a, b in zip(ours, theirs, strict=True)]
    mean = statistics.mean(logs)
    margin = stats.t.ppf(0.975, len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    return math.exp(mean), math.exp(mean - margin), math.exp(mean + margin)


def report(row: Row, seconds: dict[str, list[float]]) -> str:
    first = next(iter(seconds))
    lines = [row.title]
    for name, times in seconds.items():
        line = f"  {name:<28} {statistics.median(times) * 1e3:9.4g} ms a {row.unit}"
        if name != first:
            ratio, low, high = speed_ratio(seconds[first], times)
            line += f"   {first} is {ratio:.2f}x as fast (95% interval {low:.2f} to {high:.2f})"
        lines.append(line)
    return "\n".join(lines)
