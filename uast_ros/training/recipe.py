"""Recipes: all that decides a training run, read from YAML."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import yaml

from uast_ros.architecture import Architecture
from uast_ros.boxes import Array
from uast_ros.errors import InputError
from uast_ros.media.datasets import LAYOUTS
from uast_ros.model.loss import LossSettings
from uast_ros.settings import from_mapping

RECIPES = Path(__file__).parent / "recipes"


@dataclass(frozen=True)
class DataSet:
    layout: str
    images: str  # Paths are relative to the data folder.
    labels: str
    share: float = 1.0  # Of all pairs, relative to the other data sets' shares.

    def __post_init__(self) -> None:
        if self.layout not in LAYOUTS:
            raise ValueError(f"layout {self.layout!r} is none of {', '.join(LAYOUTS)}")
        if self.share <= 0:
            raise ValueError("share must be positive")


@dataclass(frozen=True)
class PairSettings:
    negative: float = 0.08  # Share of pairs whose search shows another object of the same kind.
    kin_score: float = 0.12  # What that object should score, relative to the target.
    repainted: float = 0.08  # Share with the object recoloured: in one crop, it is another.
    repainted_score: float = 0.75  # Light changes colours too, so the embedding decides.
    occluded: float = 0.22
    pasted_still: float = 0.75  # Share of masked objects that are moved to another background.
    pasted_video: float = 0.35
    framed: float = 0.5  # Share of small photographs that get another picture around them.
    moved: float = 0.2  # Share of first templates on another background than the search's.
    rivals: float = 0.25  # Share of unpasted scenes that get other objects pasted in.
    jostled: float = 0.25  # Share of those objects that touch the target.
    part: float = 0.08  # Share of unpasted stills where only a part of the object is the target.
    habit: float = 0.3  # Share of pairs whose boxes are all drawn looser or tighter.
    far_zoom: float = 0.35  # Share of searches at up to twice or half the expected size.
    turned_round: float = 0.15  # Share of searches that mirror the template.
    tumbled: float = 0.2  # Share of searches that are turned far from the first template.
    low_resolution: float = 0.3
    bend: float = 6.5  # Crop pixels.
    video_change: float = 0.6  # Video brings its own change of view, so it gets less added.
    max_frame_gap: int = 60  # Of the frames that a layout keeps.
    recent: float = 0.65  # Share of pairs with a recent template; the rest repeat the first.
    recent_gap: int = 15  # Frames, at most, between it and the search.
    recent_error: float = 0.11  # Spread of its box's errors, as a share of the size.
    recent_adrift: float = 0.2  # Share of recent templates whose box is slipping off, or covered.
    recent_wrong: float = 0.08  # Share of recent templates that show another object.
    # These shares are 0 unless a recipe asks, so that older recipes keep giving the same pairs.
    marked: float = 0.0  # Pairs with a crosshair, a frame or text burnt into the picture.
    thin: float = 0.0  # Pairs of a rod, of up to 50:1, that may turn.
    twin: float = 0.0  # Searches in which a copy of the target touches it.
    scene_cut: float = 0.0  # Searches that show another scene altogether.
    faded: float = 0.0  # Searches that have faded, most of them to nothing but noise.
    tiny: float = 0.0  # Pairs whose target is about 4 to 12 pixels across.


@dataclass(frozen=True)
class ReidSettings:
    """How groups of objects are made for re-identification. Most are shares, from 0 to 1."""

    group_size: int = 8  # Objects of one category that are told apart from each other.
    similar_colours: float = 0.4  # Groups that are picked for having nearly the same colours.
    grey: float = 0.25  # Groups seen by a grey or thermal camera.
    dark: float = 0.14  # Groups of which most views are in poor light.
    low_resolution: float = 0.3  # Groups whose objects are about 10 to 30 pixels across.
    repainted: float = 0.06  # Objects that are another of the group in other colours.
    beside: float = 0.14  # Objects that are only the background beside another.
    part: float = 0.12  # Stills of which only a part is the object.
    near: float = 0.4  # Objects whose two views are close in time,
    near_gap: int = 4  # at most this many of the kept frames apart.
    pasted_masked: float = 0.75  # Views of masked objects that get another background.
    pasted_unmasked: float = 0.3  # The same for other objects, cut out along their box.
    occluded: float = 0.12  # Views with one side covered.
    tumbled: float = 0.2  # Views that are turned far.
    new_light: float = 0.2  # Views with a large change of exposure and white balance.
    box_error: float = 0.08  # The spread of a box's errors, as a share of its size.
    bend: float = 3.0  # Patch pixels by which stills are bent, to stand in for a change of pose.
    video_change: float = 0.4  # Video brings its own change of view, so it gets less added.

    def __post_init__(self) -> None:
        if self.group_size < 2:
            raise ValueError("group_size must be at least 2")


@dataclass(frozen=True)
class Recipe:
    data: list[DataSet]
    steps: int
    task: str = "tracking"  # Or reid, which trains the re-identification network and no other.
    batch_size: int = 32  # Of all processes together.
    seed: int = 0
    pretrained: str = "timm/mobilenetv4_conv_small.e2400_r224_in1k"  # Hub name, or a file.
    frozen_stages: int = 2  # Of the backbone, from its input.
    frozen_steps: int = 0  # For which the other stages are frozen too.
    optimiser: str = "adamw"  # Or sgd, with a momentum of 0.9.
    learning_rate: float = 3e-3  # The peak: it rises over the warm-up, then falls linearly to 0,
    final_rate: float = 0.0  # or exponentially to this, if it is given.
    backbone_rate: float = 0.1  # Relative, for stages that are not frozen.
    warmup_steps: int = 100
    weight_decay: float = 0.02
    architecture: Architecture = field(default_factory=Architecture)
    pairs: PairSettings = field(default_factory=PairSettings)
    loss: LossSettings = field(default_factory=LossSettings)
    reid: ReidSettings = field(default_factory=ReidSettings)

    def __post_init__(self) -> None:
        if not self.data:
            raise ValueError("data lists no data set")
        for name in ("steps", "batch_size", "learning_rate", "warmup_steps"):
            if getattr(self, name) <= 0:
                raise ValueError(f"{name} must be positive")
        if self.optimiser not in ("adamw", "sgd"):
            raise ValueError(f"optimiser must be adamw or sgd, not {self.optimiser!r}")
        if self.task not in ("tracking", "reid"):
            raise ValueError(f"task must be tracking or reid, not {self.task!r}")
        if self.task == "reid" and not self.architecture.patch_size:
            raise ValueError("task reid needs an architecture with a patch_size")

    @property
    def shares(self) -> Array:
        """The chance of drawing from each data set."""
        shares = np.array([dataset.share for dataset in self.data])
        return np.asarray(shares / shares.sum())

    def rate_at(self, step: int) -> float:
        rise, fall = (step + 1) / self.warmup_steps, 1 - step / self.steps
        if self.final_rate:
            gone = max(step - self.warmup_steps, 0) / max(self.steps - self.warmup_steps, 1)
            fall = (self.final_rate / self.learning_rate) ** gone
        return self.learning_rate * min(rise, fall)


def shipped_recipes() -> dict[str, Path]:
    paths = sorted(RECIPES.rglob("*.yaml"))
    return {str(path.relative_to(RECIPES).with_suffix("")): path for path in paths}


def load_recipe(name: str, start: Architecture | None = None) -> Recipe:
    """A shipped recipe by name, or a YAML file. One with `base:` changes another's settings.

    What it leaves unsaid of the architecture is as in `start`, the model that it goes on from.
    """
    values = _merged({"architecture": asdict(start)} if start else {}, _read(name, Path()))
    return from_mapping(Recipe, values, f"recipe {name}")


def _read(name: str, folder: Path, children: tuple[Path, ...] = ()) -> dict[str, object]:
    shipped = shipped_recipes()
    path = shipped.get(name, folder / name).resolve()
    if not path.is_file():
        raise InputError(f"recipe {name} is neither a file nor one of: {', '.join(shipped)}")
    if path in children:
        raise InputError(f"recipe {name} is its own base")
    try:
        values = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold settings, as `name: value`")
    if "base" not in values:
        return values
    return _merged(_read(str(values.pop("base")), path.parent, (*children, path)), values)


def _merged(base: dict[str, object], values: dict[str, object]) -> dict[str, object]:
    merged = dict(base)
    for key, value in values.items():
        old = merged.get(key)
        merged[key] = old | value if isinstance(old, dict) and isinstance(value, dict) else value
    return merged
