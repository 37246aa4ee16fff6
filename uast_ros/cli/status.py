"""Exit statuses, and errors turned into one line and one of them."""

from __future__ import annotations

import io
import logging
import signal
import sys
import traceback
from collections.abc import Callable
from enum import IntEnum

import cv2

from uast_ros.allocator import keep_freed_memory
from uast_ros.errors import UastError

# The extra of setup.py that brings each optional module.
EXTRAS = {
    **dict.fromkeys(("torch", "nncf", "onnx", "huggingface_hub", "scipy"), "train"),
    **dict.fromkeys(("vot", "trax", "attributee"), "vot"),
    "matplotlib": "plot",
    "matio": "halmstad",
}


class Status(IntEnum):
    OK = 0
    REGRESSION = 1
    FAILED = 2
    PARTIAL = 3
    INTERRUPTED = 130


def status_of(command: Callable[[], int | None], name: str = "uast") -> int:
    """Sets this process up for a command, and runs it."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("uast_ros").setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # An id may have letters that the locale lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    cv2.setNumThreads(1)
    keep_freed_memory()
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(command() or Status.OK)
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    except (UastError, OSError) as error:
        print(f"{name}: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        fix = "see docs/install.md"
        if error.name in EXTRAS:
            fix = f'run `pip install ".[{EXTRAS[error.name]}]"` in a clone of uast_ros'
        print(f"{name}: this needs {error.name}; {fix}", file=sys.stderr)
    except Exception:  # Python's own status for it would read as a regression.
        traceback.print_exc()
    finally:
        signal.signal(signal.SIGTERM, before)
    return Status.FAILED
