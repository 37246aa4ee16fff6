"""Reading and writing bags, with no ROS installed."""

import re
from importlib.metadata import PackageNotFoundError, version

from uast_ros.errors import InputError

# pip leaves an older rosbags in place unless it is told the version, and the imports then fail
# in ways that do not name the cause.
OLDEST_ROSBAGS = "0.11.9"


def _check_rosbags() -> None:
    try:
        found = version("rosbags")
    except PackageNotFoundError:
        found = "none"
    have, need = ([int(n) for n in re.findall("[0-9]+", text)] for text in (found, OLDEST_ROSBAGS))
    if have < need:
        raise InputError(
            f"this needs rosbags {OLDEST_ROSBAGS} or newer, and found {found}: "
            f"run `pip install --user 'rosbags>={OLDEST_ROSBAGS}'`"
        )


_check_rosbags()
