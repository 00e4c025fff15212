"""Small SVG charts that read on light and dark pages.

The same figures give the same bytes. Each function returns the Markdown that
shows its chart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import matplotlib as mpl
from matplotlib.figure import Figure

from .figures import number
from .lab import Lab

Series = Mapping[str, Sequence[float]]
# For each series, the name and place of each point.
Points = Mapping[str, Sequence[tuple[str, float, float]]]
# For each kind of work, the row, start and length of each stretch of it.
Stretches = Mapping[str, Sequence[tuple[int, float, float]]]

_INK = "#78828e"
_COLOURS = ("#2f81f7", "#d9822b", "#2da44e", "#bf5af2", "#e5484d", "#12a5b0", _INK)
_MARKERS = "osD^vPx"

mpl.rcParams.update(
    {
        "axes.edgecolor": _INK,
        "axes.labelcolor": _INK,
        "axes.spines.right": False,
        "axes.spines.top": False,
        "font.sans-serif": ["DejaVu Sans", "Verdana"],
        "legend.frameon": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "sparse_matmul",
        "text.color": _INK,
        "xtick.color": _INK,
        "ytick.color": _INK,
    }
)


@dataclass
class Chart:
    name: str
    title: str
    measure: str  # What the values are.


def _save(lab: Lab, chart: Chart, figure: Figure) -> str:
    figure.suptitle(chart.title, fontweight="bold")
    figure.supxlabel(lab.label, fontsize="small")
    lab.charts.mkdir(exist_ok=True)
    figure.savefig(
        lab.charts / f"{chart.name}.svg",
        transparent=True,
        metadata={"Creator": None, "Date": None},
    )
    return f"![{chart.title}]({lab.charts.name}/{chart.name}.svg)"


def bars(
    lab: Lab, chart: Chart, panels: Mapping[str, tuple[Sequence[str], Series]]
) -> str:
    """A panel has the names of its groups, and each series a value for each."""
    rows = max(len(groups) * (len(series) + 1) for groups, series in panels.values())
    figure = Figure(figsize=(8, 1.7 + 0.17 * rows), layout="constrained")
    for index, (title, (groups, series)) in enumerate(panels.items()):
        axes = figure.add_subplot(1, len(panels), index + 1)
        height = 1 / (len(series) + 0.7)
        for i, (label, values) in enumerate(series.items()):
            offset = (i - (len(series) - 1) / 2) * height
            places = [group + offset for group in range(len(groups))]
            drawn = axes.barh(
                places, values, 0.9 * height, color=_COLOURS[i % len(_COLOURS)]
            )
            drawn.set_label(label)
            axes.bar_label(drawn, [number(value) for value in values], padding=3)
        axes.set_yticks(range(len(groups)), groups)
        axes.invert_yaxis()
        axes.margins(x=0.18)
        axes.set(title=title, xlabel=chart.measure)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return _save(lab, chart, figure)


def lines(
    lab: Lab,
    chart: Chart,
    across: str,
    ticks: Sequence[str],
    panels: Mapping[str, Series],
) -> str:
    """Each series has a value for each of `ticks`, which are evenly spaced."""
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, series) in zip(grid, panels.items(), strict=True):
        for i, (label, values) in enumerate(series.items()):
            style = {"color": _COLOURS[i], "marker": _MARKERS[i], "markersize": 4}
            axes.plot(ticks, values, label=label, **style)
        axes.grid(axis="y", color=_INK, alpha=0.25)
        axes.tick_params(labelsize="small")
        axes.set(title=title, xlabel=across)
    grid[0].set_ylim(bottom=0)
    grid[0].set_ylabel(chart.measure)
    grid[-1].legend(loc="upper left", bbox_to_anchor=(1, 1))
    return _save(lab, chart, figure)


def scatter(lab: Lab, chart: Chart, panels: Mapping[str, tuple[str, Points]]) -> str:
    """A panel says what its heights are. A point is labelled, if it has a name."""
    figure = Figure(figsize=(9, 3.9), layout="constrained")
    grid = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, (height, series)) in zip(grid, panels.items(), strict=True):
        for i, (label, points) in enumerate(series.items()):
            _, across, up = zip(*points, strict=True)
            axes.plot(across, up, label=label, color=_COLOURS[i], marker=_MARKERS[i])
            for name, x, y in points:
                # Points may be close, so a line's leftmost has its label on the left.
                side = -1 if x == min(across) else 1
                axes.annotate(
                    name,
                    (x, y),
                    xytext=(5 * side, -9),
                    textcoords="offset points",
                    ha="right" if side < 0 else "left",
                    color=_COLOURS[i],
                    fontsize="small",
                )
        axes.grid(color=_INK, alpha=0.25)
        axes.margins(0.15)
        axes.set_xlim(left=0)
        axes.set(title=title, xlabel=chart.measure, ylabel=height)
    grid[-1].legend(loc="upper left", bbox_to_anchor=(1, 1))
    return _save(lab, chart, figure)


def timelines(
    lab: Lab,
    chart: Chart,
    rows: Sequence[str],
    length: float,
    panels: Mapping[str, Stretches],
) -> str:
    """Shows the time from 0 to `length`. Later kinds cover earlier ones."""
    figure = Figure(figsize=(8, 1 + 1.2 * len(panels)), layout="constrained")
    grid = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (title, kinds) in zip(grid, panels.items(), strict=True):
        for colour, (label, stretches) in zip(_COLOURS, kinds.items(), strict=False):
            places, starts, lengths = ([s[i] for s in stretches] for i in range(3))
            axes.barh(places, lengths, 0.7, left=starts, color=colour, label=label)
        axes.set_yticks(range(len(rows)), rows)
        axes.set(xlim=(0, length), ylim=(len(rows) - 0.5, -0.5))
        axes.set_title(title, loc="left")
    grid[-1].set_xlabel(chart.measure)
    grid[0].legend(loc="upper left", bbox_to_anchor=(1, 1))
    return _save(lab, chart, figure)
