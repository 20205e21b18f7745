"""Runs every method of a stage over labelled frames."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import cv2
from tqdm import tqdm

from ros_road_depth.frame import Frame
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.settings import Settings
from ros_road_depth.tools.comparison.contests import Contest
from ros_road_depth.tools.evaluation.accuracy import Scores
from ros_road_depth.tools.evaluation.truth import Truth
from ros_road_depth.tools.methods import methods_of

WORST_FRAMES = 3
PICTURE_WIDTH = 620
# Each call reads the frames afresh, so that memory does not grow with their number.
Labelled = Callable[[], Iterator[tuple[Frame, Truth]]]


@dataclass
class Entrant:
    """`by_frame` holds the contest's figure by frame number, and `pictures` a JPEG for those that are shown."""

    pipeline: Pipeline
    scores: Scores = field(default_factory=Scores)
    times: list[float] = field(default_factory=list)
    by_frame: dict[int, float] = field(default_factory=dict)
    pictures: dict[int, bytes] = field(default_factory=dict)

    @property
    def milliseconds(self) -> float:
        return statistics.median(self.times)


class Standings:
    def __init__(self, contest: Contest, labelled: Labelled, settings: Settings) -> None:
        self.contest, self.names = contest, dict[int, str]()
        self.entrants = {name: Entrant(Pipeline(own)) for name, own in methods_of(contest.stage, settings).items()}
        for index, (frame, truth) in enumerate(
            tqdm(labelled(), contest.stage, unit="frame", disable=None, leave=False)
        ):
            if contest.fits(frame, truth):
                self.names[index] = frame.name
                for entrant in self.entrants.values():
                    self._score(entrant, index, frame, truth)
        self.refused = [name for name, entrant in self.entrants.items() if not entrant.times]
        self.entrants = {name: entrant for name, entrant in self.entrants.items() if entrant.times}
        self.shown = self._frames_to_show()
        for index, (frame, truth) in enumerate(labelled()):
            for entrant in self.entrants.values() if index in self.shown else ():
                if index in entrant.by_frame:
                    picture = contest.draw(frame, entrant.pipeline(frame), truth)
                    scale = min(PICTURE_WIDTH / picture.shape[1], 1)
                    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                    entrant.pictures[index] = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()

    def row_of(self, entrant: Entrant, frames: slice = slice(None)) -> tuple[str, dict[str, float]]:
        summary = entrant.scores.summary(frames)
        return next((row, summary[row]) for row in self.contest.rows if row in summary)

    def figure_of(self, entrant: Entrant) -> float:
        return self.row_of(entrant)[1][self.contest.figure]

    def _score(self, entrant: Entrant, index: int, frame: Frame, truth: Truth) -> None:
        entrant.pipeline.warm_up(frame)
        result = entrant.pipeline(frame)
        if self.contest.stage in result.milliseconds:
            entrant.times.append(result.milliseconds[self.contest.stage])
            entrant.scores.add(frame, result, truth)
            entrant.by_frame[index] = self.row_of(entrant, slice(-1, None))[1][self.contest.figure]

    def _frames_to_show(self) -> dict[int, str]:
        """The median frame by the methods' mean, the worst ones, and the worst of the best method."""
        sign, entrants = self.contest.sign, self.entrants.values()
        means = {
            index: sign * statistics.fmean(figures)
            for index in self.names
            if (figures := [entrant.by_frame[index] for entrant in entrants if index in entrant.by_frame])
        }
        if not (ranked := sorted(means, key=means.__getitem__)):
            return {}
        best = max(entrants, key=lambda entrant: sign * self.figure_of(entrant)).by_frame
        shown = {ranked[len(ranked) // 2]: "a typical frame"} | dict.fromkeys(ranked[:WORST_FRAMES], "among the worst")
        return shown | {min(best, key=lambda index: sign * best[index]): "the worst for the best method"}
