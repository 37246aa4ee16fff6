"""Feeds a Localizer with exact boxes and poses, so that geometry is tested without tracking."""

import numpy as np
from recordings import EPOCH, header

from uast_ros import Box, Estimate, State
from uast_ros.media.bags.records import TYPES
from uast_ros.pipeline.localizer import Localizer
from uast_ros.pipeline.parameters import Parameters
from uast_ros.pipeline.transforms import Pose
from uast_ros.simulation.drone import OPTICAL, turned

K = np.array([[500.0, 0, 319.5], [0, 500, 239.5], [0, 0, 1]])
SIZE = 640, 480


def info(d=(), model="plumb_bob", k=K, roi=(0, 0, 0, 0), binning=(0, 0)):
    message = TYPES.CameraInfo(k=k.ravel(), d=np.array(d, float), width=640, height=480)
    message.p = np.array([400, 0, 319.5, 0, 0, 400, 239.5, 0, 0, 0, 1, 0])
    message.distortion_model, (message.binning_x, message.binning_y) = model, binning
    message.roi.x_offset, message.roi.y_offset, message.roi.width, message.roi.height = roi
    return message


def transform(parent, child, pose, stamp=0):
    item = TYPES.TransformStamped(header=header(stamp), child_frame_id=child)
    item.header.frame_id = parent
    t, q = item.transform.translation, item.transform.rotation
    (t.x, t.y, t.z), (q.x, q.y, q.z, q.w) = pose
    return TYPES.TFMessage(transforms=[item])


def camera_at(x=0.0, y=0.0, z=1.0, roll=0.0, pitch=0.0, yaw=0.0):
    """The optical frame's pose. Angles are in degrees."""
    return Pose((x, y, z), turned(*np.radians([roll, pitch, yaw])).then(OPTICAL).orientation)


def box_of_body(camera, x, y=0.0, height=1.7, width=0.5, hidden=0.0):
    """Of a flat oval that stands at (x, y) and faces the camera, above `hidden` metres."""
    towards = np.array([x, y]) - camera.position[:2]
    side = np.array([-towards[1], towards[0], 0]) / np.hypot(*towards)
    angles = np.linspace(0, 2 * np.pi, 360)[:, None]
    points = np.cos(angles) * side * width / 2 + (1 + np.sin(angles)) * [0, 0, height / 2]
    local = (points[points[:, 2] >= hidden] + (x, y, 0) - camera.position) @ camera.rotation
    pixels = (local / local[:, 2:] @ K.T)[:, :2] + 0.5
    return Box.between(pixels.min(0).tolist(), pixels.max(0).tolist())


class Bench:
    """Keyword arguments are parameters. Frames come at 15 Hz."""

    def __init__(self, camera_info=None, size=SIZE, **parameters):
        self.parameters, self.size = Parameters().changed(parameters), size
        self.warnings, self.stamp = {}, EPOCH
        self.localizer = Localizer(self.warnings.__setitem__)
        self.localizer.info = camera_info or info()
        self.estimates = []

    def show(self, box, camera=None, depth=None, step=10**9 // 15, **fields):
        """Gives the estimate. With no box, the target is lost. Sets `placed` and `guidance`."""
        self.stamp += step
        self.warnings.clear()
        if camera:
            message = transform("odom", "optical", camera, self.stamp)
            self.localizer.world.transforms.add(message, static=False)
        if depth is not None:
            kind = {"u": "16UC1", "f": "32FC1"}[depth.dtype.kind]
            (height, width), data = depth.shape, np.frombuffer(depth.tobytes(), np.uint8)
            shape = {"height": height, "width": width, "step": len(data) // height}
            image = TYPES.Image(header=header(self.stamp), encoding=kind, data=data, **shape)
            self.localizer.depth.images.append(image)
        seen = {"box": box, "state": State.TRACKING, "side_stddev": (1.5,) * 4} if box else {}
        named = {"id": "target", "class_id": "", "generation": 1, "box": Box(0, 0, 1, 1)}
        self.localizer.advance(header(self.stamp), self.size, self.parameters)
        self.guidance = self.localizer.world.guidance(self.estimates)
        self.estimates, world = self.localizer.localize([Estimate(**named | seen | fields)])
        self.placed = world.targets[0] if world and world.targets else None
        return self.estimates[0]
