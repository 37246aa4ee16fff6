"""Lifecycle, parameters, diagnostics, failures and shutdown."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import DescribeParameters
from rig import EXECUTABLES, PATIENCE, WALK, assert_on
from sensor_msgs.msg import Image
from uast_ros.msg import Certainty
from uast_ros.srv import InitTarget

from uast_ros.bundle import SHIPPED
from uast_ros.engines.select import has_nvidia_gpu
from uast_ros.media.video import Video
from uast_ros.ros.messages import to_bbox
from uast_ros.ros.node import REQUESTS


def wait_until_stopped(rig):
    rig.wait(lambda: rig.answers[-1].targets[0].lost_reason == Certainty.REASON_NODE_STOPPED)
    assert rig.answers[-1].targets[0].certainty == 0


def test_every_transition_again_and_again(rigs):
    rig, held = rigs(autostart=False), []
    assert rig.state() == "unconfigured" and not rig.transition("activate")
    for generation in range(1, 5):
        assert rig.set("threads", 1).successful and rig.transition("configure")
        assert rig.start().code == InitTarget.Response.INACTIVE
        assert rig.transition("activate")
        assert rig.ready().answers[-1].targets == []
        assert rig.start().generation == generation
        assert_on(rig.play(WALK[1:3]), WALK[2][1])
        assert rig.transition("deactivate")
        wait_until_stopped(rig)
        rig.wait(lambda: rig.camera.get_subscription_count() == 0)
        assert rig.transition("activate")
        assert_on(rig.ready().play([WALK[0]] * 6), WALK[0][1])
        assert rig.transition("deactivate") and rig.transition("cleanup")
        process = Path(f"/proc/{rig.process.pid}")
        held.append([len(list((process / part).iterdir())) for part in ("fd", "task")])
    assert held[-1][0] <= held[1][0] and held[-1][1] <= held[1][1]
    assert rig.transition("shutdown") and rig.state() == "finalized"


def test_a_transition_that_does_not_exist_leaves_the_node_running(rig):
    rig.start()
    request = {"transition": Transition(id=Transition.TRANSITION_CONFIGURE)}
    assert not rig.call(ChangeState, "change_state", **request).success
    assert_on(rig.show(WALK[1][0]), WALK[1][1])


def test_a_burst_of_requests_is_answered_in_full(rig):
    client = rig.node.create_client(InitTarget, "tracker/init_target", qos_profile=REQUESTS)
    rig.wait(client.service_is_ready)
    requests = (InitTarget.Request(id=str(n), bbox=to_bbox(WALK[0][1])) for n in range(40))
    futures = [client.call_async(request) for request in requests]
    rig.wait(lambda: all(future.done() for future in futures), "for every answer")
    assert [future.result().success for future in futures] == [True] * 32 + [False] * 8


def test_a_failed_configure_can_be_mended(rigs):
    rig = rigs(autostart=False, model="missing.safetensors")
    assert not rig.transition("configure") and rig.state() == "unconfigured"
    assert rig.set("model", "default").successful and rig.transition("configure")


def test_parameters_are_described_checked_and_live(rig):
    (about,) = rig.call(
        DescribeParameters, "describe_parameters", names=["frame_timeout"]
    ).descriptors
    assert "Seconds" in about.description and about.floating_point_range[0].to_value == 60
    for name, value, cause in [
        ("certainty_threshold", 2, "from 0.01 to 0.99"),
        ("certainty_threshold", "high", "float"),
        ("candidate_rule", "first", "one of score"),
        ("device", "cpu", "only while the node is unconfigured"),
    ]:
        result = rig.set(name, value)
        assert not result.successful and cause in result.reason
    rig.start()
    assert rig.set("reacquire_timeout", 1).successful
    picture = WALK[0][0] * 0
    answer = rig.play([(picture, None)] * 40)
    assert answer.targets[0].lost_reason == Certainty.REASON_EXPIRED


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("certainty_treshold:=0.6", "did you mean 'certainty_threshold'"),
        ("Device:=cpu", "did you mean 'device'"),
        ("threads:=many", "threads must be of type int"),
        ("frame_timeout:=0", "frame_timeout must be from"),
        ("box:=1,2,3", "X,Y,W,H"),
        ("model:=missing.safetensors", "is not a file"),
        ("model:=cut.safetensors", "truncated"),
        pytest.param(
            "device:=cuda",
            "no NVIDIA GPU",
            marks=pytest.mark.skipif(has_nvidia_gpu(), reason="a GPU"),
        ),
    ],
)
def test_a_bad_start_is_a_clear_error_and_a_failure(setting, cause, tmp_path):
    (tmp_path / "cut.safetensors").write_bytes(
        (SHIPPED / "default.safetensors").read_bytes()[:99999]
    )
    command = EXECUTABLES / "tracker", "--ros-args", "-p", setting
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr


def test_two_cameras_in_two_namespaces_and_their_diagnostics(rigs):
    left, right = rigs(another_nodes_setting=1).ready(), rigs().ready()
    left.start()
    assert right.show(WALK[1][0]).targets == []
    assert_on(left.show(WALK[1][0]), WALK[1][1])
    assert "'another_nodes_setting' is unknown" in left.log
    for _ in range(2):
        status = left.diagnosis("active", lambda: left.show(WALK[1][0]))
    values = {item.key: item.value for item in status.values}
    assert status.level == DiagnosticStatus.OK and values["target target"].startswith("TRACKING")
    assert float(values["tracking_hz"]) > 0 and float(values["processing_ms"]) > 0
    assert values["engine"].startswith(("openvino cpu", "torch cuda"))


FAULTY_ENGINE = """
import sys
from uast_ros.engines.cpu import CpuEngine
from uast_ros.pipeline.pipeline import Pipeline
from uast_ros.ros.main import main

def start(self, query, sound=CpuEngine.start):
    if query.crop.max() == 255 and query.crop.min() >= 114:
        raise RuntimeError("the engine broke")
    return sound(self, query)

CpuEngine.start = start
Pipeline.on_depth = lambda self, image: 1 / 0
sys.argv[1:] = "--ros-args", "-p", "device:=cpu", "-r", sys.argv[1].replace("namespace", "__ns")
sys.argv += "-p", "frame_timeout:=30"
main()
"""


def test_a_failure_leaves_no_confident_message_and_the_node_lives_on(rigs):
    rig = rigs([sys.executable, "-c", FAULTY_ENGINE]).ready()
    rig.start()
    assert_on(rig.show(WALK[1][0]), WALK[1][1])
    white = WALK[0][0] | 255
    (target,) = rig.show(white).targets
    assert (target.state, target.certainty) == (Certainty.LOST, 0)
    assert rig.diagnosis("the engine broke").level == DiagnosticStatus.ERROR
    response = rig.start(id="other")  # On the white frame, so that it fails too.
    assert not response.success and "the engine broke" in response.message
    assert_on(rig.play([WALK[1]] * 8), WALK[1][1])
    rig.publisher(Image, "depth").publish(Image())
    assert rig.diagnosis("ZeroDivisionError").level == DiagnosticStatus.ERROR
    assert rig.show(WALK[1][0]).targets[0].state != Certainty.TRACKING
    assert_on(rig.play([WALK[1]] * 8), WALK[1][1])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_under_load_ends_it_cleanly_and_planners_are_told(rig, number):
    rig.start()
    rig.play(WALK[1:4])
    rig.process.send_signal(number)
    rig.wait(lambda: rig.process.poll() is not None, meanwhile=lambda: rig.send(WALK[3][0]))
    assert rig.process.returncode == 0 and "Traceback" not in rig.log
    wait_until_stopped(rig)


def test_the_demo(tmp_path):
    (tmp_path / "demo.mp4").write_text("an earlier one")
    command = sys.executable, "-m", "uast_ros.ros.tools.demo"
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    states = [line.split()[2] for line in done.stdout.splitlines() if line.startswith("frame")]
    assert states[0] == "TRACKING" and "TRACKING" in states[states.index("LOST") :]
    assert Video(tmp_path / "demo-2.mp4").length > 30
    assert (tmp_path / "demo.mp4").read_text() == "an earlier one"
