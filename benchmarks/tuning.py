"""What the loop's settings are worth, and how much of the success comes from having tuned them.

Each variant changes one thing. The cross-validated figure scores each fold with the variant that
is best on the other folds.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import cv2
import numpy as np

from uast_ros import Tracker
from uast_ros.evaluation.runner import run_trial
from uast_ros.evaluation.scenarios import trials
from uast_ros.evaluation.splits import folds
from uast_ros.media.footage import find_sequences
from uast_ros.tracking.config import TrackerConfig

VARIANTS = {
    "shipped": TrackerConfig(),
    "a stronger window": TrackerConfig(window_influence=0.35),
    "a faster size": TrackerConfig(size_rate=0.6),
    "free growth beside a distractor": TrackerConfig(crowded_size_rate=0.6),
    "warier learning": TrackerConfig(update_threshold=0.55, update_seconds=0.2),
    "no anchor": TrackerConfig(anchor_threshold=1.0),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    sequences = find_sequences(parser.parse_args().footage)
    cv2.setNumThreads(1)
    tracker, rows = Tracker(device="cpu"), []
    for name, tracker.config in VARIANTS.items():
        rows.append([run_trial(t, [tracker])[0].success() for t in trials(sequences, ["plain"])])
        print(f"{np.mean(rows[-1]):.3f}  {name}", flush=True)
    success = np.array(rows)
    fold = np.array(list(folds(sequence.name for sequence in sequences).values()))
    chosen = [success[:, fold != own].mean(1).argmax() for own in fold]
    print(f"{success[chosen, range(len(fold))].mean():.3f}  cross-validated")


if __name__ == "__main__":
    main()
