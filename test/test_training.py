import os
import pickle
import re
import subprocess
import sys
from dataclasses import astuple, replace

import cv2
import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import save_file
from scenes import scene
from torch.nn.functional import batch_norm, conv2d

from uast_ros import InputError, State, Tracker
from uast_ros.architecture import Architecture
from uast_ros.boxes import Box
from uast_ros.bundle import Bundle
from uast_ros.cli.main import main
from uast_ros.engines.agreement import check_agreement
from uast_ros.engines.base import blank_query
from uast_ros.engines.cpu import CpuEngine
from uast_ros.engines.eager import TorchEngine
from uast_ros.model.backbone import Folded
from uast_ros.model.loss import uast_loss
from uast_ros.model.network import Network
from uast_ros.training import export, fetch, objective, rounding, thin, trainer
from uast_ros.training.augment import Placement, random_waves, turned
from uast_ros.training.cache import load_tracks
from uast_ros.training.marks import Mark
from uast_ros.training.objective import Objective
from uast_ros.training.pairs import Pairs
from uast_ros.training.patches import Sprite
from uast_ros.training.recipe import DataSet, PairSettings, load_recipe, shipped_recipes
from uast_ros.training.trainer import Trainer, pretrained_network


def timm_state(layers):
    """Random weights under timm's names, standing in for a download."""
    torch.manual_seed(0)
    state = {}
    for layer in layers:
        conv, norm = layer.names
        state[f"{conv}.weight"] = torch.nn.init.kaiming_normal_(layer.weight.detach().clone()) * 0.8
        for name, mean in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}.items():
            state[f"{norm}.{name}"] = mean + 0.1 * torch.randn(layer.out_channels)
    return state


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A folder with a small masked data set, a stand-in backbone, and a recipe for both."""
    root, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    for index in range(9):
        place = *rng.uniform(150, 250, 2), rng.uniform(0.4, 0.8)
        picture = scene((["cat", "cup", "face"][index % 3], *place))[0]
        for folder, image in ("images", picture), ("masks", (picture != scene()[0]).any(2) * 255):
            (root / folder).mkdir(exist_ok=True)
            cv2.imwrite(str(root / folder / f"thing_{index}.png"), image.astype(np.uint8))
    layers = [m for m in Network(Architecture()).modules() if isinstance(m, Folded)]
    save_file(timm_state(layers), root / "backbone.safetensors")
    recipe = {
        "data": [{"layout": "masks", "images": "images", "labels": "masks"}],
        "pretrained": str(root / "backbone.safetensors"),
        "steps": 4,
        "batch_size": 4,
        "warmup_steps": 2,
    }
    (root / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    return root


@pytest.fixture(autouse=True)
def few_unseen_pairs(monkeypatch):
    monkeypatch.setattr(objective, "UNSEEN", objective.UNSEEN[:24])


@pytest.fixture
def recipe(data):
    return load_recipe(str(data / "recipe.yaml"))


def test_the_folded_stem_equals_normalising_convolving_and_batch_norm():
    stem = Folded(("conv", "bn"), (3, 8), 3, 2, relu=False)
    state, bgr = timm_state([stem]), torch.rand(1, 3, 16, 16) * 255
    stem.load_pretrained(state)
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    features = conv2d((bgr.flip(1) / 255 - mean) / std, state["conv.weight"], stride=2, padding=1)
    names = "running_mean", "running_var", "weight", "bias"
    expected = batch_norm(features, *(state[f"bn.{name}"] for name in names))
    # The first row and column see padding, which is black here and grey there.
    torch.testing.assert_close(stem(bgr)[..., 1:, 1:], expected[..., 1:, 1:], atol=1e-4, rtol=1e-4)


def test_a_warped_sprites_box_is_where_its_pixels_are():
    rng = np.random.default_rng(0)
    pixels = cv2.circle(np.zeros((60, 60, 4), np.uint8), (30, 30), 20, (255,) * 4, cv2.FILLED)
    angles = np.linspace(0, 2 * np.pi, 60)
    sprite = Sprite(pixels, 30.5 + 20.3 * np.column_stack([np.cos(angles), np.sin(angles)]))
    for _ in range(50):
        linear = turned(rng.uniform(0, 7), rng.normal(0, 0.2), rng.random() < 0.5) * 1.4
        placed = Placement(sprite, linear, 112 - linear @ (30, 30), random_waves(rng, 4))
        drawn = placed.render(range(224), range(224))[..., 3] > 127
        assert placed.box == pytest.approx(cv2.boundingRect(drawn.astype(np.uint8)), abs=2.5)


def test_pairs_depend_on_seed_and_index_alone(recipe, data):
    pairs, again = Pairs.load(recipe, data), Pairs.load(recipe, data)
    np.testing.assert_equal([pairs[i] for i in range(20)][::-1], [again[19 - i] for i in range(20)])
    assert (Pairs.load(replace(recipe, seed=1), data)[0].search != pairs[0].search).any()
    assert 0.03 < np.mean([not pairs[i].box.any() for i in range(200)]) < 0.3


class Trap:
    """Unpickling it makes a folder, as a stranger's file could run anything."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_the_patch_cache_gives_back_what_was_cut_and_never_runs_code(recipe, data, tmp_path):
    def contents():
        return [[astuple(patch) for patch in track] for track in load_tracks(dataset, tmp_path)]

    dataset = DataSet("masks", str(data / "images"), str(data / "masks"))
    cut = contents()
    [cache] = (tmp_path / "patches").iterdir()
    written = cache.stat().st_mtime_ns
    np.testing.assert_equal(contents(), cut)
    assert cache.stat().st_mtime_ns == written
    for path in cache, cache.with_suffix(".pickle"):
        path.write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    np.testing.assert_equal(contents(), cut)
    assert not (tmp_path / "ran").exists()


def test_a_checkpoint_with_code_in_it_is_refused_unrun(recipe, tmp_path):
    torch.save({"format": 1, "recipe": Trap(tmp_path / "ran")}, tmp_path / "checkpoint.pt")
    with pytest.raises(InputError, match="not a readable checkpoint"):
        Trainer(Network(recipe.architecture), recipe, tmp_path / "checkpoint.pt", "cpu")
    assert not (tmp_path / "ran").exists()


def test_no_module_loads_a_format_that_executes():
    loaders = r"import.*(pickle|marshal|shelve|joblib)|allow_pickle|yaml\.(unsafe|full)_load"
    unrestricted = r"torch\.(jit\.)?load\((?!.*weights_only=True)|yaml\.(Unsafe|Full)?Loader"
    for path in fetch.SOURCES.parents[1].rglob("*.py"):
        assert not re.search(f"{loaders}|{unrestricted}", path.read_text()), path


def test_a_pairs_label_is_where_the_shipped_model_finds_the_target(recipe, data):
    easy = PairSettings(negative=0, occluded=0, pasted_still=0, rivals=0, part=0, moved=0)
    objective = Objective(Network.from_bundle(Bundle.load("default")), recipe.loss, mixed=False)
    recipe = replace(recipe, pairs=easy, architecture=objective.network.architecture)
    assert objective.overlap(Pairs.load(recipe, data)) > 0.7


def plain_pairs(recipe, data, **shares):
    settings = PairSettings(negative=0, occluded=0, repainted=0, rivals=0, **shares)
    pairs = Pairs.load(replace(recipe, pairs=settings), data)
    return [pairs[index] for index in range(16)]


def test_a_cut_or_a_blank_search_has_no_target(recipe, data):
    assert not any(pair.box.any() for pair in plain_pairs(recipe, data, scene_cut=1))
    faded = plain_pairs(recipe, data, faded=1)
    contrasts = np.array([cv2.blur(p.search, (31, 31))[..., 1].std() for p in faded])
    blank = np.array([not pair.box.any() for pair in faded])
    assert 0 < blank.sum() < len(blank) and contrasts[blank].max() < contrasts[~blank].min()


def test_a_twin_touches_the_target_and_its_score_is_not_punished(recipe, data):
    for pair in plain_pairs(recipe, data, twin=1):
        box, twin = Box(*pair.box.tolist()), Box(*pair.twin.tolist())
        assert box.grown(1.8).overlap(twin) > 0 and box.overlap(twin) < 0.6
    network = Network(recipe.architecture).eval()
    box, twin = torch.tensor([[[40.0, 90, 50, 50]], [[120, 90, 50, 50]]])
    templates = network.template(torch.zeros(1, 64, 96), box)[:, None].expand(-1, 2, -1)
    prediction = network(network.features(torch.zeros(1, 224, 224, 3)), templates)
    loss = uast_loss(prediction, box, torch.ones(1), recipe.architecture, recipe.loss, twin)
    pull = torch.autograd.grad(loss.total, prediction.score)[0].view(14, 14)
    assert pull[7, 9] == 0 and pull[7, 4] != 0 and pull[7, 6] > 0


def test_a_rods_box_is_where_its_pixels_are_at_any_angle():
    rng, black = np.random.default_rng(0), Sprite(np.zeros((9, 9, 3), np.uint8), None)
    material = Sprite(np.full((20, 20, 4), 255, np.uint8), np.array([(0, 0), (20, 20)]))
    rods = [thin.rod(rng, material) for _ in range(40)]
    assert 35 < max(rod.box.w / rod.box.h for rod in rods) < 61
    for rod in rods:
        picture = thin.pictured(rng, rod, thin.angles(rng)[2], black)
        drawn = cv2.boundingRect((picture.pixels.max(2) > 25).astype(np.uint8))
        assert picture.box == pytest.approx(drawn, abs=2.5)


def test_a_mark_is_drawn_where_it_is_put_and_pairs_get_one(recipe, data, monkeypatch):
    rng = np.random.default_rng(0)
    for _ in range(20):
        crop = np.full((256, 256, 3), 128, np.uint8)
        Mark.random(rng).draw(crop, np.array([110, 140]), 0.5)
        drawn = Box(*cv2.boundingRect((crop != 128).any(2).astype(np.uint8)))
        assert drawn.centre == pytest.approx((110, 140), abs=12)
    sizes = []
    monkeypatch.setattr(Mark, "draw", lambda self, crop, *place: sizes.append(len(crop)))
    plain_pairs(recipe, data, marked=1, thin=0.3)
    assert sizes.count(224) > 10 and sizes.count(160) > 10


def batch_of(pairs, count):
    return torch.utils.data.default_collate([pairs[10_000 + i] for i in range(count)])


def test_training_lowers_the_loss_on_unseen_pairs(recipe, data, tmp_path):
    recipe = replace(recipe, steps=40)
    pairs, network = Pairs.load(recipe, data), pretrained_network(recipe)
    learner, batch = (
        Trainer(network, recipe, tmp_path / "checkpoint.pt", "cpu"),
        batch_of(pairs, 32),
    )
    before, frozen = learner.objective.eval()(*batch), network.backbone.stages[0][0].weight.clone()
    learner.run(pairs)
    assert learner.objective.eval()(*batch)[0] < before[0] - 1
    assert torch.equal(network.backbone.stages[0][0].weight, frozen)


ABLATIONS = [name for name in shipped_recipes() if name.startswith(("table", "gaussian"))]


@pytest.mark.parametrize("name", ABLATIONS)
def test_each_ablation_fits_a_batch_with_all_of_its_weights(name, recipe, data, tmp_path):
    own = replace(load_recipe(name), data=recipe.data, pretrained=recipe.pretrained, warmup_steps=1)
    learner = Trainer(pretrained_network(own), own, tmp_path / "checkpoint.pt", "cpu")
    batch = batch_of(Pairs.load(own, data), 4)
    losses = [learner.learn(batch)[0] for _ in range(6)]
    assert losses[-1] < 0.8 * losses[0]
    assert all(p.grad is not None for p in learner.network.parameters() if p.requires_grad)


@pytest.mark.parametrize("name", ["table1/i", "gaussian", "table3/siamgat", "paper"])
def test_other_networks_export_true_to_their_weights(name):
    torch.manual_seed(0)
    bundle = export.exported(Network(load_recipe(name).architecture).to_bundle())
    engine = CpuEngine(bundle, "float32", 1)
    check_agreement(engine, TorchEngine(bundle, "cpu"), bundle.architecture, [1])
    [response] = engine.search([blank_query(engine, bundle.architecture)])
    assert response.distributions.shape == (25 * 25 if name == "paper" else 100, 4, 17)


@pytest.mark.parametrize("groups", [1, 8])
@torch.no_grad()
def test_rounding_with_compensation_beats_rounding_to_the_nearest_level(groups):
    torch.manual_seed(0)
    smooth = torch.nn.functional.interpolate(torch.rand(8, 8, 5, 5), size=24, mode="bilinear")
    conv = torch.nn.Conv2d(8, 8, 3, groups=groups)
    step = conv.weight.abs().amax((1, 2, 3), keepdim=True) / rounding.STEPS
    exact = conv(smooth[4:])
    nearest = conv2d(smooth[4:], (conv.weight / step).round() * step, conv.bias, groups=groups)
    rounding.round_weights(conv, [[smooth[:4]]])
    levels = (conv.weight / step).abs()
    assert ((levels - levels.round()).abs() > 1e-3).sum() == 8  # Each channel's largest.
    assert (conv(smooth[4:]) - exact).norm() < 0.5 * (nearest - exact).norm()


def test_the_papers_schedule():
    recipe, epoch = load_recipe("paper"), 600_000 / 128
    assert (recipe.steps, recipe.frozen_steps) == (20 * epoch, 10 * epoch)
    rates = [recipe.rate_at(round(epochs * epoch)) for epochs in (5, 12.5, 20)]
    assert rates == pytest.approx([5e-3, (5e-3 * 1e-6) ** 0.5, 1e-6], rel=1e-3)


def test_the_backbone_thaws_at_its_step_even_after_a_resume(recipe, data, tmp_path):
    recipe = replace(recipe, frozen_stages=1, frozen_steps=2)
    batch, network = batch_of(Pairs.load(recipe, data), 2), pretrained_network(recipe)
    weights = [next(stage.parameters()) for stage in network.backbone.stages]
    before, moved = [weight.clone() for weight in weights], []
    for _ in range(3):
        learner = Trainer(network, recipe, tmp_path / "checkpoint.pt", "cpu")
        learner.learn(batch)
        learner.save()
        moved.append([not torch.equal(*pair) for pair in zip(weights, before, strict=True)])
    assert moved == [[False, False], [False, False], [False, True]]


TWO_PROCESSES = """
import os, sys, torch
from uast_ros.cli.main import main
from uast_ros.training import export, objective, trainer
export.SAMPLES, objective.UNSEEN, learn = 2, range(8), trainer.Trainer.learn
def watched(self, batch):
    losses = learn(self, batch)
    seen = batch.box, dict(self.network.named_parameters())
    torch.save(seen, f"{sys.argv[-1]}/{os.environ['RANK']}.{self.step}.pt")
    return losses
trainer.Trainer.learn = watched
sys.exit(main(sys.argv[1:]))
"""


def test_torchrun_splits_each_batch_and_keeps_one_set_of_weights(recipe, data, tmp_path):
    (tmp_path / "train.py").write_text(TWO_PROCESSES)
    (tmp_path / "thaw.yaml").write_text(
        f"base: {data / 'recipe.yaml'}\nfrozen_stages: 1\nfrozen_steps: 2\n"
    )
    pairs = Pairs.load(recipe, data)
    launch = (
        f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {20000 + os.getpid() % 9999}"
    )
    command = f"train.py train thaw.yaml --device cpu --data {data} --output {tmp_path}"
    subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *launch.split(), *command.split()],
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        check=True,
        timeout=240,
    )
    (first, own), (second, other) = (torch.load(tmp_path / f"{rank}.4.pt") for rank in (0, 1))
    np.testing.assert_equal(first.numpy(), [pairs[12].box, pairs[14].box])
    np.testing.assert_equal(second.numpy(), [pairs[13].box, pairs[15].box])
    saved = Bundle.load(tmp_path / "model.safetensors").weights
    for name, weight in own.items():
        assert torch.equal(weight, other[name])
        np.testing.assert_equal(saved[name], weight.detach().numpy())


def test_a_killed_run_resumes_to_the_same_weights(recipe, data, tmp_path, monkeypatch):
    class Killed(Pairs):
        def __getitem__(self, index):
            if index == 13:
                raise KeyboardInterrupt
            return super().__getitem__(index)

    def train(name, kind, recipe=recipe):
        network = pretrained_network(recipe)
        Trainer(network, recipe, tmp_path / name, "cpu").run(kind.load(recipe, data))
        return network.to_bundle().weights

    monkeypatch.setattr(trainer, "CHECKPOINT_STEPS", 2)
    with pytest.raises(KeyboardInterrupt):
        train("killed.pt", Killed)
    assert torch.load(tmp_path / "killed.pt")["step"] == 2
    np.testing.assert_equal(train("killed.pt", Pairs), train("whole.pt", Pairs))
    with pytest.raises(InputError, match="other learning_rate"):
        train("whole.pt", Pairs, replace(recipe, learning_rate=1.0))


@pytest.mark.parametrize(
    "device",
    [
        "cpu",
        pytest.param(
            "cuda",
            marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU"),
        ),
    ],
)
def test_uast_train_gives_a_model_that_tracks(data, tmp_path, monkeypatch, device):
    monkeypatch.setattr(export, "SAMPLES", 20)
    (tmp_path / "tune.yaml").write_text(f"base: {data / 'recipe.yaml'}\nlearning_rate: 1e-5\n")
    command = f"train {tmp_path}/tune.yaml --init default --data {data} --output {tmp_path}"
    assert main([*command.split(), "--device", device]) == 0
    tracker = Tracker(tmp_path / "model.safetensors", device="cpu")
    tracker.add(*scene(("cat", 200, 200)))
    picture, box = scene(("cat", 215, 205))
    (estimate,) = tracker.update(picture)
    assert estimate.state is State.TRACKING and estimate.box.overlap(box) > 0.7
    assert main(command.split()) == 2  # A finished model is not overwritten.


def test_shipped_recipes_use_only_data_that_can_be_fetched():
    sources = {name.split("/")[0] for name in yaml.safe_load(fetch.SOURCES.read_text())}
    for name in shipped_recipes().keys() - {"paper", "fine-tune"}:
        assert {dataset.images.split("/")[0] for dataset in load_recipe(name).data} <= sources


@pytest.mark.parametrize(("name", "model"), [("light-4", "default"), ("fast-3", "fast")])
def test_the_recipes_have_the_shipped_architectures(name, model):
    shipped = Bundle.load(model).architecture
    assert load_recipe(name).architecture == replace(shipped, patch_size=0)
    assert load_recipe("fine-tune", shipped).architecture == shipped


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("base: light\nlearning_rat: 1", "did you mean 'learning_rate'"),
        ("base: light\nsteps: many", "steps must be of type int"),
        ("base: light\nsteps: 0", "steps must be positive"),
        ("base: light\npairs: {Negative: 0.5}", "did you mean 'negative'"),
        ("base: light\ndata: [{layout: kitti, images: a, labels: b}]", "layout 'kitti'"),
        ("base: bad.yaml", "its own base"),
        ("steps: 5", "data"),
        ("steps: [", "not valid YAML"),
        ("", "must hold settings"),
    ],
)
def test_a_bad_recipe_names_the_setting(tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_recipe(str(tmp_path / "bad.yaml"))


def test_missing_data_names_the_fix(tmp_path):
    with pytest.raises(InputError, match="uast fetch"):
        Pairs.load(load_recipe("light"), tmp_path)


def test_fetch_checks_out_only_the_listed_paths(tmp_path, monkeypatch):
    def git(command):
        return subprocess.check_output(["git", *command.split()], cwd=origin, text=True).strip()

    origin = tmp_path / "owner" / "name"
    (origin / "data").mkdir(parents=True)
    (origin / "data" / "a.txt").write_text("wanted")
    (origin / "code.py").write_text("unwanted")
    for command in "init", "add .", "-c user.name=a -c user.email=a@a.invalid commit -m a":
        git(command)
    source = {"repository": "owner/name", "commit": git("rev-parse HEAD"), "paths": ["/data/"]}
    (tmp_path / "sources.yaml").write_text(yaml.safe_dump({"set": source}))
    monkeypatch.setattr(fetch, "SOURCES", tmp_path / "sources.yaml")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.file://{tmp_path}/.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "https://github.com/")
    assert main(["fetch", "--data", str(tmp_path / "out")]) == 0
    assert [path.name for path in (tmp_path / "out").rglob("*")] == ["set", "data", "a.txt"]
