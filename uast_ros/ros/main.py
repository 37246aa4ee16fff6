"""The `tracker` executable."""

from __future__ import annotations

import argparse
import json
import sys

import cv2
from rclpy.lifecycle import TransitionCallbackReturn as Transition
from rclpy.logging import get_logger
from rclpy.utilities import remove_ros_args

from uast_ros.allocator import keep_freed_memory
from uast_ros.errors import UastError
from uast_ros.ros.node import TrackerNode
from uast_ros.ros.running import running


def main() -> int:
    parser = argparse.ArgumentParser(prog="tracker", description="The tracker node.")
    parser.add_argument(
        "--overrides",
        type=json.loads,
        default={},
        metavar="JSON",
        help="parameters that win over every parameter file; the launch file passes its own so",
    )
    options, _ = parser.parse_known_args(remove_ros_args(sys.argv)[1:])
    # Crops are too small to gain from more threads, and the node must keep to `threads`.
    cv2.setNumThreads(1)
    keep_freed_memory()
    with running() as ros:
        try:
            node = TrackerNode(options.overrides)
        except UastError as error:
            get_logger("tracker").fatal(str(error))
            return 1
        try:
            if node.pipeline.parameters.autostart:
                if node.trigger_configure() != Transition.SUCCESS:
                    return 1
                node.trigger_activate()
            while not ros.stopped:
                try:
                    ros.spin(node)
                except Exception as error:  # An error in any callback must not end the node.
                    node.diagnostics.warn("callback", f"a callback failed: {error!r}", error=True)
        finally:
            node.stop()
            node.destroy_node()
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
