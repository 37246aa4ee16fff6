"""The paper's equations, against values worked out by hand or in plain Python."""

import math

import numpy as np
import pytest
import torch

from uast_ros import Box
from uast_ros.architecture import Architecture
from uast_ros.engines.base import Response
from uast_ros.engines.eager import TorchEngine
from uast_ros.model.correlation import correlate
from uast_ros.model.head import Head, Prediction, expectation, neighbours
from uast_ros.model.loss import (
    LossSettings,
    centerness,
    distribution_focal_loss,
    gaussian_loss,
    overlap,
    uast_loss,
)
from uast_ros.model.network import Network
from uast_ros.tracking.response_map import Candidate, Grid, ResponseMap
from uast_ros.tracking.searcher import Searcher
from uast_ros.tracking.single_target import PaperTracker

ARCHITECTURE = Architecture(template_size=112, bin_size=7.0)
ONE = torch.ones(1)
SEARCHER = Searcher(TorchEngine(Network(ARCHITECTURE).to_bundle(), "cpu"), ARCHITECTURE)


def distribution(**bins):
    values = torch.zeros(17)
    for name, value in bins.items():
        values[int(name[1:])] = value
    return values


def test_eq3_expectation():
    assert expectation(distribution(b2=0.1, b3=0.6, b4=0.3)) == pytest.approx(3.2)


def test_eq4_distribution_focal_loss():
    loss = distribution_focal_loss(distribution(b3=0.5, b4=0.25, b9=0.25), torch.tensor(3.25))
    assert loss == pytest.approx(0.75 * math.log(2) + 0.25 * math.log(4), abs=1e-5)


def test_eq4_takes_a_label_past_the_range_as_the_last_bin():
    loss = distribution_focal_loss(distribution(b15=0.2, b16=0.8), torch.tensor(19.0))
    assert loss == pytest.approx(-math.log(0.8), abs=1e-5)


def test_eq6_distance_iou():
    # (-1,-1)-(3,1) and (-2,-2)-(1,2): shared 4 of 16, centres 1.5 apart, enclosed by 5×4.
    iou, diou = overlap(torch.tensor([1.0, 1, 3, 1]), torch.tensor([2.0, 2, 1, 2]))
    assert (iou, diou) == pytest.approx((0.25, 0.25 - 2.25 / 41))


def test_eq7_takes_the_bins_beside_the_expectation_not_the_highest():
    values = distribution(b0=0.4, b5=0.05, b6=0.15, b12=0.4)  # Expectation 5.95.
    assert neighbours(values, expectation(values))[0].tolist() == pytest.approx([0.05, 0.15])
    assert neighbours(distribution(b16=1.0), torch.tensor(16.0))[0].tolist() == [0, 1]


@torch.no_grad()
def test_eq5_and_eq8_joint_confidence():
    torch.manual_seed(0)
    head, matched = Head(ARCHITECTURE).eval(), 20 * torch.randn(1, ARCHITECTURE.channels, 14, 14)
    prediction = head(matched, matched)
    w1, b1, w2, b2 = (parameter.numpy() for parameter in head.alignment.parameters())
    assert (w1.shape, w2.shape) == ((32, 8), (1, 32))
    for row, column in (0, 0), (3, 11), (13, 2):
        features = []
        for logits in head.regression(matched)[0, :, row, column].numpy().reshape(4, 17):
            chances = np.exp(logits) / np.exp(logits).sum()
            below = math.floor(sum(i * chance for i, chance in enumerate(chances)))
            features += [chances[below], chances[below + 1]]
        quality = 1 / (1 + math.exp(-(w2 @ np.maximum(w1 @ features + b1, 0) + b2)[0]))
        kind = 1 / (1 + math.exp(-head.classification(matched)[0, 0, row, column]))
        assert prediction.score[0, row * 14 + column] == pytest.approx(kind * quality, rel=1e-4)


def test_eq9_total_loss():
    # Cells at 8 and 24. The box (0,0)-(16,16) holds only the first: each side is 2 bins away.
    architecture = Architecture(template_size=16, search_size=32, bin_size=4.0)
    distributions = distribution(b2=0.5, b4=0.5).expand(1, 4, 4, 17)  # Each predicts 3 bins.
    score = torch.tensor([[0.6, 0.1, 0.2, 0.3]], requires_grad=True)
    sides = expectation(distributions).requires_grad_()
    settings = LossSettings(positive_weight=2.0, negative_weight=0.5)
    box = torch.tensor([[0.0, 0, 16, 16]])
    loss = uast_loss(
        Prediction(score, sides, distributions, None, None), box, ONE, architecture, settings
    )

    iou = 16 / 36  # And DIoU, as the centres agree.
    joint = -2 * (iou * math.log(0.6) + (1 - iou) * math.log(0.4)) - 0.5 * math.log(0.9 * 0.8 * 0.7)
    total = joint + 2 * -math.log(iou) + 4 * math.log(2) / 4
    assert (loss.joint.item(), loss.total.item()) == pytest.approx((joint, total), rel=1e-5)
    # The label is detached: the joint loss does not pull on the box.
    assert torch.autograd.grad(loss.joint, sides, allow_unused=True) == (None,)


def test_an_absent_target_trains_the_score_alone():
    distributions = torch.full((1, 196, 4, 17), 1 / 17)
    score = torch.full((1, 196), 0.5)
    prediction = Prediction(score, expectation(distributions), distributions, score, None)
    loss = uast_loss(prediction, torch.zeros(1, 4), ONE, ARCHITECTURE, LossSettings())
    assert loss.total == pytest.approx(196 * math.log(2), rel=1e-5)


@pytest.mark.parametrize(
    ("quality", "label"),
    [("centerness", 1 / 3**0.5), ("iou", 0.6), ("diou", 0.6 - 1 / 41)],
)
def test_table_2_trains_a_branch_on_its_label_and_the_score_on_the_class(quality, label):
    # The first cell is 1, 2, 3 and 2 bins from the sides, and predicts 2 for each.
    architecture = Architecture(
        template_size=16, search_size=32, bin_size=4.0, regression="dirac", quality=quality
    )
    classes, branch = torch.tensor([[0.6, 0.1, 0.2, 0.3]]), torch.full((1, 4), 0.8)
    distributions = distribution(b2=1.0).expand(1, 4, 4, 17)
    prediction = Prediction(None, expectation(distributions), distributions, classes, branch)
    loss = uast_loss(
        prediction, torch.tensor([[4.0, 0, 16, 16]]), ONE, architecture, LossSettings()
    )
    expected = (
        -math.log(0.6 * 0.9 * 0.8 * 0.7) - label * math.log(0.8) - (1 - label) * math.log(0.2)
    )
    assert loss.joint == pytest.approx(expected, rel=1e-5)


def test_centerness_is_one_only_in_the_middle():
    assert centerness(torch.tensor([[2.0, 5, 2, 5], [1, 1, 4, 4]])).tolist() == [1, 0.25]


def test_the_gaussian_loss_is_the_negative_log_likelihood():
    mean, spread, label = torch.rand(3, 20, generator=torch.Generator().manual_seed(0)) + 0.1
    expected = -torch.distributions.Normal(mean, spread).log_prob(label) - math.log(math.tau) / 2
    torch.testing.assert_close(gaussian_loss(mean, spread, label), expected)


def test_the_correlation_is_a_depthwise_convolution():
    torch.manual_seed(0)
    search, kernel = torch.randn(2, 3, 9, 8), torch.randn(2, 3, 5, 3)
    for got, own, weights in zip(correlate(search, kernel), search, kernel, strict=True):
        expected = torch.nn.functional.conv2d(own, weights[:, None], groups=3)
        torch.testing.assert_close(got, expected)


def map_of(scores, distributions, around):
    score, table = np.zeros(196, np.float32), np.tile(distribution(b4=1.0).numpy(), (196, 4, 1))
    for cell, value in scores.items():
        score[cell] = value
    for cell, value in distributions.items():
        table[cell] = value.tolist()
    response = Response(score, table @ np.arange(17, dtype=np.float32), table, None)
    return ResponseMap(
        SEARCHER.engine, Grid(ARCHITECTURE), None, around, SEARCHER.window(around), response
    )


def test_algorithm_1_box_and_certainty():
    sides = [
        distribution(b2=0.5, b3=0.5),
        distribution(b1=0.2, b3=0.6, b6=0.2),
        distribution(b4=1.0),
        distribution(b0=0.5, b9=0.5),
    ]
    # The window is (0,0)-(448,448), so a bin is 14 px. Cell 7 of row 6 is at (240, 208).
    response_map = map_of({91: 0.9}, {91: torch.stack(sides)}, Box.around(224, 224, 112, 112))
    candidate = response_map.pick(0.3, 0.0)
    assert candidate.box == pytest.approx((240 - 35, 208 - 44.8, 35 + 56, 44.8 + 63), abs=1e-3)
    assert candidate.side_certainty == pytest.approx((1.0, 0.6, 1.0, 0.0), abs=1e-6)
    assert candidate.side_stddev == pytest.approx((7, 1.6 * 14, 0, 63), abs=1e-3)


def test_decoding_agrees_with_the_distributions_for_any_window():
    rng = np.random.default_rng(0)
    for _ in range(100):
        cell, around = int(rng.integers(196)), Box(*rng.uniform(0, 500, 2), *rng.uniform(2, 300, 2))
        candidate = Candidate(map_of({}, {cell: rng.dirichlet(np.ones(17), 4)}, around), cell)
        edges = (candidate.distributions * candidate.bin_positions).sum(1)
        assert Box.between(edges[:2], edges[2:]) == pytest.approx(candidate.box, abs=1e-2)
        assert all(0 <= value <= 1 for value in candidate.side_certainty)


def test_the_window_prefers_the_nearer_of_two_alike():
    response_map = map_of({0: 0.9, 90: 0.8}, {}, Box(0, 0, 56, 56))
    assert (response_map.pick(0.0, 0.0).cell, response_map.pick(0.3, 0.0).cell) == (0, 90)


def test_the_scale_penalty_is_exp_of_the_change():
    # Twice the size: the score is multiplied by e^(-0.1 × (2 − 1)) = 0.905.
    twice = {90: distribution(b8=1.0)}
    for rival, winner in (0.80, 90), (0.82, 91):
        response_map = map_of({90: 0.9, 91: rival}, twice, Box(0, 0, 56, 56))
        assert response_map.pick(0.0, 0.1).cell == winner


def test_size_is_interpolated_and_the_centre_is_not():
    tracker = PaperTracker.__new__(PaperTracker)
    tracker.image_size, tracker.box = (640, 480), Box.around(50, 50, 20, 40)
    tracker.move_to(Box.around(70, 60, 40, 20), size_rate=0.25)
    assert tracker.box == Box.around(70, 60, 25, 35)
