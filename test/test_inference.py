import subprocess
import sys

import pytest
from scenes import configured

from ros_road_depth.errors import InputError
from ros_road_depth.road.stage import RoadStage
from ros_road_depth.support import inference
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
    (_, tensorrt), options = broken_gpus[1]
    assert tensorrt["trt_engine_cache_enable"]
    assert tensorrt["trt_engine_cache_path"].startswith(str(tmp_path))
    assert (options.intra_op_num_threads, options.get_session_config_entry("session.intra_op.allow_spinning")) == (
        2,
        "0",
    )


def test_an_explicit_provider_fails_with_the_reason(broken_gpus):
    with pytest.raises(InputError, match=r"cuda cannot run .* libraries did not load"):
        RoadStage(configured(compute__provider="cuda"))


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
