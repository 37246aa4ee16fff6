"""Starts a target in a running tracker: from --box, or by dragging a box over its image."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

import cv2
from cv_bridge import CvBridge
from rclpy.node import Node
from rclpy.utilities import remove_ros_args
from sensor_msgs.msg import Image

from uast_ros.boxes import Box
from uast_ros.cli.options import parse
from uast_ros.errors import InputError, UastError
from uast_ros.media.camera_messages import raw_frame
from uast_ros.media.images import read_image
from uast_ros.media.labels import parse_box
from uast_ros.ros.messages import to_bbox
from uast_ros.ros.running import Running, running
from uast_ros.ros.tools.client import init_target, wait_for
from uast_ros.srv import InitTarget

WINDOW = "Drag a box around the target"


def dragged(ros: Running, node: Node, options: argparse.Namespace) -> InitTarget.Request:
    """The picture stays live during the drag; the box belongs to the frame shown at its end."""
    corners: list[tuple[int, int]] = []
    images: list[Image] = []
    released = False

    def on_mouse(event: int, x: int, y: int, *_: object) -> None:
        nonlocal released
        if event == cv2.EVENT_LBUTTONDOWN:
            corners[:] = [(x, y), (x, y)]
        elif corners and not released:
            corners[1], released = (x, y), event == cv2.EVENT_LBUTTONUP

    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError("there is no display to drag a box on: give --box X,Y,W,H")
    topic = f"{options.tracker}/debug_image"
    node.create_subscription(Image, topic, images.append, 1)
    wait_for(ros, node, f"an image on {topic}", lambda: images, options.timeout)
    try:
        cv2.namedWindow(WINDOW, cv2.WINDOW_GUI_NORMAL | cv2.WINDOW_AUTOSIZE)
    except cv2.error:
        raise InputError("this OpenCV is built without windows: give --box X,Y,W,H") from None
    cv2.setMouseCallback(WINDOW, on_mouse)

    def show() -> bool:
        del images[:-1]
        picture = raw_frame(images[0]).bgr()
        if corners:
            cv2.rectangle(picture, corners[0], corners[1], (255, 255, 255), 2)
        cv2.imshow(WINDOW, picture)
        return cv2.waitKey(1) == ord("\x1b") or released

    ros.spin(node, until=show)
    cv2.destroyAllWindows()
    if not released:
        raise KeyboardInterrupt
    bbox = to_bbox(Box.between(*corners))
    return InitTarget.Request(bbox=bbox, stamp=images[0].header.stamp)


def main() -> int:
    parser = argparse.ArgumentParser(prog="select_target", description=__doc__)
    parser.add_argument("--box", metavar="X,Y,W,H", help="left, top, width, height")
    parser.add_argument("--picture", type=Path, help="--box is in this file: search for it")
    parser.add_argument("--id", default="")
    parser.add_argument("--class-id", default="")
    parser.add_argument("--tracker", default="tracker", help="the node's name, with its namespace")
    parser.add_argument("--timeout", default=10.0, type=float, help="seconds")
    options = parse(parser, remove_ros_args()[1:])
    if options.picture and not options.box:
        parser.error("--picture needs --box")
    with running() as ros:
        node = Node("select_target")
        try:
            if options.box:
                request = InitTarget.Request(bbox=to_bbox(parse_box(options.box)))
            else:
                request = dragged(ros, node, options)
            if options.picture:
                request.image = CvBridge().cv2_to_imgmsg(read_image(options.picture), "bgr8")
            request.id, request.class_id = options.id, options.class_id
            response = init_target(ros, node, options.tracker, request, options.timeout)
        except UastError as error:
            print(f"select_target: {error}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            return 130
    print(f"{response.id}: {response.message}")
    return 0
