"""Write a recording as a bag that ros2 bag play replays."""

import argparse
from pathlib import Path

from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.tools.cli import options


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_set(parser)
    parser.add_argument("bag", type=Path, metavar="BAG", help="a new folder, or a new .mcap file")


def execute(arguments: argparse.Namespace) -> int:
    import numpy as np
    from tqdm import tqdm

    from ros_road_depth.errors import InputError
    from ros_road_depth.messages.frames import calibration_of, input_messages
    from ros_road_depth.messages.poses import static_transform
    from ros_road_depth.recordings.bag_writer import new_bag

    recording, given, mounting = options.recording_of(arguments), options.calibration_of(arguments), None
    written = 0
    with new_bag(arguments.bag) as bag:
        for entry in tqdm(recording, unit="frame", disable=None):
            written += 1
            frame = entry.load()
            if frame.problems:
                raise InputError(f"frame {frame.name}: {frame.problems[0]}")
            calibration = calibration_of(frame, given)
            if frame.scan and mounting is None:
                mounting = calibration.lidar_pose()
                bag.write_static([static_transform(calibration, frame.stamp)], frame.stamp)
            elif frame.scan and mounting is not None and not np.allclose(mounting, calibration.lidar_pose()):
                raise InputError(f"frame {frame.name} has another LiDAR mounting, and one bag can hold only one")
            # A nanosecond apart, so that every player keeps their order.
            for order, (name, message) in enumerate(input_messages(frame, calibration).items(), start=1):
                bag.write(INPUTS[name], message, frame.stamp + order)
    print(f"wrote {written} frames to {arguments.bag}")
    return 0
