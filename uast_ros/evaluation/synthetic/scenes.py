"""The four kinds of synthetic scene. docs/evaluation.md says what happens in each.

Each is fair: a careful viewer could tell who is who, by appearance or else by motion. A scene's
number chooses its main variations, so that a few scenes cover them evenly. The rest is drawn from
its seed. Speeds are in pixels a frame.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from uast_ros.boxes import Array
from uast_ros.evaluation.synthetic.rendering import HEIGHT, WIDTH, Layer, Scene, intersection
from uast_ros.evaluation.synthetic.sprites import BACKDROP_SIZE, SPRITE_SIZE, Source, Sprite

CENTRE = complex(WIDTH, HEIGHT) / 2
NOWHERE = complex(math.nan, math.nan)
FAR = 150  # Pixels between the target and a bystander that keeps its distance.
LIKE_SHAPES = 3  # A stranger is one of this many sprites nearest to the target in aspect ratio.
LIKE_COLOURS = 60  # Two colours that are fewer grey levels apart than this look alike.
ATTEMPTS = 300  # At a bystander's path, before the scene is made without one.


class SceneBuilder:
    """Draws the parts that all kinds of scene share."""

    def __init__(
        self, rng: np.random.Generator, target: Source, sources: list[Source], number: int
    ) -> None:
        assert target.sprite
        self.rng, self.number, self.sprite = rng, number, target.sprite
        self.others = [source for source in sources if source.video != target.video]
        self.rate = 10.0 if number % 5 in (1, 4) else 30.0
        self.speed = rng.uniform(3, 5) if self.rate == 30 else rng.uniform(4, 6)
        self.zoom = rng.uniform(0.7, 1.15)

    @property
    def extent(self) -> complex:
        """The target's greatest width and height."""
        return complex(*self.sprite.sizes.max(0)) * self.zoom

    def point(self, across: float, down: float) -> complex:
        """A random offset of at most so many pixels each way."""
        return complex(self.rng.uniform(-across, across), self.rng.uniform(-down, down))

    def turned(self, direction: complex, degrees: float) -> complex:
        return complex(direction * np.exp(1j * np.radians(self.rng.uniform(-degrees, degrees))))

    def sway(self, frames: int, across: float, down: float) -> Array:
        """A path that swings slowly about zero."""
        periods, phases = self.rng.uniform(150, 300, (2, 1)), self.rng.random((2, 1))
        x, y = np.sin(2 * np.pi * (np.arange(frames) / periods + phases))
        return np.asarray(across * x + 1j * down * y)

    def camera(self, frames: int) -> Array:
        """Still in half of the scenes. In the others it pans and shakes."""
        if self.rng.random() < 0.5:
            return np.zeros(frames, complex)
        shake = self.rng.uniform(-1, 1, (frames, 2)) @ [1, 1j]
        return np.asarray((self.sway(frames, 70, 25) + shake).round())

    def backdrop(self, path: Array) -> Array:
        """Of another video, and among the third on which the target shows best along this path."""
        seen = path[np.isfinite(path)][::4, None] + complex(*BACKDROP_SIZE) / 2 - CENTRE
        around = seen + np.add.outer([-12, 0, 12], [-12j, 0, 12j]).ravel()
        columns = around.real.astype(int).clip(0, BACKDROP_SIZE[0] - 1)
        rows = around.imag.astype(int).clip(0, BACKDROP_SIZE[1] - 1)
        colours = self.sprite.colours

        def camouflage(picture: Array) -> float:
            distances = np.linalg.norm(picture[rows, columns, None] - colours, axis=-1)
            return float(np.quantile((distances < LIKE_COLOURS).mean((1, 2)), 0.9))

        pictures = sorted((source.backdrop for source in self.others), key=camouflage)
        return pictures[self.rng.integers(math.ceil(len(pictures) / 3))]

    def elsewhere(self, scene: Scene) -> Array:
        """A picture of another place. Where the footage has none, the same place upside down."""
        here = scene.backdrops[0]
        pictures = [source.backdrop for source in self.others if source.backdrop is not here]
        return pictures[self.rng.integers(len(pictures))] if pictures else cv2.flip(here, -1)

    def stranger(self) -> Sprite | None:
        """Another video's sprite of like shape, so that people meet people."""
        sprites = [source.sprite for source in self.others if source.sprite]
        sprites.sort(key=lambda sprite: abs(math.log(sprite.aspect / self.sprite.aspect)))
        return sprites[self.rng.integers(min(len(sprites), LIKE_SHAPES))] if sprites else None

    def distractor(self, twin: bool) -> Callable[[Array], Layer]:
        """Gives the layer for a path. A twin is an exact copy, mirrored, or at another time."""
        zoom = self.zoom * self.rng.uniform(0.9, 1.1)
        if not twin and (stranger := self.stranger()):
            return partial(Layer, stranger, zoom=zoom)
        variant = self.rng.integers(3)
        if variant == 0:
            return partial(Layer, self.sprite, zoom=self.zoom)
        if variant == 1:
            return partial(Layer, self.sprite.mirrored(), zoom=zoom)
        return partial(Layer, self.sprite, zoom=zoom, phase=len(self.sprite.pictures) * 2 // 3)

    def scene(self, camera: Array, path: Array) -> Scene:
        """The target alone, on this path through the view."""
        noise, backdrops = (
            int(self.rng.choice([2, 4])),
            [self.backdrop(path + camera)] * len(camera),
        )
        return Scene(self.rate, noise, backdrops, camera, Layer(self.sprite, path, self.zoom))


def bystander(build: SceneBuilder) -> Scene:
    """The target is away for one to five seconds, while another stands or walks in view."""
    rng = build.rng
    twin, behind_wall, near = (bool(build.number >> bit & 1) for bit in range(3))
    gone = int(rng.integers(38, 46))
    back = gone + round(build.rate * rng.uniform(1, 5 if build.rate == 10 else 2))
    camera = build.camera(back + 44)
    scene = (_behind_wall if behind_wall else _out_of_view)(build, camera, gone, back)
    scene = replace(scene, back_at=back + int(np.isfinite(scene.labels[back:, 0]).argmax()))

    # A twin that came late into the target's absence could be the target, come round another way.
    latest = gone + round(build.rate) if twin else back
    enters = int(rng.integers(10, latest)) if build.number % 3 == 2 else 0
    layer, pace = build.distractor(twin), rng.choice([0, 0.3, 0.5]) * build.speed
    frames = np.arange(len(camera))
    for attempt in range(ATTEMPTS):
        if enters:
            side = rng.choice([-1, 1])
            start = CENTRE + side * (WIDTH / 2 + build.extent.real) + build.point(0, 130)
            step = build.turned(-side, 25) * build.speed * rng.uniform(0.6, 1)
            walked = np.minimum(frames - enters, rng.integers(40, 120))
            path = np.where(frames < enters, NOWHERE, start + camera[enters] + step * walked)
        else:
            path = CENTRE + build.point(290, 150) + build.turned(pace, 180) * (frames - gone)
        other = layer(path - camera)
        distance = np.nanmin(abs(other.path - scene.target.path))
        # A large wall can leave no room at the distance that was wanted.
        as_wanted = (distance < FAR) == near or attempt > ATTEMPTS / 2
        if as_wanted and _is_fair(scene, other, enters):
            return replace(scene, distractor=other)
    return scene


def _out_of_view(build: SceneBuilder, camera: Array, gone: int, back: int) -> Scene:
    """The target leaves by an edge, and comes back by the same edge, near where it left."""
    outward = complex(build.rng.choice([1, -1, 1, -1, 1j, -1j]))
    reach = CENTRE + build.extent / 2
    leaves = CENTRE + complex(outward.real * reach.real, outward.imag * reach.imag)
    leaves += 1j * outward * build.rng.uniform(-1, 1) * (40 if outward.real else 150)
    returns = leaves + 1j * outward * build.rng.uniform(-1, 1) * min(2 * (back - gone), 50)
    frames = np.arange(len(camera))
    path = np.interp(frames, [gone, back], [leaves, returns])
    path += build.turned(outward, 15) * build.speed * np.minimum(frames - gone, 0)
    path -= build.turned(outward, 15) * build.speed * np.maximum(frames - back, 0)
    return build.scene(camera, path)


def _behind_wall(build: SceneBuilder, camera: Array, gone: int, back: int) -> Scene:
    """The target goes behind a wall, and comes out on the far side or, less often, the same one."""
    rng = build.rng
    centre, heading = CENTRE + build.point(25, 60), rng.choice([-1, 1])
    onward = heading if rng.random() < 0.7 else -heading
    depth = rng.uniform(10, 30)  # How far the target is from the wall's middle when just hidden.
    frames, speed = np.arange(len(camera)), 0.75 * build.speed
    path = centre + np.interp(frames, [gone, back], [-heading * depth, onward * depth])
    path += build.turned(heading, 12) * speed * np.minimum(frames - gone, 0)
    path += build.turned(onward, 12) * speed * np.maximum(frames - back, 0)
    scene = build.scene(camera, path - camera)

    size = np.minimum([build.extent.real + 2 * depth, build.extent.imag + 50], BACKDROP_SIZE)
    width, height = size.astype(int)
    left, top = rng.integers(np.subtract(BACKDROP_SIZE, (width, height)) + 1)
    texture = build.elsewhere(scene)[top : top + height, left : left + width]
    wall = Sprite([cv2.cvtColor(texture, cv2.COLOR_BGR2BGRA)], np.array([[width, height]]))
    return replace(scene, wall=Layer(wall, centre - camera))


def _is_fair(scene: Scene, other: Layer, enters: int) -> bool:
    """Whether the bystander can be followed by eye, and so is plainly not the target."""
    boxes = other.boxes[enters:]
    clear = boxes + np.array([-4, -4, 8, 8])
    for layer in filter(None, (scene.target, scene.wall)):
        if intersection(clear, layer.boxes[enters:])[:, 2:].all(1).any():
            return False
    in_view = np.hstack([boxes[:, :2], (WIDTH, HEIGHT) - boxes[:, :2] - boxes[:, 2:]]).min(1) >= 0
    if not enters:
        return bool(in_view.all())
    far_from_target = abs(other.path[enters] - scene.target.path[enters]) > 2 * FAR
    return bool(far_from_target and in_view.any() and in_view[in_view.argmax() :].all())


def crossing(build: SceneBuilder) -> Scene:
    """Another passes behind or in front of the target. Both keep their speed and direction."""
    rng = build.rng
    twin, in_front = build.number % 3 < 2, bool(build.number % 2)
    camera = build.camera(100)
    frames, meeting = np.arange(100) - 45, CENTRE + build.point(20, 20)
    heading = build.turned(rng.choice([-1, 1]), 20)
    velocity = heading * build.speed * rng.uniform(0.3, 0.6)
    oncoming = -build.turned(heading, 35) * build.speed * rng.uniform(0.4, 0.7)
    scene = build.scene(camera, meeting + velocity * frames - camera)
    passing = meeting + build.point(0, build.extent.imag / 4) + oncoming * frames
    other = build.distractor(twin)(passing - camera)
    touching = intersection(other.boxes, scene.target.boxes)[:, 2:].all(1)
    back_at = int(np.flatnonzero(touching)[-1]) + 1
    return replace(scene, distractor=other, distractor_in_front=in_front, back_at=back_at)


def cut(build: SceneBuilder) -> Scene:
    """The picture cuts to another place, where a stranger may be. In half, it cuts back."""
    returns, with_stranger = (bool(build.number >> bit & 1) for bit in range(2))
    start = int(build.rng.integers(35, 50))
    end = start + (round(build.rate * build.rng.uniform(1, 2)) if returns else 65)
    camera = build.camera(max(end + 40, 100) if returns else end)
    frames = np.arange(len(camera))
    away = (start <= frames) & (frames < end)
    path = CENTRE + build.point(80, 50) + build.sway(len(camera), 110, 50) - camera
    scene = build.scene(camera, np.where(away, NOWHERE, path))
    elsewhere = build.elsewhere(scene)
    backdrops = [elsewhere if is_away else scene.backdrops[0] for is_away in away]
    scene = replace(scene, backdrops=backdrops, back_at=end if returns else None)
    if with_stranger and (stranger := build.stranger()):
        nearby = np.where(away, path + build.point(70, 40), NOWHERE)
        return replace(scene, distractor=Layer(stranger, nearby, build.zoom))
    return scene


def overlay(build: SceneBuilder) -> Scene:
    """A small target starts under a crosshair or text, and moves off while the mark stays."""
    rng = build.rng
    size = rng.uniform(16, 28)
    build.zoom = size / SPRITE_SIZE
    camera, start = build.camera(100), CENTRE + build.point(60, 30)
    # It gathers speed slowly, so that it is still under the mark when a perturbed run starts.
    travelled = np.cumsum(np.interp(np.arange(100), [0, 10, 20], [0.05, 0.1, 1]))
    direction = build.turned(1, 180)
    velocity = complex(direction.real, direction.imag / 2) * rng.uniform(1.5, 2.8)
    scene = build.scene(camera, start + velocity * travelled)
    mark = _mark(rng, size, text=bool(build.number % 2))
    return replace(scene, marks=[Layer(mark, np.full(100, start + build.point(3, 3)))])


def _mark(rng: np.random.Generator, target_size: float, text: bool) -> Sprite:
    """Thin strokes of one colour, through which the target can be seen."""
    strokes, (x, y) = np.zeros((100, 160), np.uint8), (80, 50)
    thickness = int(rng.choice([1, 2, 2]))
    if text:
        words = f"{rng.choice(['ALT', 'SPD', 'REC', 'HDG'])} {rng.uniform(0, 400):.1f}"
        font, scale = cv2.FONT_HERSHEY_SIMPLEX, 0.3 + 0.2 * thickness
        (width, height), _ = cv2.getTextSize(words, font, scale, thickness)
        corner = x - width // 2, y + height // 2
        cv2.putText(strokes, words, corner, font, scale, (255,), thickness, cv2.LINE_AA)
    else:
        length = round(target_size * rng.uniform(1, 2))
        strokes[y : y + thickness, x - length // 2 : x + length // 2] = 255
        strokes[y - length // 2 : y + length // 2, x : x + thickness] = 255
        if rng.random() < 0.5:
            cv2.circle(strokes, (x, y), length // 3, (255,), thickness, cv2.LINE_AA)
    colour = rng.choice([(255, 255, 255), (255, 255, 255), (0, 255, 0), (0, 0, 255), (0, 255, 255)])
    picture = np.dstack([np.full((*strokes.shape, 3), colour, np.uint8), strokes])
    return Sprite([picture], np.array([strokes.shape[::-1]]))


# Each kind, with how many scenes of it there are in each half.
KINDS: dict[str, tuple[Callable[[SceneBuilder], Scene], int]] = {
    "bystander": (bystander, 24),
    "crossing": (crossing, 10),
    "cut": (cut, 10),
    "overlay": (overlay, 10),
}
