"""Results as a bag, on the topics that the nodes publish."""

from collections.abc import Collection

from ros_road_depth.frame import Frame
from ros_road_depth.fusion.stage import sensors_of
from ros_road_depth.geometry.calibration import CAMERA_FRAME
from ros_road_depth.pipeline import Pipeline, Result
from ros_road_depth.ros import outputs
from ros_road_depth.ros.bag_writer import BagWriter
from ros_road_depth.ros.cameras import decode_info, info_message
from ros_road_depth.ros.headers import header_at
from ros_road_depth.topology import NAMESPACE


def write_result(bag: BagWriter, pipeline: Pipeline, in_use: Collection[str], frame: Frame, result: Result) -> None:
    view = decode_info(info_message(frame.camera, header_at(frame.stamp, CAMERA_FRAME)))
    messages: outputs.Messages = {}
    if result.lidar:
        messages |= outputs.lidar_messages(view, result.lidar)
    if result.stereo and frame.rig:
        messages |= outputs.stereo_messages(view, result.stereo, frame.rig, pipeline.stereo.search_range(frame.rig))
    if result.mono is not None:
        messages |= outputs.mono_messages(view, result.mono)
    if result.fused:
        messages |= outputs.fused_messages(view, result.fused, frame.left, sensors_of(result.lidar, result.stereo))
    if result.road:
        messages |= outputs.road_messages(
            view,
            result.road,
            pipeline.road,
            frame.left,
            result.fused,
            set(in_use) - {"camera", *sensors_of(result.lidar, result.stereo).split(",")},
        )
    for topic, build in messages.items():
        bag.write(f"/{NAMESPACE}/{topic}", build(), frame.stamp)
