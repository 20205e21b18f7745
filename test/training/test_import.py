import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import configured, relative_error, road_depth, texture

onnx = pytest.importorskip("onnx")

from onnx import helper, numpy_helper

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.mono.stage import MonoStage
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.road.stage import RoadStage
from ros_road_depth.support.files import read_image, write_png
from ros_road_depth.tools.importing.wrapper import Colours, Wrapper

CAMERA = Camera(96, 64, 100.0, 100.0, 47.5, 31.5)
# Blue sky, over a green verge and a red road.
PICTURE = np.zeros((64, 96, 3), np.uint8)
PICTURE[:32, :, 0] = PICTURE[32:, :24, 1] = PICTURE[32:, 24:, 2] = 255
RED = PICTURE[..., 2] > 0


def foreign(path, *steps, shape=(1, 3, 32, 48), opset=13, takes=onnx.TensorProto.FLOAT, gives=onnx.TensorProto.FLOAT):
    """A chain of (operator, constant inputs, attributes). Its input has the name that ours has."""
    nodes, constants, last = [], [], "image"
    for index, (operator, arrays, attributes) in enumerate([("Identity", [], {}), *steps]):
        own = [numpy_helper.from_array(array, f"constant{index}_{n}") for n, array in enumerate(arrays)]
        nodes.append(helper.make_node(operator, [last, *(t.name for t in own)], [last := f"step{index}"], **attributes))
        constants += own
    ends = helper.make_tensor_value_info("image", takes, shape), helper.make_tensor_value_info(last, gives, None)
    graph = helper.make_graph(nodes, "foreign", ends[:1], ends[1:], constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8), path)
    return path


def times(factor):
    return "Mul", [np.array(factor, np.float32)], {}


def plus(term):
    return "Add", [np.array(term, np.float32)], {}


def channel(index):
    return "Gather", [np.array([index])], {"axis": 1}


def imported(kind, model, *options):
    write_png(picture := model.with_name("frame.png"), PICTURE)
    out = model.with_name("ours.onnx")
    return road_depth("import", kind, model, "--out", out, "--frame", picture, *options), out


@pytest.mark.parametrize(
    ("steps", "model", "options"),
    [
        ([times(9)], {"opset": 11}, ["--classes", 0]),
        ([times(9)], {"opset": 18}, ["--classes", 2, "--channels", "bgr"]),
        (
            [times(9), ("Softmax", [], {"axis": 1})],
            {"shape": (None, 3, None, None)},
            ["--classes", 0, "--size", "48x32"],
        ),
        ([channel(0)], {}, []),
        ([channel(0), plus(-0.45), times(9)], {}, []),
        ([("ArgMax", [], {"axis": 1, "keepdims": 0})], {"gives": onnx.TensorProto.INT64}, ["--classes", 0]),
        (
            [("Cast", [], {"to": onnx.TensorProto.FLOAT})],
            {"shape": (1, 32, 48, 3), "takes": onnx.TensorProto.UINT8},
            ["--classes", 0, "--scale", 1],
        ),
    ],
    ids=["logits", "bgr", "softmax", "one probability", "one logit", "class numbers", "bytes with channels last"],
)
def test_every_kind_of_segmentation_output_gives_the_road(tmp_path, steps, model, options):
    status, out = imported("road", foreign(tmp_path / "theirs.onnx", *steps, **model), *options)
    assert status == 0
    assert np.mean((RoadStage(configured(road__model=out))(PICTURE, CAMERA, None).mask > 0) != RED) < 0.005
    assert read_image(tmp_path / "ours.onnx.png").shape == PICTURE.shape


@given(
    st.sampled_from(["rgb", "bgr"]),
    st.floats(1, 255),
    st.tuples(*[st.floats(-2, 2)] * 3),
    st.tuples(*[st.floats(0.1, 3)] * 3),
)
def test_the_model_gets_the_colours_that_it_was_promised(tmp_path, order, scale, mean, deviation):
    wrapper = Wrapper(foreign(tmp_path / "theirs.onnx"), None, Colours(order, scale, mean, deviation), 4, None)
    given_to_it = wrapper.output_for(np.full((64, 96, 3), (10, 100, 250), np.uint8), tmp_path / "trial.onnx")
    pixel = np.array([250, 100, 10] if order == "rgb" else [10, 100, 250])
    assert given_to_it[0, :, 5, 7] == pytest.approx((pixel / scale - mean) / deviation, rel=1e-4, abs=1e-3)


def test_the_obstacle_rule_overrules_a_model_that_calls_everything_road(tmp_path, frame, truth, caplog):
    status, out = imported("road", foreign(tmp_path / "theirs.onnx", channel(0), plus(5.5)))
    assert status == 1
    assert "does not look like a road" in caplog.text
    result = Pipeline(configured(road__model=out))(frame)
    _, _, height = result.road.ground.locate(truth.depth, frame.camera)
    assert np.mean(result.road.mask[truth.road] > 0) > 0.95
    assert np.mean(result.road.mask[(height > 0.4) & (height < 1.5) & (truth.depth < 25)] > 0) < 0.01


def test_depth_follows_the_unit_and_the_focal_length_and_ends_at_the_sky(tmp_path):
    # In millimetres: 5 m on the road, 10 m on the verge, and 300 m in the sky.
    weights = np.array([5e3, 10e3, 300e3], np.float32).reshape(1, 3, 1, 1)
    model = foreign(tmp_path / "theirs.onnx", ("Conv", [weights], {}))
    _, out = imported("mono", model, "--unit", 0.001, "--focal", 25)
    depth = MonoStage(configured(mono__model=out))(PICTURE, CAMERA)
    # At the model's size the lens has 50 pixels, twice what it assumes.
    assert (depth[50, 60], depth[50, 5]) == pytest.approx((10, 20), rel=1e-3)
    assert np.isnan(depth[:28]).all()


@pytest.mark.parametrize(("metres", "status"), [(np.linspace(60, 4, 32), 0), (np.linspace(4, 60, 32), 1)])
def test_inverse_depth_is_doubted(tmp_path, metres, status):
    model = foreign(tmp_path / "theirs.onnx", channel(0), times(0), plus(metres[:, None]))
    assert imported("mono", model)[0] == status


@pytest.mark.parametrize(
    ("kind", "steps", "model", "options", "cause"),
    [
        ("road", [], {}, [], "has 3 classes"),
        ("road", [], {}, ["--classes", 3], "0 to 2"),
        ("road", [], {}, ["--classes", "0,1,2"], "not all"),
        ("road", [], {}, ["--size", "64x64"], "takes 48x32"),
        ("road", [], {}, ["--output", "lanes"], "has the outputs step0"),
        ("road", [], {}, ["--std", 0], "above zero"),
        ("road", [], {"shape": (1, 3, None, None)}, [], "with --size"),
        ("road", [], {"shape": (1, 5, 32, 48)}, [], "not one colour image"),
        ("road", [("GlobalAveragePool", [], {})], {}, [], "no image"),
        ("road", [("Log", [], {})], {}, ["--classes", 0], "not finite"),
        ("mono", [], {}, [], "has 3 planes"),
    ],
)
def test_what_cannot_work_is_named_and_leaves_no_file(tmp_path, capsys, kind, steps, model, options, cause):
    assert imported(kind, foreign(tmp_path / "theirs.onnx", *steps, **model), *options)[0] == 2
    assert cause in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {"theirs.onnx", "frame.png"}


def test_a_file_that_is_no_model_is_refused(tmp_path, capsys):
    (tmp_path / "theirs.onnx").write_bytes(texture(20, 20).tobytes())
    assert imported("road", tmp_path / "theirs.onnx")[0] == 2
    assert "not a whole ONNX model" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["ours.onnx", "ours.onnx.png"])
def test_no_file_is_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert imported("road", foreign(tmp_path / "theirs.onnx"), "--classes", 0)[0] == 2
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize(("kind", "stage"), [("road", RoadStage), ("mono", MonoStage)])
def test_the_refusal_of_a_foreign_model_points_to_import(tmp_path, kind, stage):
    with pytest.raises(InputError, match=f"road-depth import {kind}"):
        stage(configured(**{f"{kind}.model": foreign(tmp_path / "theirs.onnx")}))


def test_all_can_run_without_a_shipped_model(tmp_path, frame, truth, monkeypatch):
    for module in ("inference", "tables"):
        monkeypatch.setattr(f"ros_road_depth.support.{module}.shipped", lambda name: pytest.fail(f"{name} was read"))
    _, out = imported("road", foreign(tmp_path / "theirs.onnx", times(9)), "--classes", 0)
    settings = configured(road__model=out, fusion__model="none", mono__model="none", stereo__backend="sgm")
    pipeline = Pipeline(settings)
    result, alone = pipeline(frame), pipeline(frame.only(["camera"]))
    assert result.problems == alone.problems == []
    assert relative_error(result.fused.depth, truth.depth) < 0.01
    assert np.isnan(alone.fused.depth).all()
    assert alone.road is not None
