"""For programs that talk to a running tracker."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rclpy.node import Node

from uast_ros.errors import InputError
from uast_ros.ros.running import Running
from uast_ros.srv import InitTarget


@contextmanager
def process(*arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    """Runs Python with these arguments until the block ends."""
    with subprocess.Popen([sys.executable, *arguments]) as child:
        try:
            yield child
        finally:
            child.terminate()


def wait_for(ros: Running, node: Node, what: str, done: Callable[[], Any], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    ros.spin(node, until=lambda: done() or time.monotonic() > deadline)
    if ros.stopped:
        raise KeyboardInterrupt
    if not done():
        raise InputError(f"waited {seconds:g} s in vain for {what}")


def init_target(
    ros: Running, node: Node, tracker: str, request: InitTarget.Request, seconds: float
) -> InitTarget.Response:
    """Starts a target, or raises an InputError with the node's reason."""
    service = f"{tracker}/init_target"
    client = node.create_client(InitTarget, service)
    wait_for(ros, node, f"the service {service}", client.service_is_ready, seconds)
    answer = client.call_async(request)
    wait_for(ros, node, f"an answer from {service}", answer.done, seconds)
    if not answer.result().success:
        raise InputError(f"the tracker refused the target: {answer.result().message}")
    return answer.result()
