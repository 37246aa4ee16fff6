"""How the pipeline says what is wrong. The node and the replay each show it in their own way."""

from __future__ import annotations

from typing import Protocol

from uast_ros.tracking.estimate import Estimate, State


class Health(Protocol):
    """A `subject` names a kind of problem, so that repeats of it can be held back."""

    def info(self, text: str) -> None:
        """Log a normal event, such as a start."""

    def log(self, subject: str, text: str) -> None:
        """Log a warning that is over as soon as it is said, such as a refused request."""

    def warn(self, subject: str, text: str, *, error: bool = False) -> None:
        """Log a problem that the user should mend, and show it in the diagnostics."""


def log_doubts(health: Health, before: list[Estimate], estimates: list[Estimate]) -> None:
    """Names the targets that have just stopped TRACKING, or whose edges are unsure."""
    were_tracking = {estimate.id for estimate in before if estimate.state is State.TRACKING}
    for estimate in estimates:
        name = repr(estimate.id)
        if estimate.id in were_tracking and estimate.state is not State.TRACKING:
            text = f"{name} is {estimate.state.name}, with certainty {estimate.certainty:.2f}"
            health.log(f"state {name}", text)
        if estimate.box_certainty < 0.5:  # The warning of the paper's Algorithm 1.
            text = f"{name} has unsure edges: C is {estimate.box_certainty:.2f}"
            health.log(f"edges {name}", text)
