"""The report's chart of the findings, on matplotlib's axes. The native module gives its words and colours."""

from typing import TYPE_CHECKING, Any

from distract._imports import preload
from distract.errors import RunError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_findings(chart: dict[str, Any], ranks: set[int], axes: "Axes | None") -> "Axes":
    try:
        preload("matplotlib.pyplot")
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plot needs matplotlib; install it with pip install matplotlib") from error
    if not ranks:
        raise RunError("no token could be tested, so there is nothing to draw; see the table intervene/candidates")

    # From the top down. A heading has no row.
    lines: list[tuple[str, dict[str, Any] | None]] = []
    for group in chart["groups"]:
        rows = [(f"{row['label']} ({row['detail']})", row) for row in group["rows"] if row["rank"] in ranks]
        if rows:
            lines += [(group["heading"], None), *rows]
    names = [name for name, _ in lines]
    if axes is None:
        inches = (5.0 + 0.085 * max(map(len, names)), 1.6 + 0.28 * len(lines))
        _, axes = pyplot.subplots(figsize=inches, layout="constrained")

    # Two dollar signs in a token must not be read as mathematics.
    axes.set_yticks(range(len(names)), names, family="monospace", parse_math=False, usetex=False)
    for position, (label, (_, row)) in enumerate(zip(axes.get_yticklabels(), lines, strict=True)):
        if row is None:
            label.set(fontfamily="sans-serif", fontweight="bold")
            continue
        shift, colour = row["estimate"], row["colour"]
        axes.plot([shift["low"], shift["high"]], [position, position], color=colour)
        axes.plot(shift["value"], position, "o", color=colour, markerfacecolor=colour if row["is_filled"] else "white")
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set_xlabel(f"{chart['axis']}, with its 95% interval")
    return axes
