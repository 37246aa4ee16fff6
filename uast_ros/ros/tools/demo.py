"""Runs the tracker node and a camera as processes of their own, and follows one target."""

from __future__ import annotations

import argparse
import sys
import tempfile
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

from rclpy.node import Node
from sensor_msgs.msg import Image

from uast_ros.boxes import Box, visible_box
from uast_ros.cli.options import check_output, parse
from uast_ros.errors import InputError, UastError
from uast_ros.media import sample
from uast_ros.media.camera_messages import raw_frame
from uast_ros.media.labels import parse_box
from uast_ros.media.video import Video, VideoWriter
from uast_ros.msg import CertaintyArray
from uast_ros.pipeline.messages import from_bbox
from uast_ros.ros.messages import to_bbox
from uast_ros.ros.running import running, stay_on_loopback
from uast_ros.ros.tools.client import init_target, process, wait_for
from uast_ros.ros.tools.closed_loop import film
from uast_ros.srv import InitTarget
from uast_ros.tracking.estimate import State

PATIENCE = 60.0  # Seconds, for a process to start.
PRINT_EVERY = 10  # Frames; and whenever the state changes.


class Printer:
    def __init__(self) -> None:
        self.frames = self.tracking = 0
        self._state: State | None = None

    def show(self, message: CertaintyArray) -> None:
        for target in message.targets:
            state = State(target.state)
            if state is not self._state or self.frames % PRINT_EVERY == 0:
                box = ",".join(f"{value:.0f}" for value in from_bbox(target.bbox))
                line = f"{state.name:9}  certainty {target.certainty:.2f}  box {box}"
                print(f"frame {self.frames:4}  {line}", flush=True)
            self._state = state
            self.frames += 1
            self.tracking += state is State.TRACKING


def follow(video: Video, box: Box, output: Path) -> None:
    stay_on_loopback()
    with ExitStack() as stack:
        recording = stack.enter_context(closing(VideoWriter(output, video.fps)))
        ros, node, printer = stack.enter_context(running()), Node("demo"), Printer()
        # The target may wait for its first frame for as long as the camera may take to start.
        patient = "--ros-args", "-p", f"pending_timeout:={PATIENCE}"
        tracker = stack.enter_context(process("-m", "uast_ros.ros.main", *patient))
        node.create_subscription(CertaintyArray, "tracker/certainty", printer.show, 100)
        node.create_subscription(
            Image, "tracker/debug_image", lambda image: recording.write(raw_frame(image).bgr()), 30
        )
        response = init_target(
            ros, node, "tracker", InitTarget.Request(bbox=to_bbox(box)), PATIENCE
        )
        print(f"tracker/init_target: {response.message}", flush=True)
        camera = stack.enter_context(process("-m", "uast_ros.ros.tools.player", str(video.path)))
        wait_for(ros, node, "the first box", lambda: printer.frames, PATIENCE)
        ros.spin(node, until=lambda: camera.poll() is not None or tracker.poll() is not None)
        if tracker.returncode or camera.returncode:
            raise InputError("the tracker or the camera failed, as it says above")
    print(f"TRACKING on {printer.tracking} of {printer.frames} frames. Annotated video: {output}")


def built_in_clip(folder: Path) -> tuple[Video, Box]:
    with closing(VideoWriter(folder / "clip.avi", sample.FPS)) as writer:
        for picture, _, _ in sample.sample_clip():
            writer.write(picture)
    return Video(writer.path), next(sample.sample_clip())[1]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("--video", type=Path, help="a video or image folder of your own")
    parser.add_argument("--box", metavar="X,Y,W,H", help="the target in its first frame")
    parser.add_argument(
        "--follow", action="store_true", help="fly a simulated drone behind a walker instead"
    )
    parser.add_argument("--seed", type=int, default=0, help="for --follow: another pair of people")
    parser.add_argument("--output", type=Path, help="default: demo.mp4, or demo-2.mp4 and so on")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing --output")
    options = parse(parser, sys.argv[1:])
    if bool(options.video) != bool(options.box):
        parser.error("--video and --box go together")
    if options.follow and (options.video or options.seed < 0):
        parser.error("--follow takes no --video, and a --seed of 0 or more")
    names = (Path("demo.mp4" if n == 1 else f"demo-{n}.mp4") for n in count(1))
    output = options.output or next(name for name in names if not name.exists())
    try:
        if options.follow:
            check_output(output, options.overwrite)
            film(output, options.seed)
            return 0
        with tempfile.TemporaryDirectory() as folder:
            if options.video:
                video, box = Video(options.video), parse_box(options.box)
                visible_box(box, *next(iter(video))[1].shape[1::-1])
            else:
                video, box = built_in_clip(Path(folder))
            check_output(output, options.overwrite, video.path)
            follow(video, box, output)
    except (UastError, OSError) as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
