"""Results as a bag, on the topics that the nodes publish."""

from collections.abc import Collection

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.calibration import CAMERA_FRAME
from ros_road_depth.messages import outputs
from ros_road_depth.messages.cameras import decode_info, info_message
from ros_road_depth.messages.headers import header_at
from ros_road_depth.messages.topics import NAMESPACE
from ros_road_depth.pipeline import Pipeline, Result
from ros_road_depth.recordings.bag_writer import BagWriter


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
        messages |= outputs.fused_messages(view, result.fused, frame.left, ",".join(result.evidence.lane) or "mono")
    if result.road:
        messages |= outputs.road_messages(view, result, frame.left)
    for topic, build in messages.items():
        bag.write(f"/{NAMESPACE}/{topic}", build(), frame.stamp)
