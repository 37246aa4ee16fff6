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
from uast_ros.training import augment, thin
from uast_ros.training.augment import STRAIGHT, Placement, spread, turned
from uast_ros.training.cache import load_tracks
from uast_ros.training.marks import Mark
from uast_ros.training.patches import Patch, Sprite, Track, bounds
from uast_ros.training.recipe import Recipe

# Cells of context around a template, which are dropped after the backbone. In tracking, a template
# is cut from the middle of a search crop's features, so it never sees the convolutions' padding.
MARGIN = 1
ABSENT = Box(0, 0, 0, 0)


class Pair(NamedTuple):
    templates: Array  # Crops with a margin: the first template, and a recent one if there is any.
    template_boxes: Array  # Of the target in each, from the margin's inner corner.
    search: Array
    box: Array  # Of the target in the search crop, or ABSENT.
    identity: np.float32  # 1 if the box holds the target, and less for another of its kind.
    twin: Array  # The box of a copy of the target in the search crop, or ABSENT.


class Crops(NamedTuple):
    """A pair before light and the camera have changed its pixels."""

    templates: list[tuple[Array, Box]]
    search: Array
    placed: Placement  # Of the object in the search.
    identity: float = 1.0
    absent: bool = False
    twin: Box = ABSENT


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
        crops = self._thin_crops(rng) if _chance(rng, settings.thin) else self._object_crops(rng)
        if _chance(rng, settings.scene_cut):
            crops = crops._replace(search=self._other_scene(rng), absent=True, twin=ABSENT)
        (search, *templates), blank = self._filmed(rng, crops)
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
        plan, settings = self._plan(rng), self.settings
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
        background, twin = plan.searched.background, None
        if plan.identity == 1 and _chance(rng, settings.twin):
            twin = self._twin(rng, plan.target, searched, view, behind=bool(background))
        search = self._scene(rng, searched, background, self.search_size, distractors, twin)
        absent = rng.random() < settings.occluded and self._occlude(rng, search, searched.box)
        return Crops(
            templates, search, searched, plan.identity, absent, twin.box if twin else ABSENT
        )

    def _thin_crops(self, rng: Generator) -> Crops:
        """A rod. Its crops are stretched across it by the box that the tracker believes, so an
        error in that box's thickness must not carry over into the answer."""
        rod = thin.rod(rng, _any(rng, self.cutouts or self.backgrounds).cut_free())
        scenery, view = self._random_picture(rng), np.eye(2)
        first, recent, now = (thin.pictured(rng, rod, angle, scenery) for angle in thin.angles(rng))
        templates = [self._template(rng, ObjectView(first, None), view, 0, 0.025)]
        across = np.eye(2)[np.argmin(now.box[2:])]
        if rng.random() < self.settings.recent:
            margins = np.tile(across, 2) * rng.normal(0.05, 0.15, 4)
            believed = _relabelled(ObjectView(recent, None), margins)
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
        placed = self._as_search(rng, self._random_picture(rng), np.eye(2), 0)
        return placed.render(range(self.search_size), range(self.search_size), cv2.BORDER_REFLECT)

    def _filmed(self, rng: Generator, crops: Crops) -> tuple[list[Array], bool]:
        """The search and the templates through one camera, and whether the search is blank."""
        settings, colours = self.settings, augment.scene_colours(rng)
        resolution = rng.uniform(0.25, 0.7) if rng.random() < settings.low_resolution else 1.0
        if abs(np.linalg.det(crops.placed.linear)) > 4:  # The source has few pixels already.
            resolution = 1.0
        mark = Mark.random(rng) if _chance(rng, settings.marked) else None
        places = _mark_places(rng, crops) if mark else []
        tiny = not mark and _chance(rng, settings.tiny)
        grain = rng.uniform(0.055, 0.17) if tiny else 1.0
        # Noise is most like a target when that has few pixels, so those pairs fade more often.
        faded = _chance(rng, settings.faded * (10 if tiny else 1))
        blank = faded and rng.random() < 0.75
        images = []
        for index, image in enumerate([crops.search, *(crop for crop, _ in crops.templates)]):
            image = augment.relit(rng, image, colours)
            if faded and index == 0:
                contrast = rng.uniform(0, 0.02) if blank else rng.uniform(0.3, 0.7)
                noise = rng.uniform(0, 25 if blank else 4)
                image = augment.faded(rng, image, contrast)
                image = augment.noisy(rng, image, grain if tiny else rng.uniform(0.15, 1), noise)
            elif tiny:
                image = augment.noisy(rng, image, grain, rng.uniform(0, 4))
            if mark and (place := places[index]):
                mark.draw(image, *place)
            images.append(augment.damaged(rng, image, resolution * spread(rng, 0.2)))
        return images, blank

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
        twin: Placement | None = None,
    ) -> Array:
        pixels = target.sprite.pixels
        shown = pixels[..., 0].size * abs(np.linalg.det(target.linear)) / size**2
        if background:
            crop = augment.background(rng, background, size)
        elif shown < 0.8 and rng.random() < self.settings.framed:
            # The grey padding around a small picture would show where the target is.
            crop = augment.background(rng, self._random_picture(rng), size)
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


def _chance(rng: Generator, share: float) -> bool:
    """A share of 0 draws no random number, so it leaves the rest of the pair as it was."""
    return share > 0 and rng.random() < share


def _mark_places(rng: Generator, crops: Crops) -> list[tuple[Array, float] | None]:
    """The centre and zoom of a mark in the search and in each template, or None for no mark.

    It usually starts on the target. In the search it is still there, nearby or anywhere.
    """
    box, size = crops.placed.box, len(crops.search)
    first, *recent = (np.full(2, len(crop) / 2) for crop, _ in crops.templates)
    start = rng.normal(0, 8, 2)
    now = start + rng.normal(0, rng.choice([6, 25, 45, 70]), 2)
    zoom = template_window(box).area ** 0.5 / template_window(crops.templates[0][1]).area ** 0.5
    places = [(np.clip(box.centre + now * zoom, 0, size), zoom), (first + start, 1.0)]
    places += [(centre + start + (now - start) * rng.uniform(0.3, 1), 1.0) for centre in recent]
    missing = rng.choice([-1, 0, 1], p=[0.8, 0.08, 0.12])
    return [None if index == missing else place for index, place in enumerate(places)]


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
