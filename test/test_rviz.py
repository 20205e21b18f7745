import yaml
from probe import Probe, pipeline_for
from rclpy.qos import DurabilityPolicy, QoSCompatibility, QoSProfile, ReliabilityPolicy, qos_check_compatible

from ros_road_depth.geometry.calibration import CAMERA_FRAME
from ros_road_depth.messages.outputs import OUTPUTS
from ros_road_depth.messages.topics import NAMESPACE, viewpoint_of
from ros_road_depth.support.resources import shipped

DRAWS = {
    "Image": "sensor_msgs/msg/Image",
    "PointCloud2": "sensor_msgs/msg/PointCloud2",
    "Map": "nav_msgs/msg/OccupancyGrid",
}


def test_the_layout_shows_what_is_published(ros, frame, tmp_path):
    manager = yaml.safe_load(shipped("config/road_depth.rviz").read_text())["Visualization Manager"]
    displays = {d["Topic"]["Value"].removeprefix("/road_depth/"): d for d in manager["Displays"] if "Topic" in d}
    with Probe(displays) as probe, pipeline_for(probe, frame, tmp_path):
        outputs = probe.ask(frame)
        offers = {topic: probe.node.get_publishers_info_by_topic(f"/{probe.namespace}/{topic}")[0] for topic in OUTPUTS}
    assert set(displays) == {topic for topic, offer in offers.items() if offer.topic_type in DRAWS.values()}
    for topic, display in displays.items():
        assert offers[topic].topic_type == DRAWS[display["Class"].removeprefix("rviz_default_plugins/")]
        asked = QoSProfile(
            depth=display["Topic"]["Depth"],
            reliability=ReliabilityPolicy[display["Topic"]["Reliability Policy"].upper().replace(" ", "_")],
            durability=DurabilityPolicy[display["Topic"]["Durability Policy"].upper().replace(" ", "_")],
        )
        assert qos_check_compatible(offers[topic].qos_profile, asked)[0] != QoSCompatibility.ERROR
    assert manager["Global Options"]["Fixed Frame"] == viewpoint_of(NAMESPACE)
    assert {message.header.frame_id for topic, message in outputs.items() if "terrain" not in topic} == {CAMERA_FRAME}
