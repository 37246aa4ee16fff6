from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest

from uast_ros.boxes import iou
from uast_ros.evaluation.scenarios import SYNTHETIC, trials
from uast_ros.evaluation.splits import HALVES
from uast_ros.media.footage import Sequence

MAGENTA = 255, 0, 255


def sequence(index):
    """A magenta thing with a white stripe, on grey."""
    picture = np.full((90, 160, 3), 60 + 10 * index, np.uint8)
    width = 20 + 4 * index
    picture[20:60, 50 : 50 + width] = MAGENTA
    picture[38:42, 50 : 50 + width] = 255
    video = [(i * 10**8, picture) for i in range(3)]
    return Sequence("abcdef"[index], video, np.tile([50.0, 20, width, 40], (3, 1)))


SEQUENCES = [sequence(index) for index in range(6)]


@pytest.fixture(scope="module")
def planned():
    return trials(SEQUENCES, SYNTHETIC, HALVES)


def of_kind(planned, kind):
    return [trial for trial in planned if trial.scenario == kind]


def test_the_halves_share_no_video_and_a_scene_depends_only_on_its_seed(planned):
    assert [{t.sequence for t in planned if t.half == half} for half in HALVES] == [
        set("ace"),
        set("bdf"),
    ]
    alone = trials(SEQUENCES, ["cut"], ["held-out"])[3]
    first, second = (next(iter(t.samples)).image for t in (alone, of_kind(planned, "cut")[13]))
    assert (first == second).all()
    assert trials(SEQUENCES[:2], SYNTHETIC, HALVES) == []


def test_the_label_is_where_the_target_is_drawn_and_no_backdrop_shows_a_target(planned):
    for trial in of_kind(planned, "bystander")[:4] + of_kind(planned, "cut")[:2]:
        for sample in islice(replace(trial.samples, distractor=None), 0, None, 6):
            drawn = cv2.boundingRect(cv2.inRange(sample.image, (200, 0, 200), (255, 60, 255)))
            if np.isnan(sample.label[0]):
                assert drawn[2] * drawn[3] < 0.55 * trial.samples.target.boxes[0, 2:].prod()
            else:
                assert iou(drawn, sample.label) > 0.45


def test_a_bystander_never_touches_the_target_which_is_away_for_seconds(planned):
    distances = []
    for trial in of_kind(planned, "bystander"):
        scene = trial.samples
        absent = np.isnan(scene.labels[:, 0])
        assert not absent[:15].any() and not absent[trial.back_from :].any()
        assert 1 <= absent.sum() / scene.rate <= 7 and len(absent) - trial.back_from >= 10
        assert np.nanmax(iou(trial.distractor, scene.target.boxes)) == 0
        assert abs(np.diff(scene.target.path + scene.camera)).max() < 12
        distances.append(np.nanmin(abs(scene.distractor.path - scene.target.path)))
    assert 0.3 < np.mean(np.array(distances) < 150) < 0.7


def test_a_crossing_begins_and_ends_apart(planned):
    for trial in of_kind(planned, "crossing"):
        overlap = iou(trial.distractor, trial.samples.labels)
        assert overlap[:11].max() == overlap[trial.back_from :].max() == 0 and overlap.max() > 0.2


def test_a_mark_stays_while_the_target_leaves_it(planned):
    for trial in of_kind(planned, "overlay"):
        scene = trial.samples
        distance = abs(scene.target.path - scene.marks[0].path)
        assert distance[:11].max() < 7 and distance[-1] > 50
