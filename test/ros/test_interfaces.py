"""A changed type makes recorded bags unreadable, so each is pinned by its hash."""

import json
import re
from dataclasses import asdict
from operator import attrgetter
from pathlib import Path

import pytest
import yaml
from ament_index_python import get_package_share_directory
from uast_ros.msg import Certainty, WorldTarget
from uast_ros.srv import InitTarget

from uast_ros import LostReason, State
from uast_ros.pipeline.parameters import Parameters
from uast_ros.pipeline.targets import Code
from uast_ros.ros.outputs import TOPICS
from uast_ros.tracking.estimate import RangeSource

# The foreign types' hashes are upstream's, which proves ./dev's declarations wire-compatible.
HASHES = """
vision_msgs/msg/Detection2DArray 214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968
vision_msgs/msg/Detection3DArray 793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018
vision_msgs/msg/Detection2D 0d12b69df5c593b3455b7346fac8205437a7d4bcb09b9e0e0b2dde787ded38ea
vision_msgs/msg/BoundingBox2D 008eacbb0cf8f26e83795547bed013eec3675485ef386ec056d80eaaf1c1ce2f
tf2_msgs/msg/TFMessage e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
uast_ros/msg/Certainty 6965833f4f1be1a6e1336810cf80fc5c8010e51871be2c6628456160de61de37
uast_ros/msg/CertaintyArray a35f66df6c9eded0e6df25ff56eb4c3240b0aa0ad78e32af0a0242862d1f75f9
uast_ros/msg/TargetEvent 692a10d7d291336e8cb3d7df813b96ecff950169b425d0c4eaba17fb56a535f2
uast_ros/msg/WorldTargetArray e74d034f99f25759d13fd433cb6cd5fa1ffe49cde02be597a19e756169b6431c
uast_ros/srv/InitTarget 29fda160150101e88005371f4e5c984c7077a5c0fc4f2f7a5e0ed9c86d830e0d
uast_ros/srv/RemoveTarget 9ac9e8e0e2e7a3ada73b6d00a68f29c7e89b4b84f2f58d36f0d9a786e9ad36bf
"""


@pytest.mark.parametrize(("name", "pinned"), [line.split() for line in HASHES.strip().split("\n")])
def test_type_hash(name, pinned):
    package, rest = name.split("/", 1)
    path = Path(get_package_share_directory(package)) / f"{rest}.json"
    if not path.exists():
        pytest.skip("Humble has no type hashes")
    hashes = {e["type_name"]: e["hash_string"] for e in json.loads(path.read_text())["type_hashes"]}
    assert hashes[name] == f"RIHS01_{pinned}"


@pytest.mark.parametrize(
    ("kind", "prefix"), [(State, ""), (LostReason, "REASON_"), (RangeSource, "RANGE_")]
)
def test_python_and_the_message_number_things_alike(kind, prefix):
    assert all(getattr(Certainty, prefix + member.name) == member for member in kind)


def test_the_pipeline_and_the_service_number_results_alike():
    assert all(getattr(InitTarget.Response, code.name) == code for code in Code)


def test_the_parameter_file_holds_every_default():
    path = Path(get_package_share_directory("uast_ros")) / "config" / "tracker.yaml"
    values = yaml.safe_load(path.read_text())["/**"]["ros__parameters"]
    assert values.keys() == asdict(Parameters()).keys()
    assert Parameters().changed(values) == Parameters()


@pytest.mark.parametrize("name", ["tracker.rviz", "foxglove.json"])
def test_the_viewers_layouts_name_topics_and_fields_that_exist(name):
    text = (Path(__file__).parents[2] / "config" / name).read_text()
    assert yaml.safe_load(text) and "/tracker/markers" in text
    for topic, fields in re.findall(r"/tracker/(\w+)(?:\.targets\[0\]\.([\w.]+))?", text):
        assert topic in {*TOPICS, "debug_image"}
        if fields:
            target = {"certainty": Certainty, "world": WorldTarget}[topic]()
            assert attrgetter(fields)(target) == 0
