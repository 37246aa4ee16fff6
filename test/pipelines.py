"""A pipeline without ROS, on a clock that the test moves."""

from types import SimpleNamespace

from recordings import EPOCH, header
from scenes import walk

from uast_ros import Frame
from uast_ros.media.bags.records import TYPES, to_time
from uast_ros.pipeline.outputs import Answer
from uast_ros.pipeline.parameters import Parameters
from uast_ros.pipeline.pipeline import Pipeline

WALK = walk(16, (90, 100), size=(320, 200))


class Bench:
    """Keyword arguments are the parameters."""

    def __init__(self, **parameters):
        self.now, self.outputs, self.warnings = EPOCH, [], {}
        health = SimpleNamespace(info=str, log=self._warn, warn=self._warn)
        parameters = Parameters().changed({"device": "cpu"} | parameters)
        self.pipeline = Pipeline(parameters, TYPES, lambda: self.now, self.outputs.append, health)
        self.pipeline.configure()
        self.pipeline.activate()

    def _warn(self, subject, text, error=False):
        self.warnings[subject] = text

    @property
    def answers(self):
        return [output for output in self.outputs if isinstance(output, Answer)]

    @property
    def target(self):
        """The only target of the last answer."""
        (estimate,) = self.answers[-1].estimates
        return estimate

    def show(self, picture, after=0.05, stamp=None):
        """Sends a frame `after` so many seconds, and gives its header."""
        self.wait(after)
        stamp = self.now if stamp is None else stamp
        self.pipeline.on_frame(Frame.from_array(picture, stamp / 1e9), header(stamp))
        return header(stamp)

    def wait(self, seconds):
        """Lets time pass, with a tick on each tenth of a second."""
        end, tick = self.now + round(seconds * 1e9), 10**8
        for self.now in range(self.now // tick * tick + tick, end + 1, tick):  # noqa: B020
            self.pipeline.tick()
        self.now = end

    def start(self, box, stamp=0, **fields):
        bbox = self.pipeline.messages.bbox(box)
        request = TYPES.TargetEvent(bbox=bbox, stamp=to_time(stamp), **fields)
        return self.pipeline.start(request, "a test")
