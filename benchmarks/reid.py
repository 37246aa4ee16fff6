"""How well a model's embedding tells apart 300 people of Market-1501 that it has not trained on.

    uast fetch market1501
    python benchmarks/reid.py [MODEL ...] [--data FOLDER]

Each person has two views from one camera. Every first view is compared with every second view,
through the tracker's own code. The threshold keeps 90% of the comparisons of a person with
themselves, and the figure is the share of the others that pass it.
"""

from __future__ import annotations

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from uast_ros import Frame
from uast_ros.boxes import Array
from uast_ros.bundle import Bundle
from uast_ros.cli.train import DATA
from uast_ros.engines.select import open_engine
from uast_ros.media.datasets.identities import MARKET_BOX
from uast_ros.media.images import read_image
from uast_ros.tracking.searcher import Searcher

PEOPLE, KEPT = 300, 0.9
BOX = MARKET_BOX.moved(128 + 128j)  # In the middle tile of a scene.
TEST_SPLIT = "market1501/Market-1501-v15.09.15/bounding_box_test"


def unchanged(image: Array) -> Array:
    return image


def grey(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def darker_and_warmer(image: Array) -> Array:
    return cv2.transform(image, 0.6 * np.diag([0.9, 1.0, 1.1]))


def small(image: Array) -> Array:
    """As if the person were 24 pixels tall."""
    return cv2.resize(cv2.resize(image, (60, 72), interpolation=cv2.INTER_AREA), (320, 384))


# What is done to the first and to the second view.
CONDITIONS = {
    "colour": (unchanged, unchanged),
    "grey": (grey, grey),
    "change of light": (unchanged, darker_and_warmer),
    "24 px tall": (small, small),
}


def two_views(folder: Path) -> tuple[list[list[Array]], Array]:
    """The first and the last picture of each person from one camera, and that camera."""
    rng, views, cameras = np.random.default_rng(0), [], []
    people: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted(folder.glob("[0-9]*.jpg")):
        people[path.name[:4]][path.name[5:7]].append(path)
    scenery = [path for paths in people.pop("0000").values() for path in paths]
    twice = {name: [c for c in seen if len(seen[c]) > 1] for name, seen in people.items()}
    for person in rng.permutation([name for name in twice if twice[name]])[:PEOPLE]:
        cameras.append(rng.choice(twice[person]))
        paths = people[person][cameras[-1]]
        views.append([in_a_scene(path, scenery, rng) for path in (paths[0], paths[-1])])
    return views, np.array(cameras)


def in_a_scene(path: Path, scenery: list[Path], rng: np.random.Generator) -> Array:
    """The crop amid a patchwork of the data set's false detections, which is new for each view."""
    tiles = [read_image(scenery[index]) for index in rng.integers(len(scenery), size=15)]
    tiles[7] = read_image(path)
    return np.vstack([np.hstack(tiles[row : row + 5]) for row in (0, 5, 10)])


def measure(model: str, views: list[list[Array]], cameras: Array) -> None:
    def embedded(view: int, change: Callable[[Array], Array]) -> Array:
        frames = (Frame.from_array(change(pair[view])) for pair in views)
        return np.array([searcher.describe(frame, BOX).embedding for frame in frames])

    bundle = Bundle.load(model)
    engine = open_engine(bundle, "cpu", "auto", 1)[0]
    searcher = Searcher(engine, bundle.architecture)
    strangers = ~np.eye(len(views), dtype=bool)
    same_camera = strangers & np.equal.outer(cameras, cameras)
    print(f"{model}: right one first; strangers that pass, all and same camera; median similarity")
    for name, (first, second) in CONDITIONS.items():
        similarity = embedded(0, first) @ embedded(1, second).T
        own = similarity.diagonal()
        passing = similarity >= np.quantile(own, 1 - KEPT)
        print(
            f"  {name:16} {np.mean(similarity.argmax(1) == np.arange(len(views))):.2f}; "
            f"{passing[strangers].mean():.1%}, {passing[same_camera].mean():.1%}; "
            f"own {np.median(own):.2f}, strangers {np.median(similarity[strangers]):.2f}"
        )
    frame, pooled = Frame.from_array(views[0][0]), np.zeros(1, np.float32)
    start = time.process_time()
    for _ in range(1000):
        engine.embed(frame, BOX, pooled)
    print(f"  the patch and its network take {time.process_time() - start:.3f} ms of CPU time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["default", "fast"])
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    views, cameras = two_views(options.data / TEST_SPLIT)
    for model in options.models:
        measure(model, views, cameras)
