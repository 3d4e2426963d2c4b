"""The findings as a chart."""

from typing import TYPE_CHECKING

from distract._imports import preload
from distract.errors import RunError

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

# Okabe and Ito's, which stay apart for the colour-blind.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
_LONGEST_TOKEN = 32


def plot_findings(findings: "pandas.DataFrame", label_names: dict[str, str], axes: "Axes | None") -> "Axes":
    try:
        preload("matplotlib.pyplot")
        from matplotlib import pyplot
        from matplotlib.lines import Line2D
    except ImportError as error:
        raise ImportError("plot needs matplotlib; install it with pip install matplotlib") from error
    if findings.empty:
        raise RunError("no token could be tested, so there is nothing to draw; see the table intervene/candidates")
    names = [f"{_one_line(finding.token)} ({finding.edit})" for finding in findings.itertuples()]
    if axes is None:
        inches = (5.0 + 0.085 * max(map(len, names)), 1.6 + 0.28 * len(findings))
        _, axes = pyplot.subplots(figsize=inches, layout="constrained")

    directions = [
        f'toward "{label_names.get(label, label)}"' if isinstance(label, str) else "away from the prediction"
        for label in findings["toward"]
    ]
    colours = {name: _COLOURS[index % len(_COLOURS)] for index, name in enumerate(sorted(set(directions)))}
    for position, (finding, direction) in enumerate(zip(findings.itertuples(), directions, strict=True)):
        colour = colours[direction]
        axes.plot([finding.low, finding.high], [position, position], color=colour)
        axes.plot(finding.shift, position, "o", color=colour, markerfacecolor=colour if finding.replicated else "white")

    # Two dollar signs in a token must not be read as mathematics.
    axes.set_yticks(range(len(names)), names, family="monospace", parse_math=False, usetex=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set_xlabel("shift in probability beyond the controls, with its 95% interval")
    keys = [Line2D([], [], marker="o", color=colour, label=_one_line(name)) for name, colour in colours.items()]
    if not findings["replicated"].all():
        keys.append(Line2D([], [], marker="o", color="grey", markerfacecolor="white", label="not replicated"))
    for text in axes.legend(handles=keys, loc="best").get_texts():
        text.set_parse_math(False)
    return axes


def _one_line(text: str) -> str:
    shown = "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
    return shown if len(shown) <= _LONGEST_TOKEN else shown[:_LONGEST_TOKEN] + "…"
