from dataclasses import replace

import numpy as np
import pytest
from scenes import scene, walk

from uast_ros import InputError, Tracker
from uast_ros.calibration import Calibration, Signals
from uast_ros.evaluation import fitting, splits
from uast_ros.evaluation.metrics import Run, mean_summary, summary
from uast_ros.evaluation.runner import JITTER, run_trial
from uast_ros.evaluation.scenarios import Trial, trials
from uast_ros.media.footage import Sample, Sequence


def run(overlaps, certainty, scenario="plain"):
    """An overlap of None is an absent target."""
    labels = np.array([[np.nan] * 4 if value is None else [0, 0, 100, 10] for value in overlaps])
    boxes = np.array([[0, 0, 100 * (value or 1e-9), 10] for value in overlaps])
    return Run("name", scenario, labels, boxes, np.array(certainty, float), np.ones(len(boxes)))


def test_success_is_the_mean_over_sequences_of_visible_frames():
    # 0.52 is above 11 of the 21 thresholds, 0.98 above 20, and 0.02 above 1.
    runs = [run([0.52, 0.98, None], [1] * 3), run([0.02], [1]), run([0.9], [1], "pan-away")]
    assert summary(runs)["success"] == pytest.approx((31 / 42 + 1 / 21) / 2)


def test_the_gate_figures():
    good = run([0.8] * 10, [0.15, 0.35, *[0.95] * 8])
    figures = summary([good, run([None, 0.05, 0.05, None, 0.3], [0.95, 0.55, 0.35, 0, 0.95])])
    assert figures["kept"] == 0.8
    assert figures["false_confident"] == 2 / 4
    assert figures["false_at_90"] == 3 / 4  # 0.35 keeps nine of the ten good frames.
    assert figures["ece"] == pytest.approx((0.85 + 2 * 0.15 + 0.55 + 10 * 0.15) / 15)
    assert (figures["wrong_spells"], figures["longest_wrong_spell"]) == (1, 2)


def test_recovered_counts_the_visible_frames_once_the_target_is_back():
    def pan(ending):
        whole = run([0.9] * 109 + ending, [1] * (109 + len(ending)), "pan-away")
        return replace(whole, back_from=109)

    runs = [pan([0.9, 0.9, 0.1, None, None]), pan([0.9, 0.1]), pan([0.1]), pan([None])]
    assert summary(runs)["recovered"] == pytest.approx(1 / 3)


def flat(name, shade, frames=170):
    video = [(i * 10**8, np.full((20, 150, 3), shade, np.uint8)) for i in range(frames)]
    return Sequence(name, video, np.tile([25.0, 5, 40, 10], (frames, 1)))


def test_the_pan_away_scenario():
    sequences = [flat(str(i), i, 170 if i == 10 else 5) for i in range(30)]
    (trial,) = trials(sequences, ["pan-away"])
    samples = list(trial.samples)
    assert len(samples) == 160 and trial.back_from == 110
    scenery = [int((sample.image[0, :, 0] == (10 + 23) % 30).sum()) for sample in samples]
    frames = [0, 40, 41, 54, 55, 85, 86, 100, 159]
    assert [scenery[i] for i in frames] == [0, 0, 10, 140, 150, 150, 140, 0, 0]
    assert samples[44].label.tolist() == [0, 5, 25, 10]
    absent = [i for i, sample in enumerate(samples) if np.isnan(sample.label[0])]
    assert absent == list(range(45, 96))


def test_the_covered_and_gone_scenarios():
    covered, gone = trials([flat("a", 1), flat("b", 2, 5)], ["covered", "gone"])
    samples = list(covered.samples)
    assert (samples[60].image[5:15, 25:65] == 2).all() and samples[60].image[0, 149, 0] == 1
    assert [np.isnan(samples[i].label[0]) for i in (49, 50, 89, 90)] == [False, True, True, False]
    assert np.isnan([sample.label[0] for sample in gone.samples][55:]).all()


def test_a_sequence_with_too_few_labels_is_refused():
    sequence = flat("short", 0)
    with pytest.raises(InputError, match="170 frames but 169 labels"):
        list(replace(sequence, labels=sequence.labels[1:]))


@pytest.mark.parametrize(("miss", "caution"), [(0.3, 1), (0.01, fitting.LOST_WEIGHT)])
def test_a_fit_recovers_known_odds_and_spread_and_is_wary_of_lost_frames(
    monkeypatch, miss, caution
):
    monkeypatch.setattr(fitting, "RIDGE", 1.0)  # These frames are independent.
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(20000, len(Signals._fields))).tolist()
    signals = [Signals(*row)._replace(swap_chance=0.0) for row in rows]
    truth = Calibration(["score", "like_other"], [2.0, -1.0], bias=0.5)
    good = rng.random(len(signals)) < [truth(s) for s in signals]
    base = run(np.where(good, 1.0, miss).tolist(), good)
    corners = rng.normal(0, 0.3, (len(good), 4))
    boxes = base.boxes + np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
    noisy = replace(base, boxes=boxes, signals=signals, side_stddev=np.full((len(good), 4), 0.1))
    fitted = fitting.fit([noisy], Calibration())
    wary = replace(truth, bias=truth.bias - np.log(caution))
    assert max(abs(fitted(s) - wary(s)) for s in signals[:200]) < 0.08
    assert fitted.stddev_scale == pytest.approx(3, rel=0.05)


def test_a_signal_with_the_wrong_sign_is_left_out_and_a_likely_swap_limits_certainty():
    base, blank = run([0.9, 0.3] * 500, [1] * 1000), Signals(*[0.0] * len(Signals._fields))
    signals = [blank._replace(score=float(good), at_edge=float(good)) for good in base.good]
    fitted = fitting.fit([replace(base, signals=signals)], Calibration())
    weights = dict(zip(fitted.names, fitted.weights, strict=True))
    assert weights["score"] > 0 and weights["at_edge"] == 0
    assert fitted(blank._replace(score=9.0, swap_chance=0.8)) == pytest.approx(0.2)


def test_parts_of_one_video_share_a_fold():
    fold = splits.folds(["Jogging-1", "Jogging-2", "group2_1", "group2_3", "Gull1", "Gull2"])
    assert fold["Jogging-1"] == fold["Jogging-2"] and fold["group2_1"] == fold["group2_3"]
    assert len(set(fold.values())) == 4
    assert len(set(splits.folds(["clip_1", "clip_2"]).values())) == 2


def test_a_target_is_found_again_only_if_the_tracker_is_confident_of_it():
    timid = replace(run([None, 0.9, 0.9, 0.9], [0, 0.4, 0.4, 0.9], "bystander"), back_from=1)
    assert (timid.recovered(), timid.found_again()) == (1, 0)


def test_confident_frames_on_another_and_off_the_target():
    scene = run([0.9, None, None, None], [1, 1, 1, 0.2], "bystander")
    distractor = scene.boxes.copy()
    distractor[2] = np.nan
    distractor[1] = scene.boxes[1] = 300, 0, 10, 10
    figures = summary([replace(scene, distractor=distractor), run([None] * 4, [0, 0, 0, 1])])
    assert figures["confident_on_another"] == 1 / 4
    assert figures["confident_off_target"] == 3 / 8
    assert (figures["false_confident"], figures["false_confident_real"]) == (3 / 7, 1 / 4)


def test_perturbed_runs_are_summed_up_one_at_a_time():
    runs = [run([None], [1]), replace(run([None] * 3, [0] * 3), perturbation=1)]
    assert mean_summary(runs)["false_confident"] == 0.5


def walking_trial(frames):
    return Trial(
        "cat", "plain", [Sample(i / 30, p, np.array(b)) for i, (p, b) in enumerate(frames)], 12
    )


def test_perturbed_runs_start_later_from_a_seeded_box_near_the_label():
    class Spy(Tracker):
        def add(self, frame, box, stamp):
            self.start = round(stamp * 30), box
            return super().add(frame, box, stamp=stamp)

    trial, trackers = walking_trial(walk(14)), [Spy(device="cpu") for _ in range(3)]
    once = trial._replace(samples=iter(trial.samples))
    runs = run_trial(once, trackers, [0, 1, 1])
    assert trackers[0].start == (0, tuple(trial.samples[0].label))
    frame, box = trackers[1].start
    label = trial.samples[frame].label
    assert frame > 0 and 0 < abs(box - label).max() <= 1.5 * JITTER * label[2:].max()
    assert (runs[1].boxes == runs[2].boxes).all() and runs[1].good.all()
    assert (len(runs[1].boxes), runs[1].back_from) == (13 - frame, 11 - frame)


def test_recalibrating_a_run_equals_tracking_again(tracker):
    frames = walk(12)
    trial = walking_trial([*frames[:6], *[(scene()[0], [np.nan] * 4)] * 8, *frames[6:]])
    used, other = tracker.calibration, Calibration(["score"], [2.0], -0.5, stddev_scale=3)
    (first,) = run_trial(trial, [tracker])
    tracker.calibration = other
    (again,) = run_trial(trial, [tracker])
    computed = fitting.recalibrated(first, used, other)
    assert again.confident.any() and not again.confident.all()
    np.testing.assert_allclose(computed.certainty, again.certainty)
    np.testing.assert_allclose(computed.side_stddev, again.side_stddev)


def test_nothing_is_fitted_to_the_held_out_scenes_or_to_a_runs_own_fold(monkeypatch):
    monkeypatch.setattr(fitting, "RIDGE", 1.0)

    def scored(name, right, **fields):
        """One signal tells the good frames and another the bad. `right` says which is which."""
        base = run([0.9, 0.3] * 500, [1] * 1000)
        blank = Signals(*[0.0] * len(Signals._fields))
        scores = [3.0 if good == right else -3.0 for good in base.good]
        signals = [blank._replace(score=score, first_score=-score) for score in scores]
        return replace(base, sequence=name, signals=signals, **fields)

    a, b, held_out = scored("a", True), scored("b", False), scored("a", False, half="held-out")
    assert fitting.fit([a, held_out], Calibration()) == fitting.fit([a], Calibration())
    for result in fitting.cross_validated([a, b], Calibration(), {"a": 0, "b": 1}):
        assert result.certainty[result.good].max() < 0.2
