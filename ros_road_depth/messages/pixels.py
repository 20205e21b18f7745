"""The pixels of an Image or a CompressedImage, as the camera gave them."""

import struct

import cv2
import numpy as np
from cv_bridge import CvBridge
from sensor_msgs.msg import CompressedImage, Image

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.camera import check_image_size
from ros_road_depth.messages.headers import unpadded
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.files import decompress

# What compressed_depth_image_transport puts before its PNG: a format number, and the terms of its inverse depth.
_DEPTH_HEADER = struct.Struct("<iff")
_PNG = b"\x89PNG"
_bridge = CvBridge()


def stored_pixels(message: Image, element: str, channels: int = 1, rows: int | None = None, step: int = 0) -> Array:
    """`element` is 8U, 16U or 32F. Planes of colour below the image make `rows` more than its height."""
    check_image_size(message.width, message.height)
    rows, row_bytes = rows or message.height, message.width * channels * int(element[:-1]) // 8
    # By its element type, since cv_bridge knows only some of the encodings' names.
    plain = Image(height=rows, width=message.width, encoding=f"{element}C{channels}", step=row_bytes)
    plain.data = unpadded(message.data, rows, step or message.step, row_bytes, "the image")
    pixels = np.asarray(_bridge.imgmsg_to_cv2(plain))
    return pixels.byteswap() if message.is_bigendian else pixels


def planar_picture(message: Image) -> Array:
    """NV12, NV21 or NV24 as BGR. Drivers count the plane of colour in the height, in the step, or in neither."""
    width, height, step = message.width, message.height, message.step
    halves = 6 if message.encoding == "nv24" else 3
    if len(message.data) < height * step * halves // 2:
        height, step = (height, width) if step == width * halves // 2 else (2 * height // halves, step)
    if halves == 3 and (width % 2 or height % 2):
        raise InputError(f"an {message.encoding} image needs an even width and height, not {width}x{height}")
    if halves == 3:
        conversion = cv2.COLOR_YUV2BGR_NV21 if message.encoding == "nv21" else cv2.COLOR_YUV2BGR_NV12
        return cv2.cvtColor(stored_pixels(message, "8U", rows=3 * height // 2, step=step), conversion)
    planes = stored_pixels(message, "8U", rows=3 * height, step=step)
    return cv2.cvtColor(np.dstack([planes[:height], planes[height:].reshape(height, width, 2)]), cv2.COLOR_YUV2BGR)


def unpacked(message: CompressedImage) -> Array:
    """Grey or BGR, of 8 or 16 bits. The format string is often wrong, so the bytes decide."""
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    pixels = decompress(np.frombuffer(message.data, np.uint8), "the compressed image", flags)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"the compressed image holds {pixels.dtype}, not 8 or 16 bits a channel")
    return pixels


def unpacked_depth(message: CompressedImage) -> Array:
    """16-bit millimetres, or float metres where the publisher stored their inverse."""
    if "rvl" in message.format:
        raise InputError("the depth image is compressed as RVL: set its publisher's compressedDepth format to png")
    content = np.frombuffer(message.data, np.uint8)
    start = 0 if content[: len(_PNG)].tobytes() == _PNG else _DEPTH_HEADER.size
    stored = decompress(content[start:], "the compressed depth image", cv2.IMREAD_UNCHANGED)
    if stored.dtype != np.uint16 or stored.ndim != 2:
        raise InputError("the compressed depth image is not a grey PNG of 16 bits: use its compressedDepth topic")
    if not (start and message.format.startswith("32F")):
        return stored
    _, scale, offset = _DEPTH_HEADER.unpack_from(content.data)
    with np.errstate(all="ignore"):
        return np.where(stored > 0, scale / (stored.astype(np.float32) - offset), np.nan).astype(np.float32)
