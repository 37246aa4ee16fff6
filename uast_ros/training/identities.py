"""Training examples for re-identification: groups of similar objects, each seen twice."""

from __future__ import annotations

import math
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from uast_ros.boxes import PATCH_MARGIN, Array, Box
from uast_ros.engines.exposure import MAX_PATCH_GAIN, brightened, brightness
from uast_ros.training import augment
from uast_ros.training.augment import Placement, spread, turned
from uast_ros.training.cache import load_thumbnails
from uast_ros.training.patches import Patch, Sprite, Track, bounds
from uast_ros.training.recipe import Recipe

CANDIDATES = 96  # Objects from which a group of similar colours is picked.
MOST_BLUR = 3  # Pixels of motion blur, each way.
DARK_EXPOSURES = 0.04, 0.5
BACKGROUNDS = 4  # That a group shares, so that different objects appear on the same one.
NEIGHBOURS = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]) * 0.95


class Group(NamedTuple):
    patches: Array  # (objects, 2, rows, columns, 3)
    identities: Array  # A number for each object. Equal numbers in a batch are not negatives.


class Subject(NamedTuple):
    """Two pictures of one object."""

    identity: int
    sprites: list[Sprite]  # One that has an alpha channel is to be pasted on a background.
    video: bool


class Camera(NamedTuple):
    """What all the patches of a group have in common."""

    colours: Array
    dark: bool  # Whether most of the views are in poor light.
    resolution: float
    angle: float
    backgrounds: list[Array]


class Identities:
    """An endless data set. A group depends only on the recipe's seed and its own index."""

    def __init__(self, recipe: Recipe, datasets: list[list[Track]]) -> None:
        self.seed, self.settings = recipe.seed, recipe.reid
        self.size, self.shares = recipe.architecture.patch_size, recipe.shares
        self.tracks = [track for tracks in datasets for track in tracks]
        ends = np.cumsum([len(tracks) for tracks in datasets])
        self.datasets = np.split(np.arange(len(self.tracks)), ends[:-1])  # Of tracks' numbers.
        self.categories = [self._by_category(numbers) for numbers in self.datasets]
        colours, self.backgrounds = [], []
        for track in self.tracks:
            sprite = track[0].in_place()
            colours.append(_mean_colours(sprite))
            if len(_room_beside(sprite)):
                self.backgrounds.append(track[0])
        self.colours = np.array(colours)

    @classmethod
    def load(cls, recipe: Recipe, root: Path) -> Identities:
        return cls(recipe, [load_thumbnails(dataset, root) for dataset in recipe.data])

    def __getitem__(self, index: int) -> Group:
        rng, settings = np.random.default_rng([self.seed, index]), self.settings
        numbers, category = self._members(rng)
        subjects: list[Subject] = []
        for number in numbers:
            decoy = self._decoy(rng, subjects[-1]) if subjects else None
            subjects.append(decoy or self._subject(rng, number, category))
        colours = augment.scene_colours(rng, grey=settings.grey)
        camera = Camera(
            colours,
            rng.random() < settings.dark,
            rng.uniform(0.3, 0.8) if rng.random() < settings.low_resolution else 1.0,
            rng.uniform(-math.pi, math.pi) if rng.random() < 0.06 else 0.0,
            [self._background(rng) for _ in range(BACKGROUNDS)],
        )
        patches = [
            [self._patch(rng, sprite, subject.video, camera) for sprite in subject.sprites]
            for subject in subjects
        ]
        return Group(np.array(patches), np.array([subject.identity for subject in subjects]))

    def _by_category(self, numbers: Array) -> dict[str, Array]:
        found = defaultdict(list)
        for number in numbers:
            for category in {patch.category for patch in self.tracks[number]}:
                found[category].append(number)
        return {category: np.array(members) for category, members in found.items()}

    def _members(self, rng: Generator) -> tuple[list[int], str]:
        """Tracks of one data set, and of one category if that has enough; and the category."""
        source, count = rng.choice(len(self.datasets), p=self.shares), self.settings.group_size
        track = self.tracks[rng.choice(self.datasets[source])]
        category = track[rng.integers(len(track))].category
        pool = self.categories[source][category]
        if len(pool) < count:
            pool = self.datasets[source]
        numbers = rng.choice(pool, min(len(pool), max(CANDIDATES, count)), replace=False)
        if rng.random() < self.settings.similar_colours:
            numbers = numbers[
                abs(self.colours[numbers] - self.colours[numbers[0]]).sum(1).argsort()
            ]
        return np.resize(numbers, count).tolist(), category

    def _subject(self, rng: Generator, number: int, category: str) -> Subject:
        track, settings = self.tracks[number], self.settings
        frames = [i for i, patch in enumerate(track) if patch.category == category]
        first = frames[rng.integers(len(frames))] if frames else int(rng.integers(len(track)))
        gap = settings.near_gap if rng.random() < settings.near else len(track)
        others = [i for i in range(len(track)) if 0 < abs(i - first) <= gap] or [first]
        patches, video = (track[first], track[others[rng.integers(len(others))]]), len(track) > 1
        if not video and rng.random() < settings.part:
            return Subject(number, [augment.part_of(rng, track[0].in_place())] * 2, video)
        return Subject(number, [self._sprite(rng, patch) for patch in patches], video)

    def _sprite(self, rng: Generator, patch: Patch) -> Sprite:
        pasted = self.settings.pasted_masked if patch.cutout else self.settings.pasted_unmasked
        return patch.cut_free() if rng.random() < pasted else patch.in_place()

    def _decoy(self, rng: Generator, other: Subject) -> Subject | None:
        """Sometimes, a hard negative made from another subject: that in other colours, or the
        background beside it."""
        chance, seed = rng.random(), int(rng.integers(2**32))
        if other.identity < 0 or chance >= self.settings.repainted + self.settings.beside:
            return None
        if chance < self.settings.repainted:
            sprites = [augment.repainted(np.random.default_rng(seed), s) for s in other.sprites]
            return Subject(-1 - seed, sprites, other.video)
        beside = _beside(rng, other.sprites[0])
        return Subject(-1 - seed, [beside] * 2, video=False) if beside else None

    def _background(self, rng: Generator) -> Array:
        if self.backgrounds:
            sprite = self.backgrounds[rng.integers(len(self.backgrounds))].in_place()
            if beside := _beside(rng, sprite):
                return self._rendered(rng, beside, np.eye(2), 0.1)
        # Every picture is a tight crop of its object, so only a plain colour is left.
        return np.full((self.size, self.size, 3), rng.integers(0, 256, 3), np.uint8)

    def _patch(self, rng: Generator, sprite: Sprite, video: bool, camera: Camera) -> Array:
        """The object as a tracker would cut it out: turned, badly boxed, covered and relit."""
        settings = self.settings
        change = settings.video_change if video else 1.0
        tumbled = rng.random() < change * settings.tumbled
        angle = camera.angle + rng.normal(0, 1.0 if tumbled else 0.15 * change)
        view = turned(angle, change * rng.normal(0, 0.1), rng.random() < 0.25)
        error = settings.box_error * rng.uniform(0.3, 1.7)
        patch = self._rendered(rng, sprite, view, error, 0 if video else settings.bend)
        pasted, occluded = patch.shape[2] == 4, rng.random() < settings.occluded
        if pasted:
            opacity = patch[..., 3] / np.float32(255)
            colour, behind = cv2.cvtColor(patch, cv2.COLOR_BGRA2BGR), self._scenery(rng, camera)
            patch = cv2.blendLinear(colour, behind, opacity, 1 - opacity)
        if occluded:
            covered = slice(round(self.size * rng.uniform(0.15, 0.45)))
            np.rot90(patch, int(rng.integers(4)))[covered] = self._scenery(rng, camera)[covered]
        colours = camera.colours
        if rng.random() < settings.new_light:
            colours = colours * spread(rng, 0.45) * np.exp(rng.normal(0, 0.06, (3, 1)))
        patch = augment.relit(rng, patch, colours)
        dark = camera.dark and rng.random() < 0.6
        exposure = math.exp(rng.uniform(*np.log(DARK_EXPOSURES))) if dark else 1.0
        if dark:
            dimmed = cv2.transform(patch, exposure * np.diag(np.exp(rng.normal(0, 0.06, 3))))
            patch = augment.noisy(rng, dimmed, 1, rng.uniform(0, 1.5))
        if (camera.colours == camera.colours[0]).all():  # A grey camera has no colour cast.
            patch = cv2.cvtColor(patch[..., 1], cv2.COLOR_GRAY2BGR)
        # The tracker brightens by the surroundings too, which lie outside this patch.
        level = max(brightness(patch), exposure * rng.uniform(50, 130))
        patch = brightened(patch, level, MAX_PATCH_GAIN)
        return augment.damaged(rng, patch, camera.resolution * spread(rng, 0.2), MOST_BLUR)

    def _scenery(self, rng: Generator, camera: Camera) -> Array:
        return cv2.flip(camera.backgrounds[rng.integers(BACKGROUNDS)], int(rng.integers(-1, 2)))

    def _rendered(
        self, rng: Generator, sprite: Sprite, view: Array, error: float, bend: float = 0
    ) -> Array:
        """The patch around a box whose sides are off by about `error` of its size."""
        box = bounds(sprite.outline @ view.T)
        size = np.maximum(box[2:], 1)
        centre = box.centre + size * rng.normal(0, 0.6 * error, 2)
        scale = self.size / (PATCH_MARGIN * size * np.exp(rng.normal(0, error, 2)))
        linear, shift = scale[:, None] * view, self.size / 2 - scale * centre
        border = cv2.BORDER_CONSTANT if sprite.pixels.shape[2] == 4 else cv2.BORDER_REPLICATE
        if bend:
            placed = Placement(sprite, linear, shift, augment.random_waves(rng, bend))
            return placed.render(range(self.size), range(self.size), border)
        # A plain warp is several times as quick. It counts from pixels' centres, not their corners.
        matrix = np.column_stack([linear, shift + (linear.sum(1) - 1) / 2])
        return cv2.warpAffine(sprite.pixels, matrix, (self.size, self.size), borderMode=border)


def _mean_colours(sprite: Sprite) -> Array:
    """Of the upper and the lower half of the object's middle."""
    x, y, w, h = map(int, sprite.box.grown(0.6).clipped(*sprite.pixels.shape[1::-1]))
    middle = sprite.pixels[y : y + max(h, 1), x : x + max(w, 1)]
    return cv2.resize(middle, (1, 2), interpolation=cv2.INTER_AREA).ravel().astype(int)


def _room_beside(sprite: Sprite) -> Array:
    """The shifts that put the object's box next to itself, and still inside the picture."""
    box: Box = sprite.box
    shifts = NEIGHBOURS * box[2:]
    corners = shifts + box[:2]
    inside = (corners >= 0) & (corners + box[2:] <= sprite.pixels.shape[1::-1])
    return np.asarray(shifts[inside.all(1)])


def _beside(rng: Generator, sprite: Sprite) -> Sprite | None:
    shifts = _room_beside(sprite)
    if not len(shifts):
        return None
    pixels = np.ascontiguousarray(sprite.pixels[..., :3])
    return Sprite(pixels, sprite.outline + shifts[rng.integers(len(shifts))])
