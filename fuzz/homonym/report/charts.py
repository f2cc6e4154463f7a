"""Line charts, as coordinates in a box of WIDTH by HEIGHT."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from homonym.campaign.store import Sample
from homonym.campaign.summary import Listed

WIDTH, HEIGHT = 440, 170
_MOST_POINTS = 30

Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    lines: dict[str, str]  # By target, as the `points` of an SVG polyline.
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    x_label: str
    width: int = WIDTH
    height: int = HEIGHT


def causes(findings: Sequence[Listed], cpu_seconds: float) -> Chart:
    lines: dict[str, list[tuple[float, float]]] = {}
    for item in sorted(findings, key=lambda item: item.first_seen_cpu_seconds):
        line = lines.setdefault(item.finding.target, [(0, 0)])
        at, before = item.first_seen_cpu_seconds, line[-1][1]
        line += [(at, before), (at, before + 1)]
    for line in lines.values():
        line.append((cpu_seconds, line[-1][1]))
    return _chart(lines, cpu_seconds, "CPU ")


def throughput(samples: Sequence[Sample]) -> Chart:
    """Cases a minute, over stretches long enough to hold several."""
    stretches = min(_MOST_POINTS, 1 + sum(samples[-1].cases.values()) // 40) if samples else 1
    stride = len(samples) // stretches + 1
    spaced = [Sample(0, 0, {}), *reversed(samples[::-stride])]
    lines: dict[str, list[tuple[float, float]]] = {}
    for before, after in itertools.pairwise(spaced):
        minutes = (after.seconds - before.seconds) / 60
        for name, cases in after.cases.items() if minutes > 1 / 60 else ():
            rate = (cases - before.cases.get(name, 0)) / minutes
            lines.setdefault(name, [(before.seconds, rate)]).append((after.seconds, rate))
    return _chart(lines, spaced[-1].seconds, "")


def _chart(lines: Mapping[str, Points], seconds: float, of: str) -> Chart:
    unit, name = next(
        (unit, name)
        for unit, name in ((3600, "hours"), (60, "minutes"), (1, "seconds"))
        if seconds > 5 * unit or unit == 1
    )
    xs, ys = (
        _ticks(seconds / unit),
        _ticks(max((y for ps in lines.values() for _, y in ps), default=1)),
    )

    def x(value: float) -> float:
        return round(WIDTH * value / xs[-1], 1)

    def y(value: float) -> float:
        return round(HEIGHT * (1 - value / ys[-1]), 1)

    return Chart(
        {key: " ".join(f"{x(a / unit)},{y(b)}" for a, b in line) for key, line in lines.items()},
        [(x(tick), f"{tick:,}") for tick in xs],
        [(y(tick), f"{tick:,}") for tick in ys],
        of + name,
    )


def _ticks(largest: float) -> list[int]:
    steps = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
    step = next(step for step in steps if largest <= 6 * step)
    return [n * step for n in range(max(math.ceil(largest / step), 1) + 1)]
