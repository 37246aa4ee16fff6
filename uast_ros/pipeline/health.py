"""How the pipeline says what is wrong. The node and the replay each show it in their own way."""

from __future__ import annotations

from typing import Protocol


class Health(Protocol):
    """A `subject` names a kind of problem, so that repeats of it can be held back."""

    def info(self, text: str) -> None:
        """Log a normal event, such as a start."""

    def log(self, subject: str, text: str) -> None:
        """Log a warning that is over as soon as it is said, such as a refused request."""

    def warn(self, subject: str, text: str, *, error: bool = False) -> None:
        """Log a problem that the user should mend, and show it in the diagnostics."""
