"""The only place that opens an ONNX Runtime session."""

import hashlib
import logging
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.settings import ComputeSettings
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.resources import shipped, user_path

FORMAT_VERSION = 1
PROVIDERS = {"tensorrt": "TensorrtExecutionProvider", "cuda": "CUDAExecutionProvider", "cpu": "CPUExecutionProvider"}
Shapes = Mapping[str, tuple[int, ...]]
_log = logging.getLogger(__name__)


def runtime() -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise InputError(f"ONNX Runtime cannot be loaded ({error}): install the cpu or the gpu extra") from error
    return onnxruntime


def listed_providers() -> list[str]:
    return [name for name, provider in PROVIDERS.items() if provider in runtime().get_available_providers()]


def gpu_providers(compute: ComputeSettings) -> list[str]:
    """Those that are listed and allowed. Only opening a model shows whether one works."""
    return [name for name in listed_providers() if name != "cpu" and compute.provider in ("auto", name)]


def model_path(own: str, shipped_name: str) -> Path:
    return user_path(own) if own else shipped(f"models/{shipped_name}.onnx")


class Model:
    """A checked and warmed-up network. `provider` is the one that really runs it."""

    def __init__(self, path: Path, kind: str, shapes_of: Callable[[str], Shapes], compute: ComputeSettings) -> None:
        """`shapes_of` gives, for the file's design, a shape that each input must take, without the batch axis."""
        if not path.is_file():
            raise InputError(f"the {kind} model {path} does not exist")
        self._path, self._threads = path, compute.threads
        try:
            self._session = self._open("cpu")
        except InputError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise InputError(f"{path} is not an ONNX model that this runtime can load: {error}") from error
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.design = self.metadata.get("design", "")
        shapes = shapes_of(self.design)
        self._check(kind, shapes)
        self._untried = _providers_for(compute)
        self._cpu_session, blank = self._session, {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
        self._next_provider()
        # A GPU builds an engine for each size, so a model of any size is first run at the real one.
        fixed = all(isinstance(size, int) for entry in self._session.get_inputs() for size in entry.shape[1:])
        if fixed or kind == "road" or self.provider == "cpu":
            self(**blank)

    @property
    def description(self) -> str:
        return f"{self._path.name} on {self.provider}"

    def __call__(self, **inputs: Array) -> list[Array]:
        while True:
            try:
                outputs = self._session.run(None, {name: value[None] for name, value in inputs.items()})
            except Exception as error:
                self._give_up(error)
                self._next_provider()
            else:
                return [output[0] for output in outputs]

    def _check(self, kind: str, shapes: Shapes) -> None:
        found, version = self.metadata.get("kind"), self.metadata.get("format_version")
        if found != kind:
            what = f"a {found} model" if found else "a model without our metadata"
            command = f"import {kind}" if not found and kind in ("road", "mono") else "export"
            raise InputError(f"{self._path} is {what}, not a {kind} model: make one with road-depth {command}")
        if version != str(FORMAT_VERSION):
            raise InputError(f"{self._path} has format version {version}, and this release reads {FORMAT_VERSION}")
        takes = {entry.name: entry.shape[1:] for entry in self._session.get_inputs()}
        fits = takes.keys() == shapes.keys() and all(
            len(takes[name]) == len(shape)
            and all(
                not isinstance(size, int) or size == wanted for size, wanted in zip(takes[name], shape, strict=True)
            )
            for name, shape in shapes.items()
        )
        if not fits:
            raise InputError(f"{self._path} takes {takes}, but a {kind} model takes {dict(shapes)}")

    def _next_provider(self) -> None:
        while True:
            self.provider = self._untried.pop(0)
            slow = "; a first build takes minutes" * (self.provider == "tensorrt")
            _log.info("warming up %s on %s%s", self._path.name, self.provider, slow)
            try:
                self._session = self._cpu_session if self.provider == "cpu" else self._open(self.provider)
            except Exception as error:
                self._give_up(error)
            else:
                return

    def _give_up(self, error: Exception) -> None:
        if not self._untried:
            raise InputError(f"{self.provider} cannot run {self._path.name}: {error}") from error
        _log.warning("%s cannot run %s, so the next provider is tried: %s", self.provider, self._path.name, error)

    def _open(self, name: str) -> Any:
        options = runtime().SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = self._threads, 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.inter_op.allow_spinning", "0")
        options.log_severity_level = 3
        providers: list[Any] = [PROVIDERS[name]]
        if name != "cpu" and hasattr(runtime(), "preload_dlls"):
            # The gpu extra's CUDA and cuDNN are Python packages, where the loader does not look.
            with redirect_stdout(sys.stderr):
                runtime().preload_dlls()
        if name == "tensorrt":
            providers = [(PROVIDERS[name], _engine_cache(self._path)), PROVIDERS["cuda"]]
        session = runtime().InferenceSession(str(self._path), options, providers=providers)
        # The runtime moves to the CPU on its own when a GPU library is missing or a run fails.
        session.disable_fallback()
        if session.get_providers()[0] != PROVIDERS[name]:
            raise RuntimeError("it is listed, but its libraries did not load")
        return session


def _providers_for(compute: ComputeSettings) -> list[str]:
    listed = listed_providers()
    if compute.provider not in (*listed, "auto"):
        raise InputError(f"compute.provider is {compute.provider}, but this ONNX Runtime has only {', '.join(listed)}")
    return listed if compute.provider == "auto" else [compute.provider]


def _engine_cache(model: Path) -> dict[str, Any]:
    """A folder for each model's content: TensorRT goes by names, and would run the old engine for new weights."""
    home = user_path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    folder = home / "ros_road_depth" / "tensorrt" / hashlib.sha256(model.read_bytes()).hexdigest()[:16]
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(folder)} if os.access(folder, os.W_OK) else {}
