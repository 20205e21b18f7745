"""How the teacher's head learns: from the frozen features of labelled frames, in random views and weathers."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from torch import Tensor
from tqdm import trange

from ros_road_depth.pipeline import Pipeline
from ros_road_depth.support.arrays import Array
from ros_road_depth.training.frames import Source, pick
from ros_road_depth.training.loop import Sample
from ros_road_depth.training.road.examples import load_road_examples
from ros_road_depth.training.road.learning import draw_road_sample, mask_loss
from ros_road_depth.training.road.teacher import LOGITS_A_PATCH, PATCHES, dino_features

VIEWS_A_FRAME, MAX_VIEWS = 2, 600


def load_teacher_examples(source: Source, stages: Pipeline, random: np.random.Generator) -> list[Sample]:
    examples = load_road_examples(None, source, stages, random)
    views = trange(min(VIEWS_A_FRAME * len(examples), MAX_VIEWS), desc="features", unit="view", mininterval=2)
    return [_described(*draw_road_sample([examples], random, 0)[:3:2]) for _ in views]


def _described(image: Array, label: Array) -> Sample:
    small = cv2.resize(
        cv2.merge(list(label)), [LOGITS_A_PATCH * side for side in PATCHES], interpolation=cv2.INTER_AREA
    )
    return dino_features(cv2.merge(list(image.astype(np.uint8)))), small.transpose(2, 0, 1)


def draw_teacher_sample(sources: Sequence[Sequence[Sample]], random: np.random.Generator, _step: int) -> Sample:
    return pick(pick(sources, random), random)


def teacher_loss(predict: Callable[..., Tensor], features: Tensor, label: Tensor) -> Tensor:
    return mask_loss(predict(features.float()).float(), label)
