"""The three-panel residual figure."""

import numpy as np
from matplotlib.figure import Figure

from wplse_sim.arrays import Floats
from wplse_sim.figures import COLOURS, drawing, literal

MOST_POINTS = 5000

Points = tuple[Floats, Floats]


def residual_figure(
    before: Points, variance: Points, after: Points, labels: tuple[str, str] = ("Fitted value", "Fitted value")
) -> Figure:
    """The unweighted residuals, their squares with the fitted variance, and the residuals divided by σ̂.

    Each pair is (horizontal, vertical), with one entry per row. `labels` name the outer and the middle horizontal axes.
    """
    n, (index, fitted) = len(before[0]), variance
    shown = np.random.default_rng(0).permutation(n)[:MOST_POINTS]
    shown = shown[np.argsort(index[shown])]
    dots = {"s": 9 if n < 1000 else 3, "alpha": 0.55, "linewidths": 0}
    with drawing(10, 3.3) as figure:
        left, middle, right = figure.subplots(1, 3)
        for axes, (x, y) in ((left, before), (right, after)):
            axes.scatter(x[shown], y[shown], **dots)
            axes.axhline(0, color="black", linewidth=0.6)
        middle.scatter(index[shown], before[1][shown] ** 2, **dots)
        # A variance that follows something else than this axis is no curve over it.
        curve = np.abs(np.diff(fitted[shown])).sum() <= 5 * np.ptp(fitted)
        style = "-" if curve else "."
        middle.plot(index[shown], fitted[shown], style, color=COLOURS[1], markersize=3, label="Fitted variance")
        middle.legend()
        outer, inner = map(literal, labels)
        left.set(title="Before weighting", xlabel=outer, ylabel="Residual")
        middle.set(title="The variance model", xlabel=inner, ylabel="Squared residual")
        right.set(title="After weighting", xlabel=outer, ylabel="Residual / fitted σ")
        if n > MOST_POINTS:
            figure.supxlabel(f"{MOST_POINTS:,} of the {n:,} rows, drawn at random", fontsize=8)
    return figure
