"""Settings as ROS parameters."""

import json
from collections.abc import Callable, Collection

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from ros_road_depth.errors import InputError
from ros_road_depth.settings import SENSORS, Settings, parse_sensors

_LENT_TOPIC, _LATCHED = "frame/settings", QoSProfile(depth=5, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_NOT_SETTINGS = ("use_sim_time", "start_type_description_service", "qos_overrides", "calibration", "sensors")


def declare_settings(node: Node, sections: Collection[str]) -> Settings:
    """All nodes share one parameter file, so each checks every name in it, and declares its own sections."""
    # rclpy has no public view of overrides that were never declared, and would ignore a misspelt one.
    given = {name: p.value for name, p in node._parameter_overrides.items() if name.split(".")[0] not in _NOT_SETTINGS}
    settings = Settings().changed(given)
    for name, value, rule in settings.entries():
        if name.split(".")[0] in sections:
            # Dynamic typing lets `1` stand for `1.0`; Settings checks the type.
            descriptor = ParameterDescriptor(
                description=rule.description, additional_constraints=rule.allowed, dynamic_typing=True
            )
            if rule.limits and isinstance(value, float):
                descriptor.floating_point_range = [
                    FloatingPointRange(from_value=rule.limits[0], to_value=rule.limits[1])
                ]
            elif rule.limits:
                descriptor.integer_range = [IntegerRange(from_value=rule.limits[0], to_value=rule.limits[1])]
            node.declare_parameter(name, value, descriptor, ignore_override=True)
    return settings


def declare_text(node: Node, name: str, default: str, description: str) -> str:
    descriptor = ParameterDescriptor(description=description, read_only=True)
    return str(node.declare_parameter(name, default, descriptor).value)


def declare_sensors(node: Node) -> tuple[str, ...]:
    return parse_sensors(declare_text(node, "sensors", ",".join(SENSORS), "The sensors in use."))


def watch_settings(node: Node, current: Callable[[], Settings], apply: Callable[[Settings], None]) -> None:
    """A change that `apply` refuses is rejected with the reason, and changes nothing."""

    def on_change(parameters: list[Parameter]) -> SetParametersResult:
        settings = current()
        try:
            changed = settings.changed(
                {p.name: p.value for p in parameters if p.name.split(".")[0] not in _NOT_SETTINGS}
            )
            if changed != settings:
                apply(changed)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        except Exception as error:  # whatever it is, it must cost the change and not the node
            return SetParametersResult(successful=False, reason=f"internal error: {error!r}")
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_change)


def lend_settings(node: Node, names: Collection[str]) -> Callable[[Settings], None]:
    """Returns a call that tells frame_sync these settings of this node, which frames are made by."""
    publisher = node.create_publisher(String, _LENT_TOPIC, _LATCHED)

    def tell(settings: Settings) -> None:
        lent = {name: value for name, value, _ in settings.entries() if name.startswith(tuple(names))}
        publisher.publish(String(data=json.dumps(lent)))

    return tell


def borrow_settings(node: Node, change: Callable[[str], None]) -> None:
    """`change` gets a JSON object of names and values."""
    node.create_subscription(String, _LENT_TOPIC, lambda message: change(message.data), _LATCHED)
