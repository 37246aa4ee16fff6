"""The rule that turns each frame's calibrated probability into the certainty that is published."""

from __future__ import annotations

CONFIRM_FRAMES = 2  # Frames in a row over the threshold before the gate opens again: no flicker.
MARGIN = 1e-3  # Keeps a certainty on its state's side of the threshold, in float32 too.


class Gate:
    """It is open exactly while a target is TRACKING."""

    def __init__(self, is_open: bool = True) -> None:
        self._frames_passed = CONFIRM_FRAMES if is_open else 0

    @property
    def is_open(self) -> bool:
        return self._frames_passed >= CONFIRM_FRAMES

    def update(self, probability: float, threshold: float) -> float:
        """Gives the certainty. The probability is 0 on a frame where the target was not seen."""
        self._frames_passed = self._frames_passed + 1 if probability >= threshold else 0
        if self.is_open:
            return max(probability, threshold + MARGIN)
        return min(probability, threshold - MARGIN)
