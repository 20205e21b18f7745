"""Stands in for cv_bridge where ROS is not installed."""

from typing import Any

from rosbags.image import image_to_cvimage


class CvBridge:
    def imgmsg_to_cv2(self, img_msg: Any) -> Any:
        return image_to_cvimage(img_msg)
