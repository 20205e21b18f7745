"""GA-Net where a GPU runs it within the frame period, and semi-global matching otherwise."""

import logging
import threading
import time

from ros_road_depth.settings import Settings
from ros_road_depth.stereo.match import Match
from ros_road_depth.stereo.network import NetworkMatcher
from ros_road_depth.stereo.sgm import SemiGlobalMatcher
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.inference import gpu_providers

SLOW_FRAMES = 5
_log = logging.getLogger(__name__)


class AutoMatcher:
    """Each image size is tried in the background, since TensorRT may take minutes to build an engine for it."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._fallback = settings, SemiGlobalMatcher(settings.compute.threads)
        self._network: NetworkMatcher | None = None
        self._tried: tuple[int, ...] | None = None
        self._trial: threading.Thread | None = None
        self._chosen, self._slow_frames = False, 0
        self._possible = bool(gpu_providers(settings.compute))
        self._use_sgm("GA-Net has not been tried yet" if self._possible else "no GPU provider is available")

    def __call__(self, left: Array, right: Array, disparities: int) -> Match:
        size = (*left.shape, disparities)
        if self._possible and size != self._tried and not (self._trial and self._trial.is_alive()):
            self._use_sgm("GA-Net is warming up")
            self._tried = size
            self._trial = threading.Thread(
                target=self._try_network, args=(left.copy(), right.copy(), disparities), daemon=True
            )
            self._trial.start()
        elif self._chosen and size == self._tried:
            try:
                match, seconds = self._timed(left, right, disparities)
            except Exception as error:  # ONNX Runtime's errors share no base class
                self._give_up(f"GA-Net failed: {error}")
            else:
                self._slow_frames = self._slow_frames + 1 if seconds > self._settings.stereo.frame_period else 0
                if self._slow_frames >= SLOW_FRAMES:
                    self._use_sgm(f"GA-Net has slowed to {1000 * seconds:.0f} ms a frame")
                return match
        return self._fallback(left, right, disparities)

    def _timed(self, left: Array, right: Array, disparities: int) -> tuple[Match, float]:
        assert self._network
        start = time.monotonic()
        return self._network(left, right, disparities), time.monotonic() - start

    def _try_network(self, left: Array, right: Array, disparities: int) -> None:
        try:
            network = self._network = self._network or NetworkMatcher(self._settings)
            seconds = min(self._timed(left, right, disparities)[1] for _ in range(3))
            if network.provider == "cpu":
                self._give_up("no GPU provider could run GA-Net")
                return
        except Exception as error:
            self._give_up(f"GA-Net failed: {error}")
            return
        if seconds > self._settings.stereo.frame_period:
            self._use_sgm(f"GA-Net takes {1000 * seconds:.0f} ms on {network.provider}, over stereo.frame_period")
        else:
            self.description = f"{network.description}, because it takes {1000 * seconds:.0f} ms"
            self._chosen, self._slow_frames = True, 0
            _log.info("stereo uses %s", self.description)

    def _give_up(self, reason: str) -> None:
        self._possible = False
        self._use_sgm(reason)

    def _use_sgm(self, reason: str) -> None:
        self._chosen, self.description = False, f"sgm, because {reason}"
        _log.info("stereo uses %s", self.description)
