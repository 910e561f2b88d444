"""Figures of the exact laws, and of simulations beside them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from wplse_sim.arrays import Floats
from wplse_sim.figures import COLOURS, MARKERS, drawing, literal
from wplse_sim.report.estimates import Estimate, Z
from wplse_sim.theory.exact import ThresholdingLaw, thresholding
from wplse_sim.theory.intervals import half_length
from wplse_sim.theory.tables import NAMES

_ERROR = r"$\sqrt{n}\,(\hat\theta - \theta)$"
_HEIGHT = "density; probability of the atom"
_LOOK = dict(zip(NAMES, zip(COLOURS, ("-", "-.", "--", "-"), strict=False), strict=True))
_AREA: dict[str, Any] = {"color": COLOURS[0], "alpha": 0.5, "linewidth": 0}
_ATOM: dict[str, Any] = {"color": COLOURS[1], "marker": "o", "markersize": 4.5}
_REFERENCE: dict[str, Any] = {"color": "0.25", "linestyle": ":", "linewidth": 1.2}


def _atom(axes: Axes, at: float, mass: float) -> None:
    axes.plot([at, at], [0, mass], markevery=[1], linewidth=1.2, zorder=3, **_ATOM)


def _law(axes: Axes, law: ThresholdingLaw, x: Floats) -> None:
    axes.fill_between(x, law.pdf(x), **_AREA)
    if x[0] < law.atom_location < x[-1] and law.atom > 0.002:
        _atom(axes, float(law.atom_location), float(law.atom))


def _normal(axes: Axes, x: Floats, deviation: float = 1.0) -> None:
    axes.plot(x, thresholding("soft", 1, 0, 0, sigma=deviation).pdf(x), **_REFERENCE)


def _key(figure: Figure, continuous: str, reference: str) -> None:
    handles = [
        Patch(label=continuous, **_AREA),
        Line2D([], [], linestyle="", label=r"atom: $P(\hat\theta = 0)$", **_ATOM),
        Line2D([], [], label=reference, **_REFERENCE),
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=3)


def finite_sample() -> Figure:
    """The four laws at n = 40 and θ = 0.16, for a small and a usual threshold."""
    x = np.linspace(-4, 4, 801)
    with drawing(9.5, 5) as figure:
        grid = figure.subplots(2, 4, sharex=True, sharey="row")
        for row, mu in zip(grid, (0.05, 0.16), strict=True):
            for axes, (kind, name) in zip(row, NAMES.items(), strict=True):
                _normal(axes, x)
                _law(axes, thresholding(kind, 40, 0.16, mu), x)
                axes.set_title(f"{name}, μ = {mu}")
            row[0].set_ylim(bottom=0)
        for axes in grid[-1]:
            axes.set_xlabel(_ERROR)
        figure.supylabel(_HEIGHT, fontsize=9)
        figure.suptitle("The finite-sample law has an atom and is not normal (n = 40, θ = 0.16)")
        _key(figure, "density", "N(0, 1), the sample mean's law")
    return figure


def growing_n() -> Figure:
    """The adaptive Lasso's law from n = 1 to a million at μ = n^(−1/3), for a fixed θ and two that move."""
    x, sizes = np.linspace(-13, 4, 1701), (1, 10, 100, 1000, 10_000, 1_000_000)
    sequences: dict[str, Callable[[int], float]] = {
        "fixed θ = 0.5\nnormal in the limit": lambda n: 0.5,
        "θ = $2/\\sqrt{n}$\nall mass goes to −2": lambda n: 2 / n**0.5,
        "θ = 1.25 μ\nall mass escapes": lambda n: 1.25 * n ** (-1 / 3),
    }
    with drawing(11, 6) as figure:
        grid = figure.subplots(len(sequences), len(sizes), sharex=True, sharey="row")
        for row, (title, theta) in zip(grid, sequences.items(), strict=True):
            for axes, n in zip(row, sizes, strict=True):
                _normal(axes, x)
                _law(axes, thresholding("adaptive", n, theta(n), n ** (-1 / 3)), x)
            row[0].set(ylabel=title, ylim=(0, None))
        for top, bottom, n in zip(grid[0], grid[-1], sizes, strict=True):
            top.set_title(f"n = {n:,}")
            bottom.set_xlabel(_ERROR)
        figure.suptitle("The adaptive Lasso at $\\mu = n^{-1/3}$: the oracle property holds only for fixed θ")
        _key(figure, "density", "N(0, 1), the oracle's law")
    return figure


def risk_curves() -> Figure:
    """n × mean squared error against θ at μ = n^(−1/3)."""
    with drawing(9.5, 3.6) as figure:
        row = figure.subplots(1, 3)
        for axes, n in zip(row, (100, 10_000, 1_000_000), strict=True):
            mu = n ** (-1 / 3)
            theta = np.linspace(-6 * mu, 6 * mu, 601)
            for kind, (colour, style) in _LOOK.items():
                axes.plot(theta, thresholding(kind, n, theta, mu).risk(), style, color=colour, label=NAMES[kind])
            axes.axhline(1, label="sample mean", **_REFERENCE)
            axes.set(title=f"n = {n:,}", xlabel="θ", ylim=(0, None))
            axes.locator_params("x", nbins=5)
        row[0].set_ylabel(r"$n\,E(\hat\theta - \theta)^2$")
        figure.suptitle("Under consistent tuning, $\\mu = n^{-1/3}$, the worst scaled risk grows without bound")
        figure.legend(*row[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def half_lengths() -> Figure:
    """√n × the honest half-length against √n μ, and its excess over soft thresholding's."""
    m = np.linspace(0, 3, 301)
    with drawing(8.5, 3.8) as figure:
        whole, excess = figure.subplots(1, 2)
        for kind, (colour, style) in _LOOK.items():
            whole.plot(m, half_length(kind, 1, m), style, color=colour, label=NAMES[kind])
            excess.plot(m, half_length(kind, 1, m) - half_length("soft", 1, m), style, color=colour)
        whole.axhline(Z, label="sample mean", **_REFERENCE)
        whole.set(xlabel=r"$\sqrt{n}\,\mu$", ylabel=r"$\sqrt{n}\,\times$ half-length", title="The four nearly coincide")
        excess.set(
            xlabel=r"$\sqrt{n}\,\mu$",
            ylabel="excess over soft thresholding",
            title="Their differences (SCAD lies on hard)",
        )
        figure.suptitle("Honest 95% intervals are longer than the sample mean's")
        figure.legend(loc="outside lower center", ncols=5)
    return figure


def marginals(estimates: Mapping[str, Floats], beta: Floats, n: int, deviations: Floats) -> Figure:
    """Each method's simulated marginal laws, beside normal ones with these standard deviations."""
    edges = np.linspace(-5, 5, 51)
    with drawing(9.5, 5) as figure:
        grid = figure.subplots(len(estimates), len(beta), sharex=True, sharey=True, squeeze=False)
        for row, (name, coef) in zip(grid, estimates.items(), strict=True):
            for axes, column, truth, deviation in zip(row, coef.T, beta, deviations, strict=True):
                counts, _ = np.histogram(np.sqrt(n) * (column[column != 0] - truth), edges)
                axes.stairs(counts / len(column) / np.diff(edges), edges, fill=True, **_AREA)
                _normal(axes, np.linspace(-5, 5, 201), deviation)
                if zero := float(np.mean(column == 0)):
                    _atom(axes, -np.sqrt(n) * truth, zero)
            row[0].set(ylabel=f"{literal(name)} μ", ylim=(0, None))
        for j, (top, bottom) in enumerate(zip(grid[0], grid[-1], strict=True), 1):
            top.set_title(rf"$\theta_{j}$ = {beta[j - 1]:.3g}")
            bottom.set_xlabel(rf"$\sqrt{{n}}\,(\hat\theta_{j} - \theta_{j})$")
        figure.suptitle(f"The adaptive Lasso with four correlated regressors (n = {n})")
        _key(figure, "simulated density", "least squares, the oracle's law")
    return figure


def oracle_property(
    sizes: Floats, risk: Mapping[str, Estimate], correct: Mapping[str, Estimate], sandwich: float, oracle: float
) -> Figure:
    """Each method's scaled error and correct selection as n grows, with 95% Monte Carlo intervals."""
    with drawing(9, 4) as figure:
        left, right = figure.subplots(1, 2)
        for axes, curves in ((left, risk), (right, correct)):
            for i, (name, curve) in enumerate(curves.items()):
                bars, apart = np.abs([curve.low, curve.high] - curve.value), 1.04 ** (i - (len(curves) - 1) / 2)
                axes.errorbar(sizes * apart, curve.value, bars, marker=MARKERS[i], markersize=4, label=literal(name))
            axes.set(xscale="log", xlabel="n")
            axes.set_xticks(sizes, [f"{n:,.0f}" for n in sizes])
            axes.minorticks_off()
        for name, limit in (("sandwich", sandwich), ("oracle", oracle)):
            left.axhline(limit, **_REFERENCE)
            left.annotate(name, (0.01, limit), (0, -10), left.get_yaxis_transform(), "offset points", color="0.3")
        left.set(title="n × squared error of the non-zero coefficients", ylim=(0, None))
        right.set(title="Probability of correct selection", ylim=(0, 1.03))
        figure.suptitle("Weighted estimators approach the oracle variance, and unweighted ones the sandwich")
        figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
