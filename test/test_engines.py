import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from commands import uast
from safetensors.numpy import save_file

from uast_ros import Frame, ModelError, Tracker
from uast_ros.bundle import SHIPPED, Bundle
from uast_ros.engines import graphed, select
from uast_ros.engines.base import Query
from uast_ros.engines.cpu import CpuEngine
from uast_ros.engines.eager import TorchEngine
from uast_ros.engines.graphed import GraphedEngine
from uast_ros.engines.openvino_import import openvino
from uast_ros.tracking.response_map import Candidate
from uast_ros.tracking.searcher import Searcher

BUNDLE = Bundle.load("default")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
needs_no_gpu = pytest.mark.skipif(select.has_nvidia_gpu(), reason="needs a machine without a GPU")


def response_maps(engine, clip, bundle=BUNDLE):
    """The engine's responses to frames that show the whole target, all at once."""
    searcher = Searcher(engine, bundle.architecture)
    first = searcher.repeated(searcher.describe(Frame.from_array(clip[0][0]), clip[0][1]).template)
    whole = [(Frame.from_array(picture), box) for picture, box, shown in clip[::7] if shown == 1]
    return searcher.run([searcher.search(frame, box.moved(9 - 6j), first) for frame, box in whole])


def query_of(engine, picture, box):
    searcher, frame = Searcher(engine, BUNDLE.architecture), Frame.from_array(picture)
    crop = frame.crop(searcher.window(box), BUNDLE.architecture.search_size)
    return Query(crop, searcher.repeated(searcher.describe(frame, box).template))


def assert_agree(maps, reference, score_error, least_iou):
    assert len(maps) == len(reference) > 20
    for got, expected in zip(maps, reference, strict=True):
        best = expected.pick(0, 0)
        assert best.score > 0.5
        assert got.pick(0, 0).score == pytest.approx(best.score, abs=score_error)
        assert Candidate(got, best.cell).box.overlap(best.box) > least_iou


@pytest.fixture(scope="module")
def reference(clip):
    return response_maps(TorchEngine(BUNDLE, "cpu"), clip)


@pytest.mark.parametrize("model", ["default", "fast"])
def test_the_shipped_exports_are_true_to_the_weights(clip, model):
    bundle = Bundle.load(model)
    reference = response_maps(TorchEngine(bundle, "cpu"), clip, bundle)
    for precision, score_error, least_iou in ("float32", 0.005, 0.98), ("int8", 0.08, 0.9):
        maps = response_maps(CpuEngine(bundle, precision, 1), clip, bundle)
        assert_agree(maps, reference, score_error, least_iou)


def test_onnx_gives_the_same_answers_for_any_batch(clip, tmp_path):
    assert uast("export", "default", "--output", tmp_path / "m.onnx") == 0
    engine, core = TorchEngine(BUNDLE, "cpu"), openvino.Core()
    describe, search = (
        core.compile_model(tmp_path / f"m.{name}.onnx", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        for name in ("describe", "search")
    )
    queries = [query_of(engine, picture, box) for picture, box, _ in clip[:30:10]]
    crops, templates = (np.stack(parts).astype(np.float32) for parts in zip(*queries, strict=True))
    answers, expected = search({"crop": crops, "templates": templates}), engine.search(queries)
    for name in "score", "sides":
        np.testing.assert_allclose(answers[name], [getattr(e, name) for e in expected], atol=2e-3)
    cells, box = (
        expected[0].features[: BUNDLE.architecture.template_rows**2],
        np.array([30, 40, 60, 50], np.float32),
    )
    described = describe({"cells": cells[None], "box": box[None]})
    for name, value in zip(("template", "look"), engine.describe(cells, box), strict=True):
        np.testing.assert_allclose(described[name][0], value, atol=2e-3)
    assert uast("export", "default", "--output", tmp_path / "m.onnx") == 2


@pytest.fixture
def few_batches(monkeypatch):
    """Without a GPU, large batches in half precision take long."""
    monkeypatch.setattr(graphed, "BATCHES", (1, 4))


def test_the_cuda_engines_code_is_right_in_half_precision_on_the_cpu(clip, reference, few_batches):
    assert_agree(
        response_maps(GraphedEngine(BUNDLE, "cpu", "float16"), clip), reference, 0.03, 0.97
    )


def test_a_graph_takes_up_new_templates_in_a_row(clip, few_batches):
    engine, eager = GraphedEngine(BUNDLE, "cpu", "float32"), TorchEngine(BUNDLE, "cpu")
    picture, box, _ = clip[0]
    own = query_of(eager, picture, box)
    other = own._replace(templates=query_of(eager, picture, box.moved(150)).templates)
    for queries in [own, other], [other, own, own], [other], [own], []:
        for got, expected in zip(engine.search(queries), eager.search(queries), strict=True):
            np.testing.assert_allclose(got.score, expected.score, atol=1e-3)


def test_start_up_falls_back_to_eager_torch_when_the_graphs_are_wrong(monkeypatch, few_batches):
    engine, warning = select.cuda_engine(BUNDLE, "cpu", "float32")
    assert (engine.name, warning) == ("torch cpu graphs float32", "")
    run = graphed.Graph.run
    monkeypatch.setattr(graphed.Graph, "run", lambda self, rows: run(self, rows[::-1]))
    engine, warning = select.cuda_engine(BUNDLE, "cpu", "float32")
    assert engine.name == "torch cpu float32" and "in a batch of 4" in warning


@needs_gpu
def test_cuda_agrees_with_the_cpu(clip, reference):
    assert_agree(response_maps(TorchEngine(BUNDLE, "cuda"), clip), reference, 0.01, 0.98)
    assert_agree(
        response_maps(GraphedEngine(BUNDLE, "cuda", "float16"), clip), reference, 0.03, 0.97
    )


@needs_gpu
def test_auto_takes_the_gpu_with_its_graphs():
    tracker = Tracker()
    assert (tracker.engine_name, tracker.device_warning) == ("torch cuda graphs float16", "")


def test_threads_do_not_change_the_answers(clip):
    one, three = (response_maps(CpuEngine(BUNDLE, "int8", threads), clip) for threads in (1, 3))
    assert_agree(three, one, 1e-6, 0.9999)


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_int8_is_right_without_vnni(clip, tmp_path):
    engine = CpuEngine(BUNDLE, "int8", 1)
    query = query_of(engine, *clip[0][:2])
    np.savez(tmp_path / "query.npz", **query._asdict())
    code = f"""
import numpy as np
from uast_ros.engines.base import Query
from uast_ros.bundle import Bundle
from uast_ros.engines.cpu import CpuEngine
query = Query(**np.load({str(tmp_path / "query.npz")!r}))
print(CpuEngine(Bundle.load("default"), "int8", 1).search([query])[0].score.tolist())
"""
    score = json.loads(python(code, ONEDNN_MAX_CPU_ISA="AVX2"))
    assert score == pytest.approx(engine.search([query])[0].score.tolist(), abs=0.05)


def test_tracking_on_the_cpu_needs_no_torch_ros_network_or_telemetry(tmp_path):
    code = """
import sys
from pathlib import Path
events = []
sys.addaudithook(lambda name, _: name.startswith(("socket.", "os.fork")) and events.append(name))
import numpy as np
from uast_ros import Tracker
tracker, picture = Tracker(device="cpu"), np.zeros((99, 99, 3), np.uint8)
tracker.add(picture, (9, 9, 20, 20))
tracker.update(picture)
# The audit hook sees Python's sockets; a library's own would be among the open files.
events += [fd for fd in Path("/proc/self/fd").iterdir() if fd.is_socket() and int(fd.name) > 2]
print(events, [name for name in ("torch", "rclpy", "openvino_telemetry") if sys.modules.get(name)])
"""
    assert python(code, HOME=str(tmp_path), CI="").strip() == "[] []"
    assert not list(tmp_path.iterdir())  # Telemetry would leave its client id here.


@needs_no_gpu
def test_cuda_without_a_gpu_is_an_error():
    with pytest.raises(ModelError, match="no NVIDIA GPU"):
        Tracker(device="cuda")


@needs_no_gpu
def test_a_gpu_that_torch_cannot_use_gives_the_cpu_and_a_warning(monkeypatch):
    monkeypatch.setattr(select, "has_nvidia_gpu", lambda: True)
    tracker = Tracker()
    assert "cpu" in tracker.engine_name and "torch cannot use the GPU" in tracker.device_warning
    with pytest.raises(ModelError, match="torch cannot use the GPU"):
        Tracker(device="cuda")


def test_a_model_file_reads_back_whole(tmp_path):
    BUNDLE.save(tmp_path / "copy.safetensors")
    copy = Bundle.load(tmp_path / "copy.safetensors")
    assert replace(copy, weights={}) == replace(BUNDLE, weights={})
    np.testing.assert_equal(copy.weights, BUNDLE.weights)


def test_a_bad_model_file_is_an_error(tmp_path):
    (tmp_path / "cut").write_bytes((SHIPPED / "default.safetensors").read_bytes()[:-1000])
    tensors = {"weight": np.zeros(3)}
    save_file(tensors, tmp_path / "foreign")
    save_file(tensors, tmp_path / "newer", {"uast_ros": '{"format_version": 99}'})
    save_file(tensors, tmp_path / "damaged", {"uast_ros": "{"})
    replace(BUNDLE, exports={}).save(tmp_path / "bare")
    for name, cause in {
        "missing": "not a file, nor one of: default",
        "cut": "truncated",
        "foreign": "not a uast_ros model",
        "newer": "format version 99",
        "damaged": "damaged metadata",
        "bare": "uast export",
    }.items():
        with pytest.raises(ModelError, match=cause):
            Tracker(tmp_path / name, device="cpu")
