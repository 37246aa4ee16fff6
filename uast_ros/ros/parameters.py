"""Declares the parameters to ROS, and checks every value that comes from there."""

from __future__ import annotations

from dataclasses import asdict

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from uast_ros.errors import InputError
from uast_ros.pipeline.parameters import FIELDS, UNSET, Parameters, own_values
from uast_ros.pipeline.pipeline import Pipeline


def _descriptor(name: str) -> ParameterDescriptor:
    metadata = FIELDS[name].metadata
    rules = [f"One of {', '.join(metadata['choices'])}."] if metadata["choices"] else []
    rules += [] if metadata["live"] else ["Changes only while the node is unconfigured."]
    limits = [float(value) for value in metadata["within"] or ()]
    return ParameterDescriptor(
        description=metadata["description"],
        additional_constraints=" ".join(rules),
        floating_point_range=[FloatingPointRange(from_value=limits[0], to_value=limits[1])]
        if limits
        else [],
        dynamic_typing=True,  # So that 1 is as good as 1.0; `changed` refuses wrong types.
    )


def given_parameters(node: Node) -> Parameters:
    """Those from the command line and parameter files, checked.

    The node must be made with automatically_declare_parameters_from_overrides, which is the only
    way to see misspelt names too.
    """
    given = {name: item.value for name, item in node.get_parameters_by_prefix("").items()}
    own = own_values(given, node.get_logger().warning)
    for name in own:
        node.undeclare_parameter(name)
    return Parameters().changed(own)


def declare_parameters(node: Node, pipeline: Pipeline) -> None:
    """Declares the pipeline's parameters, and passes later changes on to it."""

    def change(parameters: list[Parameter]) -> SetParametersResult:
        try:
            pipeline.change_parameters({p.name: p.value for p in parameters if p.name in FIELDS})
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    for name, value in asdict(pipeline.parameters).items():
        value = UNSET[name] if value is None else value
        node.declare_parameter(name, value, _descriptor(name), ignore_override=True)
    node.add_on_set_parameters_callback(change)
