import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from scenes import configured

from ros_road_depth.errors import InputError
from ros_road_depth.fusion.refinement import load_weights
from ros_road_depth.mono.network_input import working_camera
from ros_road_depth.mono.stage import MonoStage
from ros_road_depth.road.stage import RoadStage
from ros_road_depth.stereo.stage import StereoStage
from ros_road_depth.support import inference
from ros_road_depth.support.kernels import kernel
from ros_road_depth.support.resources import shipped


def test_a_missing_corrupt_or_wrong_model_is_refused(tmp_path):
    content = shipped("models/road_sne.onnx").read_bytes()
    (tmp_path / "cut.onnx").write_bytes(content[:1000])
    (tmp_path / "newer.onnx").write_bytes(content.replace(b"format_version\x12\x011", b"format_version\x12\x019"))
    causes = {
        tmp_path / "none.onnx": "does not exist",
        tmp_path / "cut.onnx": "not an ONNX model",
        tmp_path / "newer.onnx": "format version 9",
        shipped("models/stereo_ganet.onnx"): "is a stereo model, not a road model",
    }
    for path, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            RoadStage(configured(road__model=path))


@pytest.fixture
def broken_gpus(monkeypatch, tmp_path):
    """GPU providers that are listed, but leave the session on the CPU, as they do when a library is missing."""
    runtime, requests = inference.runtime(), []
    real = runtime.InferenceSession

    monkeypatch.setattr(runtime, "preload_dlls", lambda: requests.append(("preload", None)), raising=False)

    def session(path, options, providers):
        requests.append((providers[0], options))
        return real(path, options, providers=["CPUExecutionProvider"])

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(runtime, "get_available_providers", lambda: list(inference.PROVIDERS.values()))
    monkeypatch.setattr(runtime, "InferenceSession", session)
    return requests


def test_auto_falls_back_and_says_so(broken_gpus, caplog, tmp_path):
    assert RoadStage(configured(compute__threads=2)).description.endswith("on cpu")
    assert "cuda cannot run" in caplog.text
    (_, tensorrt), options = broken_gpus[2]
    assert broken_gpus[1][0] == "preload"
    assert tensorrt["trt_engine_cache_enable"]
    assert tensorrt["trt_engine_cache_path"].startswith(str(tmp_path))
    assert (options.intra_op_num_threads, options.get_session_config_entry("session.intra_op.allow_spinning")) == (
        2,
        "0",
    )


def test_an_explicit_provider_fails_with_the_reason(broken_gpus):
    with pytest.raises(InputError, match=r"cuda cannot run .* libraries did not load"):
        RoadStage(configured(compute__provider="cuda"))


def test_an_engine_is_cached_by_the_models_content(broken_gpus, tmp_path):
    def cache_for(name):
        shutil.copy(shipped(f"models/road_{name}.onnx"), tmp_path / "road.onnx")
        broken_gpus.clear()
        RoadStage(configured(road__model=tmp_path / "road.onnx"))
        return broken_gpus[2][0][1]["trt_engine_cache_path"]

    assert cache_for("sne") == cache_for("sne") != cache_for("pyramid")


def test_a_gpu_sees_only_the_real_size_and_is_left_when_that_fails(monkeypatch, frame):
    runtime, sizes = inference.runtime(), []

    class Session(runtime.InferenceSession):
        def __init__(self, path, options, providers):
            self.claimed = providers[0]
            super().__init__(path, options, providers=["CPUExecutionProvider"])

        def get_providers(self):
            return [self.claimed]

        def run(self, names, inputs):
            if self.claimed != "CPUExecutionProvider":
                sizes.append(inputs["image"].shape[2:])
                raise RuntimeError("out of memory")
            return super().run(names, inputs)

    expected = MonoStage(configured())(frame.left, frame.camera)
    monkeypatch.setattr(runtime, "get_available_providers", lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"])
    monkeypatch.setattr(runtime, "InferenceSession", Session)
    stage = MonoStage(configured())
    assert (stage.description, sizes) == ("mono_fcrn.onnx on cuda", [])
    np.testing.assert_array_equal(stage(frame.left, frame.camera), expected)
    assert (stage.description, sizes) == ("mono_fcrn.onnx on cpu", [working_camera(frame.camera).shape])


def test_an_explicit_stereo_model_is_used_or_refused():
    model = shipped("models/stereo_gcnet.onnx")
    assert "stereo_gcnet.onnx" in StereoStage(configured(stereo__model=model)).matcher.description
    with pytest.raises(InputError, match="sgm has no network"):
        StereoStage(configured(stereo__model=model, stereo__backend="sgm"))


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])

    def twice(value):
        return 2 * value

    assert kernel(twice)(21) == 42


def test_the_runtime_imports_neither_torch_nor_ros():
    program = "import sys; from ros_road_depth.pipeline import Pipeline; Pipeline().mono\n"
    program += "print({'torch', 'rclpy'} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "set()\n"
    )


def test_the_shipped_models_are_small_and_each_has_a_card():
    models = [path for path in shipped("models").iterdir() if path.suffix != ".md"]
    cards = "".join(card.read_text() for card in shipped("models").glob("*.md"))
    assert sum(model.stat().st_size for model in models) < 40e6
    assert all(model.name in cards for model in models)


def test_a_fusion_model_without_a_version_opens_and_a_newer_one_is_refused(tmp_path):
    table = json.loads(shipped("models/fusion.json").read_text())
    (tmp_path / "newer.json").write_text(json.dumps(table | {"format_version": 2}))
    del table["format_version"]
    (tmp_path / "first.json").write_text(json.dumps(table))
    np.testing.assert_array_equal(load_weights(str(tmp_path / "first.json")).hidden, load_weights("").hidden)
    with pytest.raises(InputError, match="format version 2"):
        load_weights(str(tmp_path / "newer.json"))
