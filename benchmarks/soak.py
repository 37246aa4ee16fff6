"""A long run of the real node through bad days, watching its memory; then shutdowns under load."""

from __future__ import annotations

import argparse
import contextlib
import io
import signal
from collections import Counter

import numpy as np
from harness import WALK, Rig, image_message, resident_megabytes
from sensor_msgs.msg import Image
from uast_ros.srv import RemoveTarget
from vision_msgs.msg import Detection2D, Detection2DArray

from uast_ros.ros.messages import to_bbox


def soak(frames: int) -> None:
    """In every thousand frames: about 8 starts, 8 removals, 10 bad frames, 5 repeated
    frames, 2 parameter changes and 1 jump in time. A detector runs throughout.
    """
    rig, rng = Rig().ready(), np.random.default_rng(0)
    there_and_back = WALK + WALK[::-1]
    images = [image_message(picture) for picture, _ in there_and_back]
    black, events, memory = image_message(WALK[0][0] * 0), Counter[str](), []
    names = ["target"]  # The detector starts this one.
    try:
        detector = rig.publisher(Detection2DArray, "candidates")
        for index in range(frames):
            image = black if index % 1000 > 950 else images[index % len(images)]
            box = there_and_back[index % len(images)][1]
            header = rig.show(image).header
            if index % 5 == 0:
                found = [Detection2D(bbox=to_bbox(box))]
                detector.publish(Detection2DArray(header=header, detections=found))
            chance = rng.random()
            if chance < 0.008 and len(names) < 3:
                names.append(f"target {index}")
                assert rig.start(box, id=names[-1]).success
                events["starts"] += 1
            elif 0.008 < chance < 0.016 and names:
                assert rig.call(RemoveTarget, "remove_target", id=names.pop(0)).success
                events["removals"] += 1
            elif 0.016 < chance < 0.026:
                rig.send(Image(width=320, height=200, encoding=f"bad {index}"))
                events["bad frames"] += 1
            elif 0.026 < chance < 0.027:
                rig.frames += int(rng.integers(-200, 200))
                events["time jumps"] += 1
            elif 0.027 < chance < 0.032:
                rig.send(image, repeat=True)
                events["repeated frames"] += 1
            elif 0.032 < chance < 0.034:
                assert rig.set("certainty_threshold", rng.uniform(0.4, 0.6)).successful
                events["parameter changes"] += 1
            if index % 4000 == 1999:
                assert rig.transition("deactivate") and rig.transition("activate")
                rig.ready()
                events["deactivations"] += 1
            if index % 4000 == 3999:
                rig.ready()
                events["camera restarts"] += 1
            if index % (frames // 10) == frames // 10 - 1:
                memory.append(resident_megabytes(rig.process.pid))
            rig.answers.clear()
            rig.diagnostics.clear()
        assert rig.process.poll() is None and "failed" not in rig.log
    finally:
        with contextlib.redirect_stdout(io.StringIO()):
            rig.close()
    print(f"{frames} frames, {dict(events)}; exit status {rig.process.returncode}")
    print("resident MB after each tenth:", *(f"{megabytes:.1f}" for megabytes in memory))
    print(f"growth after the first tenth: {max(memory) / memory[0] - 1:.1%}")


def shutdown(index: int) -> int:
    rig, image = Rig(), image_message(np.repeat(np.repeat(WALK[0][0], 4, 0), 4, 1))
    try:
        rig.listen(Image, "tracker/debug_image", 1)
        rig.ready().show(image)
        for name in "abcd":
            rig.start(WALK[0][1].scaled(4, 4), id=name)
        for _ in range(3 + index % 7):
            rig.send(image)
        rig.process.send_signal(signal.SIGTERM if index % 2 else signal.SIGINT)
        rig.wait(lambda: rig.process.poll() is not None, meanwhile=lambda: rig.send(image))
        return int(rig.process.returncode)
    finally:
        with contextlib.redirect_stdout(io.StringIO()):
            rig.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=100_000)
    parser.add_argument("--shutdowns", type=int, default=100)
    options = parser.parse_args()
    if options.frames:
        soak(options.frames)
    statuses = [shutdown(index) for index in range(options.shutdowns)]
    print(f"{statuses.count(0)} of {len(statuses)} shutdowns under load exited with 0")


if __name__ == "__main__":
    main()
