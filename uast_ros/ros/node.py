"""The tracker node: it feeds the pipeline from topics and its clock, and publishes its outputs."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import Point
from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState
from rclpy.lifecycle import TransitionCallbackReturn as Transition
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray

from uast_ros.errors import UastError
from uast_ros.frame import Frame
from uast_ros.media.camera_messages import COMPRESSED
from uast_ros.pipeline.candidates import DETECTION_TYPES
from uast_ros.pipeline.outputs import Answer, Output
from uast_ros.pipeline.pipeline import NOT_ACTIVE, Pipeline
from uast_ros.pipeline.timing import TICK_SECONDS
from uast_ros.ros.adaptive_qos import AdaptiveSubscription
from uast_ros.ros.camera import Camera
from uast_ros.ros.debug_image import DebugImage
from uast_ros.ros.diagnostics import Diagnostics
from uast_ros.ros.messages import TYPES
from uast_ros.ros.outputs import Outputs
from uast_ros.ros.parameters import declare_parameters, given_parameters
from uast_ros.ros.rates import Rates
from uast_ros.ros.transforms import TransformListener
from uast_ros.srv import InitTarget, RemoveTarget

# Requests wait here while a frame is tracked. ROS's default of 10 would drop those of a burst.
REQUESTS = QoSProfile(depth=1024)
WAIT_SECONDS = 0.01  # A frame's wait may pass max_wait by this much.


class TrackerNode(LifecycleNode):
    """`overrides` are parameters that win over all that ROS's arguments give."""

    def __init__(self, overrides: dict[str, Any]) -> None:
        super().__init__(
            "tracker",
            parameter_overrides=[Parameter(name, value=value) for name, value in overrides.items()],
            automatically_declare_parameters_from_overrides=True,
        )
        self.diagnostics = Diagnostics(self)
        self.outputs = Outputs(self)
        self.debug_image = DebugImage(self)
        self.pipeline = pipeline = Pipeline(
            given_parameters(self), TYPES, self.now, self.publish, self.diagnostics
        )
        declare_parameters(self, pipeline)
        info_topic = self.resolve_topic_name("camera_info")
        pipeline.localizer.no_info = f"nothing comes on {info_topic}; set camera_info:=TOPIC"
        pipeline.localizer.image_topic = self.resolve_topic_name("image")

        self.camera = Camera(self, self.diagnostics, self.on_frame, pipeline.on_camera_found)
        self.rates = Rates(self.camera, self.diagnostics)
        self.side_inputs = [
            (name, kind, AdaptiveSubscription(self, callback, others))
            for name, kind, callback, *others in (
                ("camera_info", CameraInfo, pipeline.on_camera_info),
                ("depth", Image, partial(self.feed, pipeline.on_depth), COMPRESSED),
            )
        ]
        self.detector = AdaptiveSubscription(self, pipeline.on_candidates, DETECTION_TYPES)
        self.side_inputs.append(("candidates", Detection2DArray, self.detector))
        self.transforms = TransformListener(self, partial(self.feed, pipeline.on_transforms))
        self.create_service(InitTarget, "~/init_target", self.on_init, qos_profile=REQUESTS)
        self.create_service(RemoveTarget, "~/remove_target", self.on_remove, qos_profile=REQUESTS)
        self.create_subscription(Detection2D, "~/target", pipeline.on_target, REQUESTS)
        for shown in ("~/debug_image", "~/debug_image/compressed"):  # As rqt_image_view names them.
            self.create_subscription(Point, f"{shown}_mouse_left", pipeline.on_click, 2)
        # On a steady clock, so that cameras are found even while sim time stands still.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(TICK_SECONDS, self.tick, clock=steady)
        self.create_timer(1.0, self.report, clock=steady)
        self.wait_timer = self.create_timer(WAIT_SECONDS, partial(self.feed, pipeline.release))
        self.wait_timer.cancel()  # It runs only while a frame waits.
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(self.on_change_state, service.callback)

    def now(self) -> int:
        return int(self.get_clock().now().nanoseconds)

    def publish(self, output: Output) -> None:
        self.outputs.publish(output)
        if isinstance(output, Answer) and output.frame:
            self.rates.record_age(output.time / 1e9 - (output.frame.stamp or math.nan))
            self.debug_image.offer(output.frame, output.estimates, output.header)

    def on_frame(self, frame: Frame, header: Header) -> None:
        self.transforms.catch_up()
        self.feed(self.pipeline.on_frame, frame, header)

    def feed(self, method: Callable[..., None], *arguments: Any) -> None:
        """Calls one of the pipeline's methods that may track frames."""
        began, before = time.perf_counter(), self.pipeline.frames
        try:
            method(*arguments)
        except Exception as error:
            self.pipeline.on_failure(error)
        for _ in range(tracked := self.pipeline.frames - before):
            self.rates.record_work((time.perf_counter() - began) / tracked)
        if self.pipeline.waiting:
            self.wait_timer.reset()
        else:
            self.wait_timer.cancel()

    def tick(self) -> None:
        self.pipeline.tick()
        if self.pipeline.active:
            self.camera.refresh(self.pipeline.parameters)
            for name, kind, subscription in self.side_inputs:
                subscription.refresh(kind, self.resolve_topic_name(name))
            kinds = [publisher.topic_type for publisher in self.detector.publishers]
            self.pipeline.on_detectors(self.detector.topic, kinds)
            if self.detector.unknown_type:
                self.diagnostics.warn("candidates", self.detector.unknown_type)
            if self.pipeline.parameters.world_frame:
                self.outputs.advertise_transforms()
                self.transforms.refresh()
            else:
                self.transforms.close()

    def report(self) -> None:
        values = self.rates.report()
        if tracker := self.pipeline.tracker:
            values["engine"] = tracker.engine_name
            values["targets"] = len(tracker.estimates)
            for e in tracker.estimates:
                values[f"target {e.id}"] = f"{e.state.name} {e.certainty:.2f}"
            if tracker.device_warning:
                self.diagnostics.note("device", tracker.device_warning)
            values["certainty_is_probability"] = not tracker.calibration_warning
            if tracker.calibration_warning:
                self.diagnostics.note("calibration", tracker.calibration_warning)
        if self.pipeline.camera_is_silent():
            self.diagnostics.warn("silence", self.camera.why_silent(), error=True)
        self.diagnostics.publish("active" if self.pipeline.active else NOT_ACTIVE, values)

    def on_init(self, request: InitTarget.Request, _: object) -> InitTarget.Response:
        result = self.pipeline.start(request, "service")
        fields: dict[str, Any] = result._asdict() | {"code": int(result.code)}
        return InitTarget.Response(success=result.success, **fields)

    def on_remove(self, request: RemoveTarget.Request, _: object) -> RemoveTarget.Response:
        return RemoveTarget.Response(**self.pipeline.remove(request, "service")._asdict())

    def on_change_state(
        self,
        change: Callable[..., ChangeState.Response],
        request: ChangeState.Request,
        response: ChangeState.Response,
    ) -> ChangeState.Response:
        """rclpy raises, and never answers, when a transition given by id is not open."""
        try:
            return change(request, response)
        except RuntimeError as error:
            self.get_logger().warning(f"refused a lifecycle transition: {error}")
            return ChangeState.Response(success=False)

    def on_configure(self, _: LifecycleState) -> Transition:
        try:
            self.pipeline.configure()
        except UastError as error:
            self.get_logger().error(str(error))
            return Transition.FAILURE
        return Transition.SUCCESS

    def on_activate(self, _: LifecycleState) -> Transition:
        assert self.pipeline.tracker
        self.pipeline.activate()
        self.tick()
        topic, engine = self.camera.subscription.topic, self.pipeline.tracker.engine_name
        self.get_logger().info(f"tracking {topic} with {engine}")
        return Transition.SUCCESS

    def on_deactivate(self, state: LifecycleState | None) -> Transition:
        self.pipeline.deactivate()
        self.camera.subscription.close()
        self.transforms.close()
        for *_, subscription in self.side_inputs:
            subscription.close()
        return Transition.SUCCESS

    def on_cleanup(self, state: LifecycleState | None) -> Transition:
        self.on_deactivate(state)
        self.pipeline.cleanup()
        return Transition.SUCCESS

    on_shutdown = on_error = on_cleanup

    def stop(self) -> None:
        """Before the process ends: tell the planners, and see that they have heard."""
        self.on_cleanup(None)
        self.debug_image.close()
        self.outputs.flush()
