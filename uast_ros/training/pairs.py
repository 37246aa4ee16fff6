"""Training pairs: a template, and a search crop that is as unlike it as in real tracking."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from uast_ros.boxes import Array, Box, template_window
from uast_ros.training import augment
from uast_ros.training.augment import Placement, spread, turned
from uast_ros.training.cache import load_tracks
from uast_ros.training.patches import Patch, Sprite, Track, bounds, rounded
from uast_ros.training.recipe import Recipe

# Cells around a template. In tracking it is cut from a search crop's map, far from its padding.
MARGIN = 1
ABSENT = Box(0, 0, 0, 0)
STRAIGHT = np.zeros((3, 2, 2))


class Pair(NamedTuple):
    templates: Array  # Crops with a margin: the first sight, and a recent one if recipes ask.
    template_boxes: Array  # Of the target in each, from the margin's inner corner.
    search: Array
    box: Array  # Of the target in the search crop, or ABSENT.
    identity: np.float32  # 1 if the box holds the target, and less for another of its kind.


class Shot(NamedTuple):
    sprite: Sprite
    backdrop: Sprite | None  # What a cut-out is pasted on.


class Cast(NamedTuple):
    """Who appears in a pair."""

    target: Patch
    kin: list[Patch]  # Others of the target's category.
    first: Shot
    recent: Shot | None
    sought: Shot
    video: bool
    identity: float  # What `sought` should score, relative to the target itself.


class Pairs:
    """An endless data set. A pair depends only on the recipe's seed and its own index."""

    def __init__(self, recipe: Recipe, datasets: list[list[Track]]) -> None:
        self.seed, self.settings = recipe.seed, recipe.pairs
        self.template_size = recipe.architecture.template_size
        self.stride = recipe.architecture.stride
        self.search_size = recipe.architecture.search_size
        self.datasets = datasets
        shares = np.array([dataset.share for dataset in recipe.data])
        self.shares = shares / shares.sum()
        everything = [track for tracks in datasets for track in tracks]
        self.cutouts = [track for track in everything if track[0].cutout]
        self.backgrounds = [track for track in everything if not track[0].cutout] or everything
        self.kin: list[dict[str, list[Track]]] = [defaultdict(list) for _ in datasets]
        for kin, tracks in zip(self.kin, datasets, strict=True):
            for track in tracks:
                kin[track[0].category].append(track)

    @classmethod
    def load(cls, recipe: Recipe, root: Path) -> Pairs:
        return cls(recipe, [load_tracks(dataset, root) for dataset in recipe.data])

    def __getitem__(self, index: int) -> Pair:
        rng, settings = np.random.default_rng([self.seed, index]), self.settings
        cast = self._cast(rng)
        change = settings.video_change if cast.video else 1.0
        mirror = rng.random() < 0.5
        angle = rng.uniform(-math.pi, math.pi) if rng.random() < 0.06 else 0.0
        templates = [self._template(rng, cast.first, turned(angle, 0, mirror), change, 0.025)]

        mirror ^= rng.random() < settings.turned_round
        angle += change * rng.normal(0, 0.7 if rng.random() < settings.tumbled else 0.13)
        stretch = math.exp(change * rng.normal(0, 0.15))
        view = turned(angle, change * rng.normal(0, 0.1), mirror) * [[stretch], [1 / stretch]]
        if cast.recent:
            near = turned(change * rng.normal(0, 0.1)) @ view
            error = settings.recent_error * rng.uniform(0.2, 1.5)
            adrift = rng.random() < settings.recent_adrift
            templates.append(self._template(rng, cast.recent, near, change, error, adrift))
        sought = self._as_search(rng, cast.sought.sprite, view, change)
        rivals = self._rivals(rng, cast.target, cast.kin, crowded=bool(cast.sought.backdrop))
        search = self._scene(rng, sought, cast.sought.backdrop, self.search_size, rivals)
        absent = rng.random() < settings.occluded and self._occlude(rng, search, sought.box)

        colours = augment.scene_colours(rng)
        resolution = rng.uniform(0.25, 0.7) if rng.random() < settings.low_resolution else 1.0
        if abs(np.linalg.det(sought.linear)) > 4:  # It was small to begin with.
            resolution = 1.0
        search, *crops = (
            augment.damaged(rng, augment.relit(rng, crop, colours), resolution * spread(rng, 0.2))
            for crop in (search, *(crop for crop, _ in templates))
        )
        taken = [0, -1] if settings.recent else [0]
        boxes = np.array([box for _, box in templates], np.float32)[taken]
        label = np.array(ABSENT if absent else sought.box, np.float32)
        return Pair(np.stack(crops)[taken], boxes, search, label, np.float32(cast.identity))

    def _cast(self, rng: Generator) -> Cast:
        def near(frame: int, gap: int) -> int:
            return int(rng.integers(max(frame - gap, 0), min(frame + gap + 1, len(track))))

        settings = self.settings
        source = rng.choice(len(self.datasets), p=self.shares)
        track = self.datasets[source][rng.integers(len(self.datasets[source]))]
        start = int(rng.integers(len(track)))
        now, video = near(start, settings.max_frame_gap), len(track) > 1
        kin = [_any(rng, self.kin[source][track[0].category]) for _ in range(3)]
        kin = [patch for patch in kin if not any(patch is own for own in track)]

        pasted = settings.pasted_video if video else settings.pasted_still
        place = self._somewhere(rng) if track[0].cutout and rng.random() < pasted else None
        part = not video and not place and rng.random() < settings.part
        negative = bool(kin) and rng.random() < settings.negative
        sought = _shot(kin.pop() if negative else track[now], place)
        if part and not negative:
            sought = Shot(_part_of(rng, sought.sprite), None)

        def earlier(patch: Patch, moved: float) -> Shot:
            """A background that always came along would be tracked in place of the target."""
            if part and not negative and patch is track[now]:
                return sought
            if rng.random() >= moved:
                return _shot(patch, place)
            return _shot(patch, None if place and rng.random() < 0.5 else self._somewhere(rng))

        recent = None
        if rng.random() < settings.recent:
            wrong = kin and rng.random() < settings.recent_wrong
            then = kin[0] if wrong else track[near(now, settings.recent_gap)]
            recent = earlier(then, settings.moved / 2)
        first = earlier(track[start], settings.moved)
        if rng.random() < settings.habit:
            margins = rng.normal(0, 0.1, 4) + np.tile(rng.normal(0, 0.1, 2), 2)
            first, sought = _redrawn(first, margins), _redrawn(sought, margins)
            recent = recent and _redrawn(recent, margins)
        identity = settings.kin_score if negative else 1.0
        if not negative and rng.random() < settings.repainted:
            # With the same paint in all crops it is the target, or paint itself would tell.
            seed = int(rng.integers(2**32))
            before, now_too = rng.permutation([True, rng.random() < 0.35])
            identity = 1.0 if before == now_too else settings.repainted_score
            if before:
                first, recent = _repainted(first, seed), recent and _repainted(recent, seed)
            if now_too:
                sought = _repainted(sought, seed)
        return Cast(track[start], kin, first, recent, sought, video, identity)

    def _somewhere(self, rng: Generator) -> Sprite:
        return _any(rng, self.backgrounds).in_place()

    def _placed(
        self, sprite: Sprite, view: Array, zoom: float, centre: Array, waves: Array
    ) -> Placement:
        """At `zoom` times the size that the tracker's own crop would give it."""
        box = bounds(sprite.outline @ view.T)
        scale = zoom * self.template_size / np.array(template_window(box)[2:])
        return Placement(sprite, scale[:, None] * view, centre - scale * box.centre, waves)

    def _template(
        self,
        rng: Generator,
        shot: Shot,
        view: Array,
        change: float,
        error: float,
        adrift: bool = False,
    ) -> tuple[Array, Box]:
        """A crop around a box whose sides are off by about `error`, and that box."""
        waves = augment.random_waves(rng, change * self.settings.bend * rng.random())
        margin = MARGIN * self.stride
        between = rng.uniform(-0.5, 0.5, 2) * (rng.random() < 0.7)  # Cells do not follow the box.
        centre = self.template_size / 2 + margin + between * self.stride
        true = self._placed(shot.sprite, view, 1.0, centre, waves).box
        size: Array = np.array(true[2:]) * np.exp(
            rng.normal(0, error, 2) + rng.normal(0, error / 2)
        )
        zoom = self.template_size / template_window(Box(0, 0, *size)).area ** 0.5
        zoom *= math.exp(rng.normal(0, error / 2))
        slack = abs(size - true[2:]) / 2  # A box that is too large or small errs on one side.
        off = slack * rng.uniform(-1, 1, 2) + size * rng.normal(0, error / 4, 2)
        covered = adrift and rng.random() < 0.5
        if adrift and not covered:
            off += size * rng.normal(0, 0.25, 2)
        placed = self._placed(shot.sprite, view, zoom, 2 * centre - true.centre - off, waves)
        crop = self._scene(rng, placed, shot.backdrop, self.template_size + 2 * margin, [])
        if covered:
            self._occlude(rng, crop, placed.box)
        return crop, Box.around(*(centre - margin), *(size * zoom))

    def _as_search(self, rng: Generator, sprite: Sprite, view: Array, change: float) -> Placement:
        zoom = spread(rng, 0.75 if rng.random() < self.settings.far_zoom else 0.25)
        centre = self.search_size * (0.5 + rng.uniform(-0.36, 0.36, 2) * rng.choice([0.6, 1]))
        waves = augment.random_waves(rng, change * self.settings.bend * rng.random())
        return self._placed(sprite, view, zoom, centre, waves)

    def _rivals(
        self, rng: Generator, target: Patch, kin: list[Patch], crowded: bool
    ) -> list[Sprite]:
        """Other things to paste beside the target, look-alikes among them."""
        if not self.cutouts or not (crowded or rng.random() < self.settings.rivals):
            return []
        rivals = [patch.cut_free() for patch in kin[:2] if rng.random() < 0.7]
        if target.cutout and rng.random() < 0.3:
            rivals.append(augment.recoloured(rng, target.cut_free()))
        if not rivals or rng.random() < 0.3:
            rivals.append(_any(rng, self.cutouts).cut_free())
        return rivals

    def _scene(
        self,
        rng: Generator,
        target: Placement,
        backdrop: Sprite | None,
        size: int,
        rivals: list[Sprite],
    ) -> Array:
        pixels = target.sprite.pixels
        shown = pixels[..., 0].size * abs(np.linalg.det(target.linear)) / size**2
        if backdrop:
            crop = _background(rng, backdrop, size)
        elif shown < 0.8 and rng.random() < self.settings.framed:  # Padding would point to it.
            crop = _background(rng, self._somewhere(rng), size)
            opaque = Sprite(cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA), target.sprite.outline)
            replace(target, sprite=opaque).paste(crop)
        else:
            crop = target.render(range(size), range(size))
        box = target.box
        for rival in rivals:
            centre = rng.uniform(0, size, 2)
            if rng.random() < self.settings.jostled:
                side = turned(rng.uniform(0, 2 * math.pi))[0]
                centre = box.centre + side / abs(side).max() * box[2:] * rng.uniform(0.5, 1.2)
            # Behind a pasted target a rival may come close; over a real one it would hide it.
            if (abs(centre - box.centre) / box[2:]).max() > (0.45 if backdrop else 0.7):
                view = turned(rng.normal(0, 0.15), mirror=rng.random() < 0.5)
                self._placed(rival, view, spread(rng, 0.3), centre, STRAIGHT).paste(crop)
        if backdrop:
            target.paste(crop)
        return crop

    def _occlude(self, rng: Generator, crop: Array, box: Box) -> bool:
        """Put something in front of the target. Says whether that hides all of it."""
        if self.cutouts and rng.random() < 0.5:
            angle = rng.uniform(0, 2 * math.pi)
            centre = box.centre + turned(angle)[0] * box[2:] * rng.uniform(0.4, 0.8)
            thing = _any(rng, self.cutouts).cut_free()
            self._placed(thing, turned(0), rng.uniform(0.5, 1), centre, STRAIGHT).paste(crop)
            return False
        hidden = rng.random() < 0.35
        if hidden:
            cover = box.grown(rng.uniform(1.1, 2))
        else:  # A pole, a wall or a roof, over at most half of the target.
            axis, cut = int(rng.integers(2)), list(box.grown(rng.uniform(1.5, 4)))
            cut[axis + 2] = box[axis + 2] * rng.uniform(0.15, 0.5)
            cut[axis] = box[axis] + box[axis + 2] * rng.uniform(-0.2, 0.85)
            cover = Box(*cut)
        x, y, w, h = (int(value) for value in cover.clipped(len(crop), len(crop)))
        if w and h:
            texture = self._somewhere(rng).pixels
            crop[y : y + h, x : x + w] = cv2.resize(texture[:h, :w], (w, h))
        return hidden


def _background(rng: Generator, backdrop: Sprite, size: int) -> Array:
    middle = np.array(backdrop.pixels.shape[1::-1]) / 2 + rng.normal(0, 14, 2)
    behind = Placement(backdrop, np.eye(2), size / 2 - middle, STRAIGHT)
    return behind.render(range(size), range(size), cv2.BORDER_REFLECT)


def _any(rng: Generator, tracks: list[Track]) -> Patch:
    track = tracks[rng.integers(len(tracks))]
    return track[rng.integers(len(track))]


def _shot(patch: Patch, backdrop: Sprite | None) -> Shot:
    return Shot(patch.cut_free() if backdrop else patch.in_place(), backdrop)


def _redrawn(shot: Shot, margins: Array) -> Shot:
    """With each side of its box moved outwards by a share of the size. The network must keep to
    the box that it was given, and not to its own idea of where the object ends."""
    pixels, outline, box = shot.sprite.pixels, shot.sprite.outline, np.array(shot.sprite.box)
    near, far = np.maximum(margins, -0.3).reshape(2, 2)
    outline = box[:2] - near * box[2:] + (outline - box[:2]) * (1 + near + far)
    return Shot(Sprite(pixels, outline), shot.backdrop)


def _repainted(shot: Shot, seed: int) -> Shot:
    return Shot(augment.repainted(np.random.default_rng(seed), shot.sprite), shot.backdrop)


def _part_of(rng: Generator, sprite: Sprite) -> Sprite:
    """Users also track a part of a thing, such as a face or a torso."""
    x, y, w, h = sprite.box
    across, down = rng.uniform(0.4, 0.8, 2)
    left, top = x + w * (1 - across) * rng.uniform(0.2, 0.8), y + h * (1 - down) * rng.random()
    return Sprite(sprite.pixels, rounded(Box(left, top, w * across, h * down)))
