"""Bags as recorders write them."""

from contextlib import closing

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore
from scenes import encoded

from uast_ros.media.bags.bag import Bag
from uast_ros.media.bags.records import STORE, TYPES, Record, serialized, to_time

EPOCH, INTERVAL = 1_700_000_000_000_000_000, 50_000_000
CAMERA = "/camera/image_raw"


def stamp(number):
    return EPOCH + number * INTERVAL


def header(time):
    return TYPES.Header(stamp=to_time(time), frame_id="optical")


def record(topic, time, message):
    return Record(topic, message.__msgtype__, time, bytes(serialized(message)))


def image(picture, time, encoding="bgr8"):
    if encoding in ("jpg", "png"):
        data = cv2.imencode(f".{encoding}", picture)[1].ravel()
        return TYPES.CompressedImage(header=header(time), format=encoding, data=data)
    rows = picture.view(np.uint8) if encoding == "16UC1" else encoded(picture, encoding)
    shape = {"height": picture.shape[0], "width": picture.shape[1], "step": rows.shape[1]}
    return TYPES.Image(header=header(time), encoding=encoding, data=rows.ravel(), **shape)


def camera(frames, encoding="bgr8", topic=CAMERA):
    """Records of (picture, box) pairs."""
    return [
        record(topic, stamp(number), image(picture, stamp(number), encoding))
        for number, (picture, *_) in enumerate(frames)
    ]


def write_bag(path, records, storage="mcap", compression="none", after_images=b""):
    """A folder as rosbag2 leaves it; or, for storage ros1, a file."""
    if storage == "ros1":
        writer, store = rosbag1.Writer(path), get_typestore(Stores.ROS1_NOETIC)
        if compression != "none":
            writer.set_compression(writer.CompressionFormat[compression.upper()])
        writer.chunk_threshold = 20_000
    else:
        plugin, store = rosbag2.StoragePlugin[storage.upper()], STORE
        writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
        mode = rosbag2.CompressionMode[compression.upper()]
        writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, kind, time, data, _ in records:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            data = STORE.cdr_to_ros1(data, kind) if storage == "ros1" else data
            extra = after_images if kind.endswith("/Image") else b""
            writer.write(connections[topic], time, bytes(data) + extra)
    return path


def read_bag(path):
    """Its records, as CDR, and its problems."""
    with closing(Bag(path)) as bag:
        records = [r._replace(data=bytes(r.cdr()), ros1=False) for r in bag.records(*bag.counts)]
        return records, bag.problems


def messages_on(path, topic):
    return [record.message() for record in read_bag(path)[0] if record.topic == topic]
