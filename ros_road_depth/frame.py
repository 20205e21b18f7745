"""What the sensors saw at one moment."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration import CAMERA_FRAME, LIDAR_FRAME
from ros_road_depth.geometry.camera import Camera, StereoRig
from ros_road_depth.geometry.reduction import depth_for, factor_for, reduced_camera, reduced_picture
from ros_road_depth.geometry.scan import Motion, Scan
from ros_road_depth.geometry.transforms import rigid
from ros_road_depth.settings import CameraSettings
from ros_road_depth.support.arrays import Array

# Any stands for None here, so that code for camera frames need not prove that it has one.
MaybeNone = Any
# In nanoseconds: nothing is remembered across a longer gap.
MAX_GAP = 500_000_000


@dataclass(frozen=True)
class Axes:
    """The TF frames of the sensors and of the world. `rectification` turns `camera` into the rectified camera."""

    camera: str = CAMERA_FRAME
    lidar: str = LIDAR_FRAME
    world: str = "odom"
    rectification: Array = field(default_factory=rigid)


@dataclass(frozen=True)
class Frame:
    """Images are rectified 8-bit BGR. `stamp` is the left image's, in nanoseconds; `motion` is the LiDAR's.

    A frame's own axes are the rectified left camera's. One that has only a scan has the LiDAR's, and no `camera`,
    `left` or `lidar_to_camera`. `pose` takes those axes to a world whose z is up, and `mounting`
    to the ground under the vehicle. `depth` is a stereo camera's own, in
    metres, which stands in for the right image. `problems` says why a sensor is left out, and `age` how many
    seconds after its stamp it was recorded. An `isolated` frame has nothing to do with the one before it.
    `scan_stamp` is the cloud's own, where it came as a message.
    """

    name: str
    stamp: int
    camera: Camera | MaybeNone = None
    left: Array | MaybeNone = None
    right: Array | None = None
    rig: StereoRig | None = None
    scan: Scan | None = None
    lidar_to_camera: Array | None = None
    motion: Motion | None = None
    depth: Array | None = None
    problems: Sequence[str] = ()
    pose: Array | None = None
    mounting: Array | None = None
    axes: Axes = field(default_factory=Axes)
    age: float = 0.0
    isolated: bool = False
    scan_stamp: int | None = None

    def __post_init__(self) -> None:
        if (self.camera is None) != (self.left is None):
            raise InputError("a left image and its camera come together: give both or neither")
        if self.camera is None:
            if self.right is not None or self.depth is not None or self.lidar_to_camera is not None:
                raise InputError("without a left image, a frame takes no right image, depth or lidar_to_camera")
            return
        self.camera.check_fits(self.left, "left image")
        if self.right is not None and self.rig is None:
            raise InputError("there is a right image but no calibration of the right camera")
        if self.scan is not None and self.lidar_to_camera is None:
            raise InputError("there is a scan but no LiDAR-to-camera transform: give a calibration file that has one")

    @property
    def sensors(self) -> frozenset[str]:
        paired = self.right is not None or self.depth is not None
        there = {"camera": self.camera is not None, "lidar": self.scan is not None, "stereo": paired}
        return frozenset(name for name in there if there[name])

    @property
    def lidar_to_frame(self) -> Array:
        return rigid() if self.lidar_to_camera is None else self.lidar_to_camera

    def pose_in(self, world: str) -> Array | None:
        return self.pose if world == self.axes.world else None

    def follows(self, stamp: int | None) -> bool:
        """Whether what was learnt from a frame with that stamp still holds."""
        return stamp is not None and not self.isolated and 0 < self.stamp - stamp <= MAX_GAP

    def only(self, sensors: Collection[str]) -> "Frame":
        """The left camera always stays."""
        right, depth = (self.right, self.depth) if "stereo" in sensors else (None, None)
        return replace(self, right=right, depth=depth, scan=self.scan if "lidar" in sensors else None)

    def without(self, sensor: str, why: str) -> "Frame":
        problems = (*self.problems, why)
        if sensor != "camera":
            return replace(self.only(self.sensors - {sensor}), problems=problems)
        gone: dict[str, Any] = dict.fromkeys(("camera", "left", "right", "rig", "depth", "lidar_to_camera"))
        gone |= from_the_lidar(self.lidar_to_camera, pose=self.pose, mounting=self.mounting)
        return replace(self, problems=problems, **gone)

    def reduced(self, settings: CameraSettings) -> "Frame":
        """Within `camera.max_megapixels`."""
        if self.camera is None or (factor := factor_for(self.camera, settings)) == 1:
            return self
        if self.right is not None:
            self.camera.check_fits(self.right, "right image")
        camera = reduced_camera(self.camera, factor)
        return replace(
            self,
            camera=camera,
            left=reduced_picture(self.left, factor),
            right=None if self.right is None else reduced_picture(self.right, factor),
            rig=self.rig and StereoRig(camera, self.rig.baseline, self.rig.principal_offset / factor),
            depth=None if self.depth is None else depth_for(camera, self.depth),
        )


def from_the_lidar(lidar_to_camera: Array | None, **transforms: Array | None) -> dict[str, Array | None]:
    """Transforms from a camera's axes, for a frame that has lost that camera."""
    return {
        name: None if one is None or lidar_to_camera is None else one @ lidar_to_camera
        for name, one in transforms.items()
    }
