"""A scatter plot of accuracy against time, as SVG."""

import math
from collections.abc import Mapping
from html import escape

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 720, 380, 64, 130, 16, 48
LINE, LETTER = 13, 7


def scatter(points: Mapping[str, tuple[float, float]], measure: str) -> str:
    """`points` gives each name its time in U, on a logarithmic axis, and its figure."""
    times, figures = zip(*points.values(), strict=True)
    earliest, latest = math.log(min(times) / 1.15), math.log(max(times) * 1.15)
    rough = max(max(figures) - min(figures), 0.5) / 5
    step = min(size for size in _round_numbers() if size >= rough)
    low, high = math.floor(min(figures) / step - 0.1), math.ceil(max(figures) / step + 0.1)

    def x_of(time: float) -> float:
        return round(LEFT + (WIDTH - LEFT - RIGHT) * (math.log(time) - earliest) / (latest - earliest), 1)

    def y_of(figure: float) -> float:
        return round(TOP + (HEIGHT - TOP - BOTTOM) * (high - figure / step) / (high - low), 1)

    parts, floor = ['<rect width="100%" height="100%" fill="white"/>'], HEIGHT - BOTTOM
    for figure in (step * level for level in range(low, high + 1)):
        parts.append(f'<path d="M{LEFT} {y_of(figure)}H{WIDTH - 8}" stroke="#ddd"/>')
        parts.append(_text(LEFT - 6, y_of(figure) + 4, f"{figure:g}", "end"))
    for time in _round_numbers((1, 1.5, 2, 3, 5, 7)):
        if LEFT <= x_of(time) <= WIDTH - 16:
            parts += [
                f'<path d="M{x_of(time)} {TOP}V{floor}" stroke="#ddd"/>',
                _text(x_of(time), floor + 16, f"{time:g}"),
            ]
    parts.append(_text(WIDTH / 2, HEIGHT - 10, "time, U"))
    parts.append(f'<g transform="rotate(-90)">{_text(-floor / 2, 16, measure)}</g>')
    labels: list[tuple[float, float, float]] = []
    for name, (time, figure) in sorted(points.items(), key=lambda point: -point[1][1]):
        x, y = x_of(time), y_of(figure)
        row, end = y, x + 10 + LETTER * len(name)
        while any(x < right and left < end and abs(row - taken) < LINE for left, right, taken in labels):
            row += 1
        labels.append((x, end, row))
        parts.append(
            f'<circle cx="{x}" cy="{y}" r="4" fill="#1565c0"/><path d="M{x} {y}L{x + 9} {row}" stroke="#1565c0"/>'
        )
        parts.append(_text(x + 10, row + 4, name, "start"))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" role="img" '
        f'font-family="sans-serif" font-size="12"><title>{escape(measure)} against time</title>{"".join(parts)}</svg>'
    )


def _round_numbers(leading: tuple[float, ...] = (1, 2, 5)) -> list[float]:
    return [digit * 10.0**power for power in range(-3, 7) for digit in leading]


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(text)}</text>'
