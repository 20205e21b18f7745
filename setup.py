from glob import glob

from setuptools import find_namespace_packages, setup

NAME = "ros_road_depth"
NODES = [
    "frame_sync",
    "lidar_depth",
    "stereo_depth",
    "mono_depth",
    "depth_fusion",
    "road_fusion",
    "all_nodes",
]
ROS_WHEELS = [
    "ros-jazzy-rclpy==7.1.6",
    "ros-jazzy-rmw-fastrtps-cpp==8.4.3",
    *(f"ros-jazzy-{kind}-msgs==5.3.6" for kind in ("diagnostic", "nav", "sensor", "stereo")),
]
DASK = "distributed>=2024.1"

setup(
    name=NAME,
    version="0.3.0",
    description="Real-time dense depth and road segmentation from a LiDAR and a stereo camera, for ROS 2",
    license="Apache-2.0 AND CC-BY-NC-SA-3.0",
    python_requires=">=3.10",
    packages=find_namespace_packages(include=[NAME, f"{NAME}.*"], exclude=["*.__pycache__"]),
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *((f"share/{NAME}/{folder}", glob(f"{folder}/*.*")) for folder in ("launch", "config", "models")),
    ],
    # OpenCV is in an extra, because a second copy breaks a ROS install's cv_bridge.
    install_requires=[
        "backports.zstd; python_version < '3.14'",
        "numba>=0.59",
        "numpy>=1.22",
        "psutil",
        "pypcd4>=1.5",
        "PyYAML",
        "rosbags>=0.11",
        "tqdm",
        "transforms3d>=0.4.2",
        "trimesh>=4.4",
    ],
    extras_require={
        "standalone": [*ROS_WHEELS, "opencv-python-headless>=4.5", "rosbags-image>=0.10"],
        "cpu": ["onnxruntime>=1.17"],
        "gpu": ["onnxruntime-gpu[cuda,cudnn]>=1.21"],
        "cluster": [DASK],
        "import": ["onnx>=1.16"],
        "train": ["onnx>=1.16", "timm>=1.0", "torch>=2.5"],
        "test": [
            DASK,
            "hypothesis",
            "import-linter",
            "mypy",
            "pytest",
            "ruff",
            "types-psutil",
            "types-PyYAML",
            "types-tqdm",
        ],
    },
    entry_points={
        "console_scripts": [
            f"road-depth = {NAME}.tools.cli.main:main",
            f"replay = {NAME}.tools.live.replay:main",
            *(f"{node} = {NAME}.ros.nodes.{node}:main" for node in NODES),
        ]
    },
    zip_safe=False,
)
