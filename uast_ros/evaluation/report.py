"""Runs as text and as JSON."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from uast_ros.evaluation.metrics import Run, mean, mean_summary, summary
from uast_ros.evaluation.scenarios import STANDARD

WORST = 5
RUN_FIELDS = "sequence", "scenario", "half", "number", "perturbation"

Columns = Mapping[str, Mapping[str, float]]


def table(columns: Columns) -> str:
    """A column for each summary, without the figures that none of them has."""

    def cell(value: float) -> str:
        return (
            "-" if math.isnan(value) else str(value) if isinstance(value, int) else f"{value:.3f}"
        )

    rows = [["", *columns]]
    for name in next(iter(columns.values())):
        cells = [cell(figures[name]) for figures in columns.values()]
        if set(cells) != {"-"}:
            rows.append([name, *cells])
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    lines = ("".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join(lines)


def headline(runs: Sequence[Run]) -> list[Run]:
    return [run for run in runs if run.scenario in STANDARD] or list(runs)


def summaries(runs: Sequence[Run]) -> dict[str, dict[str, float]]:
    """The headline figures, then each scenario's. The halves of a scenario are kept apart."""
    both = len({run.half for run in runs} - {None}) > 1
    groups = _grouped(
        runs, lambda run: f"{run.scenario}/{run.half}" if both and run.half else run.scenario
    )
    each = {name: mean_summary(own) for name, own in groups.items()} if len(groups) > 1 else {}
    return {"overall": mean_summary(headline(runs))} | each


def as_text(runs: Sequence[Run]) -> str:
    lines = [table(summaries(runs))]
    if (count := len({run.perturbation for run in runs})) > 1:
        lines.append(f"Each figure is the mean of {count} runs.")
    plain = [run for run in runs if run.scenario == "plain" and run.visible.any()]
    success = [
        (mean([run.success() for run in own]), name)
        for name, own in _grouped(plain, lambda run: run.sequence).items()
    ]
    if len(success) > 1:
        lines.append("\nLowest success:")
        lines += [f"  {value:.3f}  {name}" for value, name in sorted(success)[:WORST]]
    wrong = [
        (mean([run.confident_off_target.sum() for run in own]), name)
        for name, own in _grouped(runs, _trial_name).items()
    ]
    if worst := sorted((row for row in wrong if row[0]), reverse=True)[:WORST]:
        lines.append("\nMost frames TRACKING the wrong thing:")
        lines += [f"  {math.ceil(frames):5}  {name}" for frames, name in worst]
    return "\n".join(lines)


def _trial_name(run: Run) -> str:
    scene = f" {run.number}, {run.half}" if run.half else ""
    return f"{run.sequence} ({run.scenario}{scene})"


def _grouped(runs: Sequence[Run], key: Callable[[Run], str]) -> dict[str, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return groups


def as_json(
    runs: Sequence[Run], metadata: Mapping[str, str], official: Columns | None = None
) -> str:
    """`official` has a benchmark's own figures, under its name."""

    def known(figures: Mapping[str, float]) -> dict[str, float | None]:
        return {name: None if math.isnan(value) else value for name, value in figures.items()}

    columns = {**(official or {}), **(summaries(runs) if runs else {})}
    report = {
        **metadata,
        "figures": {name: known(figures) for name, figures in columns.items()},
        "runs": [
            {name: getattr(run, name) for name in RUN_FIELDS} | known(summary([run]))
            for run in runs
        ],
    }
    return json.dumps(report, indent=1) + "\n"
