"""A target's certainty and range over time, as SVG."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import groupby, pairwise

from uast_ros.comparison.differences import FALSE_CONFIDENT
from uast_ros.comparison.judging import Pair, spells
from uast_ros.tracking.estimate import State

WIDTH, HEIGHT = 1000, 110  # Of a chart's plot.


def is_lost(pair: Pair) -> bool:
    return pair.row.state is State.LOST


# Each band's CSS class, the frames that it marks, its top and its height.
BANDS: list[tuple[str, Callable[[Pair], bool], int, int]] = [
    ("lost", is_lost, 0, HEIGHT),
    ("wrong", lambda pair: pair.kind == FALSE_CONFIDENT, 0, HEIGHT),
    ("differs", lambda pair: bool(pair.difference), HEIGHT + 4, 6),
]


def charts(pairs: list[Pair], origin: int, labels: bool) -> str:
    """Time counts from the stamp `origin`. A chart with no values is left out."""
    sides = {} if labels else {"reference": [pair.reference for pair in pairs]}
    sides["run"] = [pair.row for pair in pairs]
    certainty = {side: [row.certainty for row in rows] for side, rows in sides.items()}
    ranges = {
        side: [row.quantities.get("range", [math.nan])[0] for row in rows]
        for side, rows in sides.items()
    }
    return _chart(pairs, origin, "certainty", certainty) + _chart(pairs, origin, "range, m", ranges)


def _chart(pairs: list[Pair], origin: int, title: str, series: dict[str, list[float]]) -> str:
    known = [value for values in series.values() for value in values if math.isfinite(value)]
    if not known:
        return ""
    top = max(math.ceil(max(known)), 1)
    times, unit = [((pair.moment.stamp or 0) - origin) / 1e9 for pair in pairs], "s"
    if any(a >= b for a, b in pairwise(times)):
        times, unit = [float(index) for index in range(len(pairs))], "frames"
    length = times[-1] - times[0] or 1
    xs = [WIDTH * (time - times[0]) / length for time in times]
    ends, parts = [*xs[1:], WIDTH], [f'<text y="-6">{title}</text>']
    for kind, holds, y, tall in BANDS:
        for x, wide in dict.fromkeys(
            (round(xs[spell[0]]), max(round(ends[spell[-1]] - xs[spell[0]]), 2))
            for spell in spells(pairs, holds)
        ):
            parts.append(f'<rect class="{kind}" x="{x}" y="{y}" width="{wide}" height="{tall}"/>')
    for share in (0, 0.5, 1):
        at = HEIGHT * (1 - share)
        parts.append(f'<line x2="{WIDTH}" y1="{at}" y2="{at}"/>')
        parts.append(f'<text x="-8" y="{at + 4}" text-anchor="end">{share * top:g}</text>')
    for share in (0, 0.25, 0.5, 0.75, 1):
        text = f"{round(times[0] + share * length, 1):g} {unit}"
        parts.append(
            f'<text x="{WIDTH * share}" y="{HEIGHT + 26}" text-anchor="middle">{text}</text>'
        )
    for kind, values in series.items():
        parts.append(f'<path class="{kind}" d="{_line(xs, [v / top for v in values])}"/>')
    view = f"-40 -20 {WIDTH + 80} {HEIGHT + 54}"
    return f'<svg viewBox="{view}" role="img" aria-label="{title}">{"".join(parts)}</svg>'


def _line(xs: list[float], shares: list[float]) -> str:
    """Each column keeps its least and greatest value, so that a long run loses no dip.

    The line breaks where a column has no value.
    """
    steps, command = [], "M"
    for x, group in groupby(zip(xs, shares, strict=True), lambda point: round(point[0])):
        ys = [HEIGHT * (1 - share) for _, share in group if math.isfinite(share)]
        for y in sorted({min(ys), max(ys)}, key=ys.index) if ys else ():
            steps.append(
                f"{command}{x},{y:.1f}" + "h0" * (command == "M")
            )  # A lone value is a dot.
            command = "L"
        if not ys:
            command = "M"
    return "".join(steps)
