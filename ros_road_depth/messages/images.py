"""Image messages to and from arrays."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from stereo_msgs.msg import DisparityImage

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.camera import StereoRig
from ros_road_depth.messages.headers import payload
from ros_road_depth.messages.pixels import planar_picture, stored_pixels, unpacked, unpacked_depth
from ros_road_depth.stereo.holes import unknown_below
from ros_road_depth.stereo.match import PLAIN_CONFIDENCE
from ros_road_depth.stereo.stage import Disparity
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.bit_depth import BitDepth

# Channels, and the conversion to BGR. OpenCV names a Bayer pattern after its second row.
_LAYOUTS = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
_PICTURES = {
    **{f"{name}{bits}": (f"{bits}U", *layout) for name, layout in _LAYOUTS.items() for bits in (8, 16)},
    **{f"{bits}UC{_LAYOUTS[n][0]}": (f"{bits}U", *_LAYOUTS[n]) for n in ("mono", "bgr", "bgra") for bits in (8, 16)},
    **dict.fromkeys(("yuv422", "uyvy"), ("8U", 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("8U", 2, cv2.COLOR_YUV2BGR_YUY2)),
}
_PLANAR = ("nv12", "nv21", "nv24")
_ENCODINGS = {(np.uint8, 3): "bgr8", (np.uint8, 2): "mono8", (np.float32, 2): "32FC1"}
# No stereo camera sees most of a scene farther than this many metres, or nearer than as many millimetres.
FARTHEST_SCENE = 250


def decode_picture(message: Image | CompressedImage, bit_depth: BitDepth | None = None) -> Array:
    """8-bit BGR."""
    if isinstance(message, CompressedImage):
        pixels = unpacked(message)
        conversion = None if pixels.ndim == 3 else _conversion_of_grey(message.format)
    elif message.encoding in _PLANAR:
        return planar_picture(message)
    elif message.encoding in _PICTURES:
        element, channels, conversion = _PICTURES[message.encoding]
        if channels == 2 and message.width % 2:
            raise InputError(f"a {message.encoding} image needs an even width, not {message.width}")
        pixels = stored_pixels(message, element, channels)
    else:
        raise InputError(f"the image encoding {message.encoding!r} is not one of {', '.join([*_PICTURES, *_PLANAR])}")
    # Alpha goes first, since it is full scale whatever the colours use.
    pixels = pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    return (bit_depth or BitDepth()).to_8_bits(pixels) if pixels.dtype == np.uint16 else pixels


def _conversion_of_grey(form: str) -> int | None:
    """The form is `bayer_rggb8; png compressed `, and then what the publisher converted it to, if anything."""
    original = form.partition(";")[0].strip()
    is_mosaic = original.startswith("bayer") and original in _PICTURES and "mono" not in form
    return _PICTURES[original if is_mosaic else "mono8"][2]


def picture_type(topic: str) -> type:
    return CompressedImage if topic.endswith(("/compressed", "/compressedDepth")) else Image


def decode_depth(message: Image | CompressedImage, notice: Callable[[str], None] = lambda _: None) -> Array:
    """A depth camera's image, in metres."""
    if isinstance(message, CompressedImage):
        depth = unpacked_depth(message)
    else:
        depth = (
            stored_pixels(message, "16U") if message.encoding in ("16UC1", "mono16") else decode_plane(message, "32FC1")
        )
    if depth.dtype == np.float32:
        sample = depth[::16, ::16]
        if 2 * np.sum((sample > FARTHEST_SCENE) & (sample < np.inf)) <= np.sum((sample > 0) & (sample < np.inf)):
            return depth
        notice("the float depth image is read as millimetres, by its values: REP 118 asks for metres")
    return depth * np.float32(0.001)


def decode_plane(message: Image, encoding: str) -> Array:
    """A 32FC1 or mono8 image."""
    if message.encoding != encoding:
        raise InputError(f"the image's encoding is {message.encoding!r}, not {encoding}")
    return stored_pixels(message, "32F" if encoding == "32FC1" else "8U")


def image_message(pixels: Array, header: Header) -> Image:
    height, width = pixels.shape[:2]
    message = Image(header=header, height=height, width=width, step=pixels[0].nbytes)
    # The constructor would copy the data again.
    message.encoding, message.data = _ENCODINGS[pixels.dtype.type, pixels.ndim], payload(pixels)
    return message


def disparity_message(disparity: Disparity, rig: StereoRig, search_range: int, header: Header) -> DisparityImage:
    image = image_message(disparity.pixels, header)
    pixels = np.frombuffer(image.data, np.float32).reshape(disparity.pixels.shape)
    cv2.patchNaNs(pixels, -1.0)
    # Rounded as DDS would, so that nodes in one process see the same numbers.
    focal, baseline = np.array([rig.camera.fx, rig.baseline], np.float32).tolist()
    message = DisparityImage(header=header, image=image, f=focal, t=baseline)
    message.min_disparity, message.delta_d = 0.0, 1 / 16
    message.max_disparity = max(float(search_range), float(pixels.max()))
    message.valid_window.width, message.valid_window.height = rig.camera.size
    return message


def decode_disparity(message: Any, confidence: Image | None) -> Disparity:
    """Another stereo node's disparity comes without a confidence."""
    if not 0 < message.f * message.t < np.inf:
        raise InputError(f"the disparity image has f={message.f} and t={message.t}: both must be positive")
    pixels = decode_plane(message.image, "32FC1")
    rating = decode_plane(confidence, "mono8") if confidence else np.full(pixels.shape, PLAIN_CONFIDENCE, np.uint8)
    return Disparity(unknown_below(packed(pixels), max(message.min_disparity, 1e-3)), message.f * message.t, rating)
