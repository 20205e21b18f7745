"""Image messages to and from arrays."""

from typing import Any

import cv2
import numpy as np
from cv_bridge import CvBridge
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from stereo_msgs.msg import DisparityImage

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.camera import StereoRig, check_image_size
from ros_road_depth.messages.headers import payload, unpadded
from ros_road_depth.stereo.holes import unknown_below
from ros_road_depth.stereo.match import PLAIN_CONFIDENCE
from ros_road_depth.stereo.stage import Disparity
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.files import decompress

# Bytes a pixel, and the conversion to BGR. OpenCV names a Bayer pattern after its second row.
_PICTURES = {
    "bgr8": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "mono8": (1, cv2.COLOR_GRAY2BGR),
    "mono16": (2, cv2.COLOR_GRAY2BGR),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2BGR),
    "yuv422": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2BGR_YUY2),
}
_ENCODINGS = {(np.uint8, 3): "bgr8", (np.uint8, 2): "mono8", (np.float32, 2): "32FC1"}
_bridge = CvBridge()


def _pixels(message: Image, pixel_bytes: int) -> Array:
    check_image_size(message.width, message.height)
    row_bytes = message.width * pixel_bytes
    data = unpadded(message.data, message.height, message.step, row_bytes, "the image")
    if data is not message.data or message.is_bigendian:
        message = Image(
            height=message.height,
            width=message.width,
            encoding=message.encoding,
            step=row_bytes,
            is_bigendian=0,
            data=data,
        )
    return np.asarray(_bridge.imgmsg_to_cv2(message))


def decode_picture(message: Image | CompressedImage) -> Array:
    """8-bit BGR."""
    if isinstance(message, CompressedImage):
        # The format string is often wrong, so the bytes decide.
        return decompress(np.frombuffer(message.data, np.uint8), "the compressed image")
    if message.encoding not in _PICTURES:
        raise InputError(f"the image encoding {message.encoding!r} is not one of {', '.join(_PICTURES)}")
    if message.encoding.startswith("yuv") and message.width % 2:
        raise InputError(f"a {message.encoding} image needs an even width, not {message.width}")
    pixel_bytes, conversion = _PICTURES[message.encoding]
    pixels = _pixels(message, pixel_bytes)
    if message.encoding == "mono16":
        pixels = pixels.byteswap() if message.is_bigendian else pixels
        # Cameras often fill only the low 10 or 12 bits.
        unused = max(int(pixels.max()).bit_length() - 7, 0) // 2 * 2
        pixels = (pixels >> unused).astype(np.uint8)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def picture_type(topic: str) -> type:
    return CompressedImage if topic.endswith("/compressed") else Image


def decode_depth(message: Image) -> Array:
    """A depth camera's metres or millimetres."""
    if message.encoding != "16UC1":
        return decode_plane(message, "32FC1")
    pixels = _pixels(message, 2)
    return (pixels.byteswap() if message.is_bigendian else pixels) * np.float32(0.001)


def decode_plane(message: Image, encoding: str) -> Array:
    """A 32FC1 or mono8 image."""
    if message.encoding != encoding:
        raise InputError(f"the image's encoding is {message.encoding!r}, not {encoding}")
    pixels = _pixels(message, 4 if encoding == "32FC1" else 1)
    return pixels.byteswap() if message.is_bigendian else pixels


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
