"""The scoreboard's chart: the error ratio against the time of a fit."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from benchmarks.markup import Sheet
from benchmarks.sixteen_sets import ENGLISH, SETS
from benchmarks.suite_tables import standings

_OURS = "TextClassifier()", "The accurate preset"


def draw(sheet: Sheet, path: Path) -> None:
    """Write an SVG file, whose bytes follow from the results alone."""
    figure = Figure(figsize=(9, 4), layout="constrained")
    axes = figure.subplots(1, 2, sharex=True, sharey=True)
    titles = f"All {len(SETS)} sets", f"The {len(ENGLISH)} in English"
    for ax, title, sets in zip(axes, titles, (SETS, ENGLISH), strict=True):
        for name, own in standings(sheet, sets).items():
            point, is_ours = (own.fit_time, own.error_ratio), name in _OURS
            colour = "C0" if is_ours else "0.35"
            ax.scatter(*point, marker="o" if is_ours else "s", color=colour, zorder=2)
            style = {"ha": "center", "color": colour, "weight": "bold" if is_ours else "normal"}
            ax.annotate(name, point, (0, 7), textcoords="offset points", fontsize=9, **style)
        ax.set(title=title, xscale="log", xlabel="Time of a fit, against the baseline's")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()
        ax.margins(0.2, 0.12)
        ax.grid(alpha=0.25)
    axes[0].set_ylabel("Error ratio (lower is better)")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "sknbon"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
