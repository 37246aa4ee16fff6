"""Training pairs: a template, and a search crop that is as unlike it as in real tracking."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from uast_ros.boxes import Array, Box, template_window
from uast_ros.training import augment, thin
from uast_ros.training.augment import STRAIGHT, Placement, spread, turned
from uast_ros.training.cache import load_tracks
from uast_ros.training.filming import ABSENT, Crops, chance, filmed
from uast_ros.training.object_pool import ObjectPool, ObjectView, any_patch, relabelled
from uast_ros.training.patches import Patch, Sprite, Track, bounds
from uast_ros.training.recipe import Recipe

# Cells of context around a template, which are dropped after the backbone. In tracking, a template
# is cut from the middle of a search crop's features, so it never sees the convolutions' padding.
MARGIN = 1


class Pair(NamedTuple):
    templates: Array  # Crops with a margin: the first template, and a recent one if there is any.
    template_boxes: Array  # Of the target in each, from the margin's inner corner.
    search: Array
    box: Array  # Of the target in the search crop, or ABSENT.
    identity: np.float32  # 1 if the box holds the target, and less for another of its kind.
    twin: Array  # The box of a copy of the target in the search crop, or ABSENT.


class Pairs:
    """An endless data set. A pair depends only on the recipe's seed and its own index."""

    def __init__(self, recipe: Recipe, datasets: list[list[Track]]) -> None:
        self.seed, self.settings = recipe.seed, recipe.pairs
        self.template_size = recipe.architecture.template_size
        self.stride = recipe.architecture.stride
        self.search_size = recipe.architecture.search_size
        self.objects = ObjectPool(recipe, datasets)

    @classmethod
    def load(cls, recipe: Recipe, root: Path) -> Pairs:
        return cls(recipe, [load_tracks(dataset, root) for dataset in recipe.data])

    def __getitem__(self, index: int) -> Pair:
        rng, settings = np.random.default_rng([self.seed, index]), self.settings
        crops = self._thin_crops(rng) if chance(rng, settings.thin) else self._object_crops(rng)
        if chance(rng, settings.scene_cut):
            crops = crops._replace(search=self._other_scene(rng), absent=True, twin=ABSENT)
        (search, *templates), blank = filmed(rng, crops, settings)
        taken = [0, -1] if settings.recent else [0]
        return Pair(
            np.stack(templates)[taken],
            np.array([box for _, box in crops.templates], np.float32)[taken],
            search,
            np.array(ABSENT if crops.absent or blank else crops.placed.box, np.float32),
            np.float32(crops.identity),
            np.array(ABSENT if blank else crops.twin, np.float32),
        )

    def _object_crops(self, rng: Generator) -> Crops:
        plan, settings = self.objects.plan(rng), self.settings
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
        distractors = self.objects.distractors(
            rng, plan.target, plan.same_category, crowded=bool(plan.searched.background)
        )
        background, twin = plan.searched.background, None
        if plan.identity == 1 and chance(rng, settings.twin):
            twin = self._twin(rng, plan.target, searched, view, behind=bool(background))
        search = self._scene(rng, searched, background, self.search_size, distractors, twin)
        absent = rng.random() < settings.occluded and self._occlude(rng, search, searched.box)
        return Crops(
            templates, search, searched, plan.identity, absent, twin.box if twin else ABSENT
        )

    def _thin_crops(self, rng: Generator) -> Crops:
        """A rod. Its crops are stretched across it by the box that the tracker believes, so an
        error in that box's thickness must not carry over into the answer."""
        rod = thin.rod(
            rng, any_patch(rng, self.objects.cutouts or self.objects.backgrounds).cut_free()
        )
        scenery, view = self.objects.random_picture(rng), np.eye(2)
        first, recent, now = (thin.pictured(rng, rod, angle, scenery) for angle in thin.angles(rng))
        templates = [self._template(rng, ObjectView(first, None), view, 0, 0.025)]
        across = np.eye(2)[np.argmin(now.box[2:])]
        if rng.random() < self.settings.recent:
            margins = np.tile(across, 2) * rng.normal(0.05, 0.15, 4)
            believed = relabelled(ObjectView(recent, None), margins)
            templates.append(self._template(rng, believed, view, 0, 0.04))
        zoom = spread(rng, 0.2) * spread(rng, 0.6) ** across
        centre = self.search_size * (0.5 + rng.uniform(-0.25, 0.25, 2))
        placed = self._placed(now, view, zoom, centre, STRAIGHT)
        search = placed.render(range(self.search_size), range(self.search_size), cv2.BORDER_REFLECT)
        return Crops(templates, search, placed)

    def _twin(
        self, rng: Generator, target: Patch, searched: Placement, view: Array, behind: bool
    ) -> Placement:
        """A copy that touches the target. It comes closer if it is to be pasted behind it."""
        box, distance = searched.box, rng.uniform(0.4 if behind else 0.7, 1.15)
        angle = rng.uniform(0, 2 * math.pi) if rng.random() < 0.5 else rng.choice([0, math.pi])
        side = turned(angle + rng.normal(0, 0.15))[0]
        centre = box.centre + side / abs(side).max() * box[2:] * distance
        zoom = spread(rng, 0.12) * template_window(box).area ** 0.5 / self.template_size
        view = turned(rng.normal(0, 0.08), mirror=rng.random() < 0.5) @ view
        return self._placed(target.cut_free(), view, zoom, centre, STRAIGHT)

    def _other_scene(self, rng: Generator) -> Array:
        placed = self._as_search(rng, self.objects.random_picture(rng), np.eye(2), 0)
        return placed.render(range(self.search_size), range(self.search_size), cv2.BORDER_REFLECT)

    def _placed(
        self, sprite: Sprite, view: Array, zoom: float | Array, centre: Array, waves: Array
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

    def _scene(
        self,
        rng: Generator,
        target: Placement,
        background: Sprite | None,
        size: int,
        distractors: list[Sprite],
        twin: Placement | None = None,
    ) -> Array:
        pixels = target.sprite.pixels
        shown = pixels[..., 0].size * abs(np.linalg.det(target.linear)) / size**2
        if background:
            crop = augment.background(rng, background, size)
        elif shown < 0.8 and rng.random() < self.settings.framed:
            # The grey padding around a small picture would show where the target is.
            crop = augment.background(rng, self.objects.random_picture(rng), size)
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
        if twin:
            twin.paste(crop)
        if background:
            target.paste(crop)
        return crop

    def _occlude(self, rng: Generator, crop: Array, box: Box) -> bool:
        """Put something in front of the target. Says whether that hides all of it."""
        if self.objects.cutouts and rng.random() < 0.5:
            angle = rng.uniform(0, 2 * math.pi)
            centre = box.centre + turned(angle)[0] * box[2:] * rng.uniform(0.4, 0.8)
            thing = any_patch(rng, self.objects.cutouts).cut_free()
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
            texture = self.objects.random_picture(rng).pixels
            crop[y : y + h, x : x + w] = cv2.resize(texture[:h, :w], (w, h))
        return hidden
