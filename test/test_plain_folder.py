import shutil

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pypcd4 import Encoding, PointCloud
from scenes import road_depth, table_in, write_plain_folder

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration import load_calibration, save_calibration
from ros_road_depth.recordings.cloud_files import read_cloud
from ros_road_depth.recordings.sources import open_calibration, open_recording
from ros_road_depth.support.files import in_natural_order, read_image

PCD = "VERSION .7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {0}\nHEIGHT 1\nPOINTS {0}\nDATA {1}\n"
PLY = "ply\nformat {1} 1.0\nelement vertex {0}\nproperty float x\nproperty float y\nproperty float z\nend_header\n"


def lines(xyz, gap=" ", end="\n"):
    return "".join(gap.join(map(repr, point)) + end for point in xyz.tolist())


def pcd(encoding):
    def write(path, xyz):
        columns = [np.arange(len(xyz), dtype=np.uint16), *xyz.T]
        PointCloud.from_points(columns, ("ring", *"xyz"), (np.uint16, *[np.float32] * 3)).save(path, encoding)

    return write


WRITERS = {
    "ascii.pcd": pcd(Encoding.ASCII),
    "binary.pcd": pcd(Encoding.BINARY),
    "compressed.PCD": pcd(Encoding.BINARY_COMPRESSED),
    "typed.pcd": lambda path, xyz: path.write_text(PCD.format(len(xyz), "ascii") + lines(xyz, "\t", " \r\n")),
    "ascii.ply": lambda path, xyz: path.write_text(PLY.format(len(xyz), "ascii") + lines(xyz)),
    "big.ply": lambda path, xyz: path.write_bytes(
        PLY.format(len(xyz), "binary_big_endian").encode() + xyz.astype(">f4").tobytes()
    ),
    "wide.npy": lambda path, xyz: np.save(path, np.column_stack([xyz, xyz[:, :2]]).astype(float)),
    "organised.npy": lambda path, xyz: np.save(path, xyz[None]),
    "named.npy": lambda path, xyz: np.save(path, np.rec.fromarrays(xyz.T[::-1], names="z,y,x")),
}


@pytest.fixture
def folder(frame, tmp_path):
    return write_plain_folder(tmp_path / "rig", {"1": frame})


def change_rig(folder, **changes):
    rig = yaml.safe_load((folder / "rig.yaml").read_text()) | changes
    (folder / "rig.yaml").write_text(yaml.safe_dump(rig))


def only_frame(folder):
    (entry,) = open_recording(str(folder))
    return entry.load()


def ros_camera(camera, shift=0.0, distortion=(0,) * 5):
    projection = np.column_stack([camera.matrix, (-shift, 0, 0)])
    matrices = {"camera": camera.matrix, "rectification": np.eye(3), "projection": projection}
    return {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_name": "narrow_stereo/left",
        "distortion_model": "plumb_bob",
        "distortion_coefficients": {"rows": 1, "cols": 5, "data": list(distortion)},
        **{f"{n}_matrix": {"rows": 3, "cols": m.shape[1], "data": m.ravel().tolist()} for n, m in matrices.items()},
    }


@pytest.mark.parametrize("name", WRITERS)
@given(xyz=arrays(np.float32, st.tuples(st.integers(1, 20), st.just(3)), elements=st.floats(-200, 200, width=32)))
def test_every_cloud_format_gives_its_points(tmp_path, name, xyz):
    WRITERS[name](tmp_path / name, xyz)
    np.testing.assert_allclose(read_cloud(tmp_path / name), xyz, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.pcd", PCD.format(3, "binary") + "\0" * 24, "holds 2 points, and its header says 3"),
        ("cut.ply", PLY.format(3, "ascii") + "1 2 3\n", "holds 1 points, and its header says 3"),
        ("huge.pcd", PCD.format(10**9, "binary_compressed"), "limit of 5 million"),
        ("huge.ply", PLY.format(10**9, "binary_little_endian"), "limit of 5 million"),
        ("fat.pcd", PCD.format(1, "binary").replace("COUNT 1", "COUNT 999999999"), "limit of 256 bytes"),
        ("flat.pcd", PCD.format(1, "ascii").replace(" z", " i") + "1 2 3", "needs the fields x, y and z"),
        ("empty.pcd", "", "no header"),
        ("text.npy", "1 2 3 4 5 6 7 8", "magic string"),
    ],
    ids=lambda value: value[:9],
)
def test_a_bad_cloud_is_named_with_its_fault(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_cloud(tmp_path / name)


@given(st.lists(st.integers(0, 10**19), unique=True), st.sampled_from(["{}", "cam2_{}", "{}.25"]))
def test_frames_come_in_the_order_of_their_numbers(numbers, pattern):
    assert in_natural_order(map(pattern.format, numbers)) == list(map(pattern.format, sorted(numbers)))


def test_a_plain_folder_gives_the_frame_that_was_saved(folder, frame):
    read = only_frame(folder)
    assert (read.camera, read.rig.baseline) == (frame.camera, pytest.approx(frame.rig.baseline))
    np.testing.assert_array_equal([read.left, read.right], [frame.left, frame.right])
    np.testing.assert_array_equal(read.scan.points[:, :3], frame.scan.points[:, :3])
    np.testing.assert_array_equal(
        [read.lidar_to_camera] * 2, [frame.lidar_to_camera, open_calibration(folder).lidar_pose()]
    )


def test_a_twelve_bit_image_and_a_nuscenes_sweep_give_the_same_frame(folder, frame):
    cv2.imwrite(str(folder / "images/1.png"), frame.left.astype(np.uint16) << 4)
    (folder / "clouds/1.npy").unlink()
    np.pad(frame.scan.points, ((0, 0), (0, 1))).tofile(folder / "clouds/1.pcd.bin")
    read = only_frame(folder)
    np.testing.assert_array_equal(read.left, frame.left)
    np.testing.assert_array_equal(read.scan.points[:, :3], frame.scan.points[:, :3])


@pytest.mark.parametrize("form", ["named", "pasted", "saved again"])
def test_the_cameras_may_be_ros_calibration_files(folder, frame, form):
    left, right = ros_camera(frame.camera), ros_camera(frame.camera, frame.rig.focal_baseline)
    for name, camera in {"left.yaml": left, "right.yaml": right}.items():
        (folder / name).write_text(yaml.safe_dump(camera))
    change_rig(folder, camera=left if form == "pasted" else "left.yaml", right_camera="right.yaml")
    if form == "saved again":
        save_calibration(load_calibration(folder / "rig.yaml"), folder / "rig.yaml")
        (folder / "left.yaml").unlink()
    read = only_frame(folder)
    assert (read.camera, read.rig.baseline) == (frame.camera, pytest.approx(frame.rig.baseline))


@pytest.mark.parametrize("form", ["short", "ros", "fisheye"])
def test_a_distorted_image_is_rectified(folder, frame, form):
    camera, bend = frame.camera, [-0.2, 0.05, 0.001, 0.002]
    pixels = np.dstack(np.meshgrid(range(camera.width), range(camera.height))).reshape(-1, 1, 2).astype(float)
    undo = cv2.fisheye.undistortPoints if form == "fisheye" else cv2.undistortPoints
    ideal = undo(pixels, camera.matrix, np.array(bend), P=camera.matrix).reshape(*camera.shape, 2)
    smooth = cv2.GaussianBlur(frame.left, (0, 0), 2)
    raw = cv2.remap(smooth, ideal.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    cv2.imwrite(str(folder / "images/1.png"), raw)
    short = {"matrix": camera.matrix.tolist(), "distortion": bend}
    change_rig(folder, camera=short | {"model": "equidistant"} if form == "fisheye" else short)
    if form == "ros":
        (folder / "rig.yaml").write_text(yaml.safe_dump(ros_camera(camera, distortion=[*bend, 0])))
    assert cv2.absdiff(only_frame(folder).left, smooth).mean() < 0.5 < cv2.absdiff(raw, smooth).mean() / 5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda k: {"matrix": k.T.tolist()}, "row by row"),
        (lambda k: {"matrix": (k * [[2], [2], [1]]).tolist()}, "give the matrix for this size"),
        (lambda k: {"size": [1280, 416]}, "the calibration is for 1280x416"),
        (lambda k: {"baseline": 120}, "give the metres"),
        (lambda k: {"distortion": [0.1] * 6}, "plumb_bob with 4 or 5"),
        (lambda k: {"distorsion": [0.1] * 5}, "no key 'distorsion'"),
    ],
)
def test_a_wrong_camera_is_refused(folder, frame, change, cause):
    change_rig(folder, camera={"matrix": frame.camera.matrix.tolist()} | change(frame.camera.matrix))
    with pytest.raises(InputError, match=cause):
        only_frame(folder)


def test_a_missing_partner_or_a_bad_file_is_named_and_the_rest_is_done(frame, tmp_path, capsys):
    folder, out = write_plain_folder(tmp_path / "rig", dict.fromkeys("12345", frame)), tmp_path / "out"
    (folder / "right/2.png").unlink()
    (folder / "clouds/3.npy").write_bytes(b"junk")
    (folder / "images/4.png").unlink()
    shutil.copy(folder / "right/5.png", folder / "right/5.jpg")
    assert road_depth("run", folder, "--out", out, "--topics", "road/mask,road/grid") == 1
    rows, said = table_in(out), capsys.readouterr().err
    assert [row["sensors"] for row in rows] == [
        "camera,lidar,stereo",
        "camera,lidar",
        "camera,stereo",
        "lidar",
        "camera,lidar",
    ]
    for row, cause in zip(rows[1:], ["right/2 is missing", "3.npy", "images/4 is missing", "keep one"], strict=True):
        assert cause in row["problems"] and cause in said
    assert sorted(path.stem for path in out.glob("road_mask/*")) == list("1235")
    assert (read_image(out / "road_grid/4.png", 0) == 100).any()


def test_a_rig_without_a_right_camera_does_not_lack_one(folder, tmp_path):
    shutil.rmtree(folder / "right")
    assert road_depth("run", folder, "--out", tmp_path / "out", "--topics", "road/status") == 0
    assert [(row["status"], row["problems"]) for row in table_in(tmp_path / "out")] == [("full", "")]


def test_other_commands_take_a_plain_folder(folder, frame, tmp_path):
    assert road_depth("convert", folder, tmp_path / "rig.mcap") == 0
    np.testing.assert_array_equal(only_frame(tmp_path / "rig.mcap").right, frame.right)
    assert road_depth("eval", folder) == 0
