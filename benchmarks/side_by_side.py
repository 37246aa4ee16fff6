"""Accuracy, gating and speed beside the peers: one thread each, taking turns on each frame."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path

import cv2
from peers import PEERS
from tqdm import tqdm

from uast_ros import Tracker
from uast_ros.evaluation import report
from uast_ros.evaluation.metrics import summary
from uast_ros.evaluation.plots import plot
from uast_ros.evaluation.runner import TrackerLike, run_trial
from uast_ros.evaluation.scenarios import SCENARIOS, STANDARD, trials
from uast_ros.media.footage import find_sequences

TRACKERS: dict[str, Callable[[Path], TrackerLike]] = {
    "uast": lambda _: Tracker(device="cpu"),
    "uast-fast": lambda _: Tracker("fast", "cpu"),
    "uast-fast-float32": lambda _: Tracker("fast", "cpu", precision="float32"),
    "uast-float32": lambda _: Tracker(device="cpu", precision="float32"),
    "uast-paper-loop": lambda _: Tracker(device="cpu", loop="paper"),
    **PEERS,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("peer_models", type=Path, help="a folder of the peers' model files")
    parser.add_argument("--trackers", nargs="+", default=list(TRACKERS), choices=TRACKERS)
    parser.add_argument("--scenarios", nargs="+", default=STANDARD, choices=SCENARIOS)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    trackers = [TRACKERS[name](options.peer_models) for name in options.trackers]
    planned = trials(find_sequences(options.footage), options.scenarios)
    results = [run_trial(trial, trackers) for trial in tqdm(planned, disable=None)]
    runs = dict(zip(options.trackers, zip(*results, strict=True), strict=True))
    print(report.table({name: summary(own) for name, own in runs.items()}))
    if options.plot:
        plot(runs, options.plot)


if __name__ == "__main__":
    main()
