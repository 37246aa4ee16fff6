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
from uast_ros.training.patches import Patch, Sprite, Track, bounds
from uast_ros.training.recipe import Recipe

# Cells of context around a template, which are dropped after the backbone. In tracking, a template
# is cut from the middle of a search crop's features, so it never sees the convolutions' padding.
MARGIN = 1
ABSENT = Box(0, 0, 0, 0)
STRAIGHT = np.zeros((3, 2, 2))


class Pair(NamedTuple):
    templates: Array  # Crops with a margin: the first template, and a recent one if there is any.
    template_boxes: Array  # Of the target in each, from the margin's inner corner.
    search: Array
    box: Array  # Of the target in the search crop, or ABSENT.
    identity: np.float32  # 1 if the box holds the target, and less for another of its kind.


class ObjectView(NamedTuple):
    """One picture of an object."""

    sprite: Sprite
    background: Sprite | None  # What a cut-out is pasted on.


class PairPlan(NamedTuple):
    """Which objects a pair shows, and in which pictures."""

    target: Patch
    same_category: list[Patch]  # Others of the target's category.
    first: ObjectView
    recent: ObjectView | None
    searched: ObjectView
    video: bool
    identity: float  # What `searched` should score, relative to the target itself.


class Pairs:
    """An endless data set. A pair depends only on the recipe's seed and its own index."""

    def __init__(self, recipe: Recipe, datasets: list[list[Track]]) -> None:
        self.seed, self.settings = recipe.seed, recipe.pairs
        self.template_size = recipe.architecture.template_size
        self.stride = recipe.architecture.stride
        self.search_size = recipe.architecture.search_size
        self.datasets = datasets
        self.shares = recipe.shares
        everything = [track for tracks in datasets for track in tracks]
        self.cutouts = [track for track in everything if track[0].cutout]
        self.backgrounds = [track for track in everything if not track[0].cutout] or everything
        self.categories: list[dict[str, list[Track]]] = [defaultdict(list) for _ in datasets]
        for categories, tracks in zip(self.categories, datasets, strict=True):
            for track in tracks:
                categories[track[0].category].append(track)

    @classmethod
    def load(cls, recipe: Recipe, root: Path) -> Pairs:
        return cls(recipe, [load_tracks(dataset, root) for dataset in recipe.data])

    def __getitem__(self, index: int) -> Pair:
        rng, settings = np.random.default_rng([self.seed, index]), self.settings
        plan = self._plan(rng)
        change = settings.video_change if plan.video else 1.0
        mirror = rng.random() < 0.5
        angle = rng.uniform(-math.pi, math.pi) if rng.random() < 0.06 else 0.0
        templates = [self._template(rng, plan.first, turned(angle, 0, mirror), change, 0.025)]

        mirror ^= rng.random() < settings.turned_round
        angle += change * rng.normal(0, 0.7 if rng.random() < settings.tumbled else 0.13)
        stretch = math.exp(change * rng.normal(0, 0.15))
        view = turned(angle, change * rng.normal(0, 0.1), mirror) * [[stretch], [1 / stretch]]
        if plan.recent:
            near = turned(change * rng.normal(0, 0.1)) @ view
            error = settings.recent_error * rng.uniform(0.2, 1.5)
            drifting = rng.random() < settings.recent_adrift
            templates.append(self._template(rng, plan.recent, near, change, error, drifting))
        searched = self._as_search(rng, plan.searched.sprite, view, change)
        distractors = self._distractors(
            rng, plan.target, plan.same_category, crowded=bool(plan.searched.background)
        )
        search = self._scene(rng, searched, plan.searched.background, self.search_size, distractors)
        absent = rng.random() < settings.occluded and self._occlude(rng, search, searched.box)

        colours = augment.scene_colours(rng)
        resolution = rng.uniform(0.25, 0.7) if rng.random() < settings.low_resolution else 1.0
        if abs(np.linalg.det(searched.linear)) > 4:  # The source has few pixels already.
            resolution = 1.0
        search, *crops = (
            augment.damaged(rng, augment.relit(rng, crop, colours), resolution * spread(rng, 0.2))
            for crop in (search, *(crop for crop, _ in templates))
        )
        taken = [0, -1] if settings.recent else [0]
        boxes = np.array([box for _, box in templates], np.float32)[taken]
        label = np.array(ABSENT if absent else searched.box, np.float32)
        return Pair(np.stack(crops)[taken], boxes, search, label, np.float32(plan.identity))

    def _plan(self, rng: Generator) -> PairPlan:
        def near(frame: int, gap: int) -> int:
            return int(rng.integers(max(frame - gap, 0), min(frame + gap + 1, len(track))))

        settings = self.settings
        source = rng.choice(len(self.datasets), p=self.shares)
        track = self.datasets[source][rng.integers(len(self.datasets[source]))]
        start = int(rng.integers(len(track)))
        now, video = near(start, settings.max_frame_gap), len(track) > 1
        same_category = [_any(rng, self.categories[source][track[0].category]) for _ in range(3)]
        same_category = [patch for patch in same_category if not any(patch is own for own in track)]

        pasted = settings.pasted_video if video else settings.pasted_still
        place = self._random_picture(rng) if track[0].cutout and rng.random() < pasted else None
        part = not video and not place and rng.random() < settings.part
        negative = bool(same_category) and rng.random() < settings.negative
        searched = _view_of(same_category.pop() if negative else track[now], place)
        if part and not negative:
            searched = ObjectView(augment.part_of(rng, searched.sprite), None)

        def earlier(patch: Patch, moved: float) -> ObjectView:
            """A template's view. It gets another background with the chance `moved`, or the
            network would learn to follow the background."""
            if part and not negative and patch is track[now]:
                return searched
            if rng.random() >= moved:
                return _view_of(patch, place)
            return _view_of(
                patch, None if place and rng.random() < 0.5 else self._random_picture(rng)
            )

        recent = None
        if rng.random() < settings.recent:
            wrong = same_category and rng.random() < settings.recent_wrong
            then = same_category[0] if wrong else track[near(now, settings.recent_gap)]
            recent = earlier(then, settings.moved / 2)
        first = earlier(track[start], settings.moved)
        if rng.random() < settings.habit:
            margins = rng.normal(0, 0.1, 4) + np.tile(rng.normal(0, 0.1, 2), 2)
            first, searched = _relabelled(first, margins), _relabelled(searched, margins)
            recent = recent and _relabelled(recent, margins)
        identity = settings.kin_score if negative else 1.0
        if not negative and rng.random() < settings.repainted:
            # Sometimes all crops get the same paint. Otherwise any paint would mean "another".
            seed = int(rng.integers(2**32))
            before, now_too = rng.permutation([True, rng.random() < 0.35])
            identity = 1.0 if before == now_too else settings.repainted_score
            if before:
                first, recent = _repainted(first, seed), recent and _repainted(recent, seed)
            if now_too:
                searched = _repainted(searched, seed)
        return PairPlan(track[start], same_category, first, recent, searched, video, identity)

    def _random_picture(self, rng: Generator) -> Sprite:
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
        seen: ObjectView,
        view: Array,
        change: float,
        error: float,
        drifting: bool = False,
    ) -> tuple[Array, Box]:
        """A crop around a box whose sides are off by about `error`, and that box."""
        waves = augment.random_waves(rng, change * self.settings.bend * rng.random())
        margin = MARGIN * self.stride
        between = rng.uniform(-0.5, 0.5, 2) * (rng.random() < 0.7)  # A box lies between cells.
        centre = self.template_size / 2 + margin + between * self.stride
        true = self._placed(seen.sprite, view, 1.0, centre, waves).box
        size: Array = np.array(true[2:]) * np.exp(
            rng.normal(0, error, 2) + rng.normal(0, error / 2)
        )
        zoom = self.template_size / template_window(Box(0, 0, *size)).area ** 0.5
        zoom *= math.exp(rng.normal(0, error / 2))
        slack = abs(size - true[2:]) / 2  # A box that is too large or small errs on one side.
        off = slack * rng.uniform(-1, 1, 2) + size * rng.normal(0, error / 4, 2)
        covered = drifting and rng.random() < 0.5
        if drifting and not covered:
            off += size * rng.normal(0, 0.25, 2)
        placed = self._placed(seen.sprite, view, zoom, 2 * centre - true.centre - off, waves)
        crop = self._scene(rng, placed, seen.background, self.template_size + 2 * margin, [])
        if covered:
            self._occlude(rng, crop, placed.box)
        return crop, Box.around(*(centre - margin), *(size * zoom))

    def _as_search(self, rng: Generator, sprite: Sprite, view: Array, change: float) -> Placement:
        zoom = spread(rng, 0.75 if rng.random() < self.settings.far_zoom else 0.25)
        centre = self.search_size * (0.5 + rng.uniform(-0.36, 0.36, 2) * rng.choice([0.6, 1]))
        waves = augment.random_waves(rng, change * self.settings.bend * rng.random())
        return self._placed(sprite, view, zoom, centre, waves)

    def _distractors(
        self, rng: Generator, target: Patch, same_category: list[Patch], crowded: bool
    ) -> list[Sprite]:
        """Other things to paste beside the target, look-alikes among them."""
        if not self.cutouts or not (crowded or rng.random() < self.settings.rivals):
            return []
        distractors = [patch.cut_free() for patch in same_category[:2] if rng.random() < 0.7]
        if target.cutout and rng.random() < 0.3:
            distractors.append(augment.recoloured(rng, target.cut_free()))
        if not distractors or rng.random() < 0.3:
            distractors.append(_any(rng, self.cutouts).cut_free())
        return distractors

    def _scene(
        self,
        rng: Generator,
        target: Placement,
        background: Sprite | None,
        size: int,
        distractors: list[Sprite],
    ) -> Array:
        pixels = target.sprite.pixels
        shown = pixels[..., 0].size * abs(np.linalg.det(target.linear)) / size**2
        if background:
            crop = _background(rng, background, size)
        elif shown < 0.8 and rng.random() < self.settings.framed:
            # The grey padding around a small picture would show where the target is.
            crop = _background(rng, self._random_picture(rng), size)
            opaque = Sprite(cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA), target.sprite.outline)
            replace(target, sprite=opaque).paste(crop)
        else:
            crop = target.render(range(size), range(size))
        box = target.box
        for distractor in distractors:
            centre = rng.uniform(0, size, 2)
            if rng.random() < self.settings.jostled:
                side = turned(rng.uniform(0, 2 * math.pi))[0]
                centre = box.centre + side / abs(side).max() * box[2:] * rng.uniform(0.5, 1.2)
            # Behind a pasted target a distractor may come close; over a real one it would hide it.
            if (abs(centre - box.centre) / box[2:]).max() > (0.45 if background else 0.7):
                view = turned(rng.normal(0, 0.15), mirror=rng.random() < 0.5)
                self._placed(distractor, view, spread(rng, 0.3), centre, STRAIGHT).paste(crop)
        if background:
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
            texture = self._random_picture(rng).pixels
            crop[y : y + h, x : x + w] = cv2.resize(texture[:h, :w], (w, h))
        return hidden


def _background(rng: Generator, background: Sprite, size: int) -> Array:
    middle = np.array(background.pixels.shape[1::-1]) / 2 + rng.normal(0, 14, 2)
    behind = Placement(background, np.eye(2), size / 2 - middle, STRAIGHT)
    return behind.render(range(size), range(size), cv2.BORDER_REFLECT)


def _any(rng: Generator, tracks: list[Track]) -> Patch:
    track = tracks[rng.integers(len(tracks))]
    return track[rng.integers(len(track))]


def _view_of(patch: Patch, background: Sprite | None) -> ObjectView:
    return ObjectView(patch.cut_free() if background else patch.in_place(), background)


def _relabelled(seen: ObjectView, margins: Array) -> ObjectView:
    """With each side of its box moved outwards by a share of the size. The network must keep to
    the box that it was given, and not to its own idea of where the object ends."""
    pixels, outline, box = seen.sprite.pixels, seen.sprite.outline, np.array(seen.sprite.box)
    near, far = np.maximum(margins, -0.3).reshape(2, 2)
    outline = box[:2] - near * box[2:] + (outline - box[:2]) * (1 + near + far)
    return ObjectView(Sprite(pixels, outline), seen.background)


def _repainted(seen: ObjectView, seed: int) -> ObjectView:
    return ObjectView(augment.repainted(np.random.default_rng(seed), seen.sprite), seen.background)
