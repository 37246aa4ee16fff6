"""Choosing what a training pair shows: the target, its backgrounds and its distractors."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from uast_ros.boxes import Array
from uast_ros.training import augment
from uast_ros.training.patches import Patch, Sprite, Track
from uast_ros.training.recipe import Recipe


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


class ObjectPool:
    """All the objects of a recipe's data sets."""

    def __init__(self, recipe: Recipe, datasets: list[list[Track]]) -> None:
        self.settings = recipe.pairs
        self.datasets = datasets
        self.shares = recipe.shares
        everything = [track for tracks in datasets for track in tracks]
        self.cutouts = [track for track in everything if track[0].cutout]
        self.backgrounds = [track for track in everything if not track[0].cutout] or everything
        self.categories: list[dict[str, list[Track]]] = [defaultdict(list) for _ in datasets]
        for categories, tracks in zip(self.categories, datasets, strict=True):
            for track in tracks:
                categories[track[0].category].append(track)

    def plan(self, rng: Generator) -> PairPlan:
        def near(frame: int, gap: int) -> int:
            return int(rng.integers(max(frame - gap, 0), min(frame + gap + 1, len(track))))

        settings = self.settings
        source = rng.choice(len(self.datasets), p=self.shares)
        track = self.datasets[source][rng.integers(len(self.datasets[source]))]
        start = int(rng.integers(len(track)))
        now, video = near(start, settings.max_frame_gap), len(track) > 1
        same_category = [
            any_patch(rng, self.categories[source][track[0].category]) for _ in range(3)
        ]
        same_category = [patch for patch in same_category if not any(patch is own for own in track)]

        pasted = settings.pasted_video if video else settings.pasted_still
        place = self.random_picture(rng) if track[0].cutout and rng.random() < pasted else None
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
                patch, None if place and rng.random() < 0.5 else self.random_picture(rng)
            )

        recent = None
        if rng.random() < settings.recent:
            wrong = same_category and rng.random() < settings.recent_wrong
            then = same_category[0] if wrong else track[near(now, settings.recent_gap)]
            recent = earlier(then, settings.moved / 2)
        first = earlier(track[start], settings.moved)
        if rng.random() < settings.habit:
            margins = rng.normal(0, 0.1, 4) + np.tile(rng.normal(0, 0.1, 2), 2)
            first, searched = relabelled(first, margins), relabelled(searched, margins)
            recent = recent and relabelled(recent, margins)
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

    def random_picture(self, rng: Generator) -> Sprite:
        return any_patch(rng, self.backgrounds).in_place()

    def distractors(
        self, rng: Generator, target: Patch, same_category: list[Patch], crowded: bool
    ) -> list[Sprite]:
        """Other things to paste beside the target, look-alikes among them."""
        if not self.cutouts or not (crowded or rng.random() < self.settings.rivals):
            return []
        distractors = [patch.cut_free() for patch in same_category[:2] if rng.random() < 0.7]
        if target.cutout and rng.random() < 0.3:
            distractors.append(augment.recoloured(rng, target.cut_free()))
        if not distractors or rng.random() < 0.3:
            distractors.append(any_patch(rng, self.cutouts).cut_free())
        return distractors


def any_patch(rng: Generator, tracks: list[Track]) -> Patch:
    track = tracks[rng.integers(len(tracks))]
    return track[rng.integers(len(track))]


def _view_of(patch: Patch, background: Sprite | None) -> ObjectView:
    return ObjectView(patch.cut_free() if background else patch.in_place(), background)


def relabelled(seen: ObjectView, margins: Array) -> ObjectView:
    """With each side of its box moved outwards by a share of the size. The network must keep to
    the box that it was given, and not to its own idea of where the object ends."""
    pixels, outline, box = seen.sprite.pixels, seen.sprite.outline, np.array(seen.sprite.box)
    near, far = np.maximum(margins, -0.3).reshape(2, 2)
    outline = box[:2] - near * box[2:] + (outline - box[:2]) * (1 + near + far)
    return ObjectView(Sprite(pixels, outline), seen.background)


def _repainted(seen: ObjectView, seed: int) -> ObjectView:
    return ObjectView(augment.repainted(np.random.default_rng(seed), seen.sprite), seen.background)
