"""Line charts, as coordinates in a box of WIDTH by HEIGHT."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from homonym.campaign.store import Sample
from homonym.report.campaigns import Checked
from homonym.report.causes import Cause

WIDTH, HEIGHT = 380, 170
_MOST_POINTS = 30

Point = tuple[float, float]


class Line(NamedTuple):
    target: str
    name: str
    points: list[Point]


class Dot(NamedTuple):
    cause: Cause
    point: Point


@dataclass(frozen=True)
class Chart:
    lines: list[Line]
    dots: list[Dot]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    x_label: str
    width: int = WIDTH
    height: int = HEIGHT


def causes(found: Sequence[Cause], cpu_seconds: float) -> Chart:
    """A line for each target, with a step and a dot for each cause."""
    steps: dict[str, list[Point]] = {}
    dots = []
    for cause in sorted(found, key=lambda cause: cause.first_seen_cpu_seconds):
        points = steps.setdefault(cause.finding.target, [(0, 0)])
        at, before = cause.first_seen_cpu_seconds, points[-1][1]
        points += [(at, before), (at, before + 1)]
        dots.append(Dot(cause, points[-1]))
    lines = [
        Line(target, target, [*points, (cpu_seconds, points[-1][1])])
        for target, points in steps.items()
    ]
    return _chart(lines, dots, cpu_seconds, "CPU time")


def coverage(checked: Checked, cpu_seconds: float) -> Chart:
    """A line for each campaign that sampled it. Their counts overlap, so they cannot be added."""
    lines = [
        Line(checked.target, str(campaign.folder), points)
        for campaign in checked.campaigns
        if (points := checked.coverage(campaign))
    ]
    return _chart(lines, [], cpu_seconds, "CPU time")


def throughput(samples: Sequence[Sample]) -> Chart:
    """Cases a minute, over stretches long enough to hold several."""
    stretches = min(_MOST_POINTS, 1 + sum(samples[-1].cases.values()) // 40) if samples else 1
    stride = len(samples) // stretches + 1
    spaced = [Sample(0, 0, {}), *reversed(samples[::-stride])]
    rates: dict[str, list[Point]] = {}
    for before, after in itertools.pairwise(spaced):
        minutes = (after.seconds - before.seconds) / 60
        if minutes <= 1 / 60:
            continue
        for name, cases in after.cases.items():
            rate = (cases - before.cases.get(name, 0)) / minutes
            rates.setdefault(name, [(before.seconds, rate)]).append((after.seconds, rate))
    lines = [Line(target, target, points) for target, points in rates.items()]
    return _chart(lines, [], spaced[-1].seconds, "Wall time")


def _chart(lines: list[Line], dots: list[Dot], seconds: float, clock: str) -> Chart:
    """Takes points in seconds and counts, and gives them in the box."""
    unit, name = next(
        (unit, name)
        for unit, name in ((3600, "hours"), (60, "minutes"), (1, "seconds"))
        if seconds > 5 * unit or unit == 1
    )
    xs = _ticks(seconds / unit)
    ys = _ticks(max((y for line in lines for _, y in line.points), default=1))

    def placed(point: Point) -> Point:
        x, y = point[0] / unit / xs[-1], point[1] / ys[-1]
        return round(WIDTH * x, 1), round(HEIGHT * (1 - y), 1)

    return Chart(
        [line._replace(points=list(map(placed, line.points))) for line in lines],
        [dot._replace(point=placed(dot.point)) for dot in dots],
        [(placed((tick * unit, 0))[0], f"{tick:,}") for tick in xs],
        [(placed((0, tick))[1], f"{tick:,}") for tick in ys],
        f"{clock}, in {name}",
    )


def _ticks(largest: float) -> list[int]:
    steps = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
    step = next(step for step in steps if largest <= 6 * step)
    return [n * step for n in range(max(math.ceil(largest / step), 1) + 1)]
