import base64
import re
from dataclasses import replace
from xml.etree import ElementTree

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scenes import configured, road_depth, write_benchmark_folder

from ros_road_depth.support.files import to_fixed_point, write_png
from ros_road_depth.tools.comparison.plot import HEIGHT, WIDTH, scatter
from ros_road_depth.tools.methods import methods_of


def test_the_page_holds_every_method_and_shows_the_worst_frame(drive, tmp_path, capsys):
    drive = replace(drive, frames=2)
    folder = write_benchmark_folder(tmp_path / "<b>mine & more", drive, labelled=True)
    label = cv2.imread(str(folder / "gt_image_2/000001.png"))
    label[:, :320, 0] = 0
    write_png(folder / "gt_image_2/000001.png", label)
    (folder / "disp_noc_0").mkdir()
    write_png(
        folder / "disp_noc_0/000000.png", to_fixed_point(drive.frame(0).rig.focal_baseline / drive.truth(0).depth)
    )
    assert road_depth("compare", folder, "--out", tmp_path / "page.html", "--plots", tmp_path) == 0
    page = (tmp_path / "page.html").read_text()
    rows = {
        name: (float(a), float(b)) for name, a, b in re.findall(r"<tr><td>(.*?)</td><td>(.*?)</td><td>(.*?)<", page)
    }
    assert set(rows) == {*methods_of("road", configured()), *methods_of("stereo", configured())}
    assert rows["sne"][1] < 75 < rows["sne"][0] < 95
    assert rows["sgm"][0] < 5
    assert "000001: the worst for the best method" in page
    assert "<b>" not in page
    assert "&lt;b&gt;mine &amp; more" in page
    sources = re.findall(r'(?:src|href)="(.*?)"', page)
    assert len(sources) == 2 * len(methods_of("road", configured())) + len(methods_of("stereo", configured()))
    for source in sources:
        jpeg = base64.b64decode(source.removeprefix("data:image/jpeg;base64,"))
        assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape[1] == 620
    assert (tmp_path / "stereo.svg").read_text() in page
    assert road_depth("compare", folder, "--out", tmp_path / "page.html") == 2
    assert "add --overwrite" in capsys.readouterr().err


def test_frames_without_truth_are_refused(drive, tmp_path, capsys):
    folder = write_benchmark_folder(tmp_path, replace(drive, frames=1))
    assert road_depth("compare", folder, "--out", tmp_path / "page.html") == 2
    assert "it needs gt_image_2/" in capsys.readouterr().err


@given(st.dictionaries(st.text("ab<&", min_size=1), st.tuples(st.floats(0.01, 50), st.floats(0, 9000)), min_size=1))
def test_the_plot_holds_every_point_in_its_order(points):
    circles = ElementTree.fromstring(scatter(points, "<D1>")).findall("{*}circle")
    x, y = np.array([[float(circle.get(axis)) for axis in ("cx", "cy")] for circle in circles]).T
    assert np.all((x > 0) & (x < WIDTH) & (y > 0) & (y < HEIGHT))
    assert np.all(np.diff(y) >= 0)
    times = np.array([time for time, _ in sorted(points.values(), key=lambda point: -point[1])])
    assert np.all(np.diff(x[np.argsort(times)]) >= 0)
