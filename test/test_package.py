import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ros_road_depth import __version__
from ros_road_depth.ros.topology import NODES

ROOT = Path(__file__).resolve().parents[1]


def test_colcon_installs_the_nodes_the_launch_file_and_the_models(tmp_path):
    pytest.importorskip("colcon_ros")
    subprocess.run([sys.executable, "-m", "colcon", "build", "--paths", ROOT], cwd=tmp_path, check=True)
    prefix = tmp_path / "install/ros_road_depth"
    assert {*NODES, "replay", "road-depth"} <= {path.name for path in (prefix / "lib/ros_road_depth").iterdir()}
    assert (prefix / "share/ros_road_depth/launch/pipeline.launch.py").exists()
    site = next(prefix.rglob("resources.py")).parents[2]
    program = "from ros_road_depth.support.resources import shipped; print(shipped('models/road_sne.onnx'))"
    found = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(site)}, text=True
    )
    assert found.strip() == str(prefix / "share/ros_road_depth/models/road_sne.onnx")


def test_the_launch_file_needs_nothing_from_the_virtual_environment():
    lines = (ROOT / "launch/pipeline.launch.py").read_text().splitlines()
    imports = "\n".join(line for line in lines if line.startswith("from ros_road_depth"))
    assert imports
    subprocess.run([sys.executable, "-S", "-c", imports], cwd=ROOT, check=True)


def test_the_version_is_the_same_everywhere():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == __version__
    assert f'version="{__version__}"' in (ROOT / "setup.py").read_text()
