"""Interleaved measurements, and ratios with their confidence intervals."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TextIO

from scipy import stats


@dataclass(frozen=True)
class Sample:
    seconds: float  # for one unit of work
    answer: float | None = None  # what was computed, to show that all did the same work
    peak_bytes: int | None = None  # resident, of the largest process that computes


@dataclass(frozen=True)
class Row:
    title: str
    unit: str  # of work: "step"
    contenders: dict[str, Callable[[], Sample]]  # Shoal first, then its peers. Each may have a start()
    tolerance: float = 1e-3  # between their answers, relative
    share: float = 1  # of the rounds, for a row that takes long
    ours: int = 1  # how many of the first contenders are forms of Shoal; each is compared with each peer
    targets: dict[str, float] = field(default_factory=dict)  # by peer, the least speed ratio that is wanted
    aside: str | None = None  # a form of Shoal that has no targets
    most_seconds: dict[str, float] = field(default_factory=dict)  # by contender, for its median
    larger: str | None = None  # the peer whose peak memory Shoal should stay below


@dataclass(frozen=True)
class Size:
    title: str
    measure: Callable[[], int]  # bytes
    most: float


@dataclass(frozen=True)
class Table:
    """For figures that have no peer."""

    title: str
    measure: Callable[[int], tuple[list[str], dict]]  # the rounds -> lines to print, and the figures


def narrowed(row: Row, words: list[str]) -> Row:
    """With only the contenders that have one of the words in their name."""
    kept = {name: run for name, run in row.contenders.items() if any(word in name for word in words)}
    return replace(row, contenders=kept, ours=len(kept.keys() & list(row.contenders)[: row.ours]))


def check_answers(row: Row, samples: dict[str, Sample]) -> None:
    answers = [(name, samples[name].answer) for name in row.contenders if samples[name].answer is not None]
    for name, answer in answers[1:]:
        if not math.isclose(answers[0][1], answer, rel_tol=row.tolerance):
            raise RuntimeError(f"{row.title}: {answers[0][0]} computed {answers[0][1]}, but {name} computed {answer}")


def measure(row: Row, rounds: int, log: TextIO) -> dict[str, list[Sample]]:
    names = list(row.contenders)
    taken: dict[str, list[Sample]] = {name: [] for name in names}
    for name in reversed(names):  # Shoal last: a link that is stopped for long counts as lost
        if hasattr(row.contenders[name], "start"):
            row.contenders[name].start()
    for turn in range(max(2, round(rounds * row.share))):
        shift = turn % len(names)
        samples = {name: row.contenders[name]() for name in names[shift:] + names[:shift]}
        check_answers(row, samples)
        for name in names:
            taken[name].append(samples[name])
        times = ", ".join(f"{name} {samples[name].seconds * 1e3:.4g} ms" for name in names)
        print(f"  round {turn + 1}: {times}", file=log, flush=True)
    return taken


def speed_ratio(ours: list[float], theirs: list[float]) -> tuple[float, float, float]:
    """The geometric mean of theirs / ours over the pairs, and its 95% interval."""
    logs = [math.log(b / a) for a, b in zip(ours, theirs, strict=True)]
    mean = statistics.mean(logs)
    margin = stats.t.ppf(0.975, len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    return math.exp(mean), math.exp(mean - margin), math.exp(mean + margin)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def judge(low: float, high: float, least: float) -> str:
    """Of a ratio, by its interval."""
    return "undecided" if low < least <= high else verdict(low >= least)


def describe(row: Row, name: str, samples: list[Sample]) -> str:
    times = [sample.seconds * 1e3 for sample in samples]
    line = f"  {name:<28} {statistics.median(times):9.4g} ms a {row.unit} ({min(times):.4g} to {max(times):.4g})"
    if most := row.most_seconds.get(name):
        line += f"; target {most * 1e3:.4g}: {verdict(statistics.median(times) < most * 1e3)}"
    return line + (f", peak {peak(samples) / 1e6:.0f} MB" if peak(samples) else "")


def peak(samples: list[Sample]) -> int:
    return max(sample.peak_bytes or 0 for sample in samples)


def compare(row: Row, taken: dict[str, list[Sample]], ours: str, peer: str) -> str:
    ratio, low, high = speed_ratio(*([sample.seconds for sample in taken[name]] for name in (ours, peer)))
    line = f"  {ours} / {peer}: {ratio:.3g}x as fast (95% interval {low:.3g} to {high:.3g})"
    if peer in row.targets and ours != row.aside:
        line += f"; target {row.targets[peer]:.3g}: {judge(low, high, row.targets[peer])}"
    if peer == row.larger:
        share = peak(taken[ours]) / peak(taken[peer])
        line += f"; {share:.2f} of its memory: {verdict(0 < share < 1)}"
    return line


def report(row: Row, taken: dict[str, list[Sample]]) -> str:
    names = list(taken)
    lines = [row.title, *(describe(row, name, taken[name]) for name in names)]
    lines += [compare(row, taken, ours, peer) for ours in names[: row.ours] for peer in names[row.ours :]]
    return "\n".join(lines)


def report_size(size: Size, measured: int) -> str:
    return f"{size.title}: {measured / 1e6:.1f} MB; target {size.most / 1e6:.0f}: {verdict(measured < size.most)}"
