"""The report: one HTML file that needs no other."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from html import escape

from ros_road_depth.tools.comparison.plot import scatter
from ros_road_depth.tools.comparison.standings import Standings
from ros_road_depth.tools.methods import CHOOSERS

_STYLE = """
body { font: 15px/1.4 sans-serif; margin: 1.5em; color: #222 }
section { display: flex; flex-wrap: wrap; gap: 1em 3em; align-items: start }
svg, img { max-width: 100% }
td, th { padding: .2em .7em; text-align: right; border-bottom: 1px solid #ddd }
td:first-child, th:first-child { text-align: left }
table { border-collapse: collapse }
.frames { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(400px, 100%), 1fr)); gap: .5em }
figure { margin: 0 }
"""
_VIEWS = {"road_birds_eye": " from above", "road_image": " in the image"}


def plot_of(standings: Standings, unit: float) -> str:
    entrants = standings.entrants.items()
    points = {name: (entrant.milliseconds / unit, standings.figure_of(entrant)) for name, entrant in entrants}
    return scatter(points, _measure(standings))


def report(sections: Sequence[tuple[str, Standings]], unit: float) -> str:
    """Each section has its input's name. `unit` is U in milliseconds."""
    body = "\n".join(line for source, standings in sections for line in _section(source, standings, unit))
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">\n'
        f"<title>ros_road_depth: methods compared</title><style>{_STYLE}</style>\n<h1>Methods compared</h1>\n"
        "<p>Times are medians of the stage alone. U is what OpenCV's SGBM takes for one 1242x375 pair on one thread: "
        f"{unit:.0f} ms in this run.</p>\n{body}\n</html>\n"
    )


def _measure(standings: Standings) -> str:
    return standings.contest.measure + _VIEWS.get(standings.row_of(next(iter(standings.entrants.values())))[0], "")


def _row(cell: str, texts: Iterable[object]) -> str:
    return "<tr>" + "".join(f"<{cell}>{escape(str(text))}</{cell}>" for text in texts) + "</tr>"


def _section(source: str, standings: Standings, unit: float) -> Iterator[str]:
    contest = standings.contest
    ranked = sorted(standings.entrants.items(), key=lambda pair: -contest.sign * standings.figure_of(pair[1]))
    yield f"<h2>{contest.title}: {escape(source)}</h2>"
    yield f"<p>{'Higher' if contest.sign > 0 else 'Lower'} is better.</p><section><table>"
    yield _row("th", [CHOOSERS[contest.stage], _measure(standings), "Worst frame", "ms", "U", "Frames"])
    for name, entrant in ranked:
        worst = min(entrant.by_frame.values(), key=lambda figure: contest.sign * figure)
        figures = standings.figure_of(entrant), worst, entrant.milliseconds, entrant.milliseconds / unit
        yield _row("td", [name, *(f"{figure:.2f}" for figure in figures), len(entrant.times)])
    yield f"</table>{plot_of(standings, unit)}</section>"
    if standings.refused:
        yield f"<p>These need sensors that the frames lack: {', '.join(standings.refused)}.</p>"
    yield f"<p>{contest.legend}</p>"
    for index, reason in standings.shown.items():
        yield f'<h3>{escape(standings.names[index])}: {reason}</h3><div class="frames">'
        for name, entrant in ranked:
            if index in entrant.pictures:
                jpeg, caption = b64encode(entrant.pictures[index]).decode(), f"{name}: {entrant.by_frame[index]:.1f}"
                yield f'<figure><img src="data:image/jpeg;base64,{jpeg}" alt="{name}">'
                yield f"<figcaption>{caption}</figcaption></figure>"
        yield "</div>"
