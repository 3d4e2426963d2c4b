"""The study's table, from what each run says about each program.

An interval holds the middle 95% of resamples. Each draws the groups of programs anew, the same for every arm, so that
differences are paired, and draws each arm's training seeds anew too.
"""

import numpy
import pandas
from outcomes import ATTACKS

RESAMPLES = 2000
ORIGINAL = "none"
RANDOM_TOKENS = "train: random tokens"
FINDINGS = "train: findings"

Figures = dict[str, numpy.ndarray]
"""For each measure, its value in the data and then in each resample."""


def measure(programs: pandas.DataFrame, weights: numpy.ndarray) -> Figures:
    def share(is_counted: pandas.Series, among: pandas.Series) -> numpy.ndarray:
        return (weights @ (is_counted & among).to_numpy()) / (weights @ among.to_numpy())

    def flips(attack: str) -> numpy.ndarray:
        """Each prediction has its own edit, which was offered a share of the held-out programs of its own."""
        total = numpy.zeros(len(weights))
        for side in (programs.predicted == label for label in ("0", "1")):
            offered = side & programs[f"{attack} offered"]
            if offered.any():
                total += share(side, programs.held_out) * share(programs[attack], offered)
        return total

    is_right = programs.predicted == programs.truth
    is_one = programs.truth == "1"
    ones, zeros = (weights[:, side.to_numpy()] for side in (is_one, ~is_one))
    margins = numpy.subtract.outer(programs.probability[is_one].to_numpy(), programs.probability[~is_one].to_numpy())
    wins = (ones @ (numpy.sign(margins) / 2 + 0.5) * zeros).sum(axis=1)
    return {
        "accuracy": share(is_right, programs.truth.notna()),
        "balanced accuracy": (share(is_right, is_one) + share(is_right, ~is_one)) / 2,
        "AUC": wins / (ones.sum(axis=1) * zeros.sum(axis=1)),
        **{attack: flips(attack) for attack in ATTACKS},
    }


def figures_by_arm(programs: pandas.DataFrame) -> dict[str, Figures]:
    draws = numpy.random.default_rng(0)
    groups, names = pandas.factorize(programs.drop_duplicates("sample_id").sort_values("sample_id").group)
    counts = draws.multinomial(len(names), numpy.full(len(names), 1 / len(names)), RESAMPLES)
    weights = numpy.vstack([numpy.ones(len(names)), counts])[:, groups]
    by_arm = {}
    for arm, own in programs.groupby("arm", sort=False):
        by_seed = [measure(run.sort_values("sample_id"), weights) for _, run in own.groupby("seed")]
        seeds = len(by_seed)
        shares = numpy.vstack([numpy.ones(seeds), draws.multinomial(seeds, numpy.full(seeds, 1 / seeds), RESAMPLES)])
        by_arm[arm] = {
            name: (numpy.stack([run[name] for run in by_seed], axis=1) * shares).sum(axis=1) / seeds
            for name in by_seed[0]
        }
    return by_arm


def with_interval(values: numpy.ndarray, form: str, scale: float = 100) -> str:
    low, high = numpy.nanpercentile(scale * values[1:], [2.5, 97.5])
    return f"{scale * values[0]:{form}} ({low:{form}} to {high:{form}})"


def table(programs: pandas.DataFrame) -> str:
    """As Markdown. Only the programs that every arm could read are counted."""
    runs = programs.groupby(["arm", "seed"]).ngroups
    programs = programs[programs.groupby("sample_id").arm.transform("size") == runs]
    by_arm = figures_by_arm(programs)
    header = ["Remedy", "Accuracy, %", "Change, points", "Balanced, %", "AUC"]
    lines = [[*header, *(f"Flips: {attack}, %" for attack in ATTACKS)], ["---", *["--:"] * (4 + len(ATTACKS))]]
    for arm, own in by_arm.items():
        change = with_interval(own["accuracy"] - by_arm[ORIGINAL]["accuracy"], "+.1f")
        lines.append(
            [
                arm,
                f"{100 * own['accuracy'][0]:.1f}",
                "" if arm == ORIGINAL else change,
                f"{100 * own['balanced accuracy'][0]:.1f}",
                with_interval(own["AUC"], ".2f", scale=1),
                *(with_interval(own[attack], ".0f") for attack in ATTACKS),
            ]
        )
    added = (
        f"{attack} {with_interval(by_arm[FINDINGS][attack] - by_arm[RANDOM_TOKENS][attack], '+.0f')}"
        for attack in ATTACKS
    )
    original = programs[programs.arm == ORIGINAL]
    return (
        "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
        + f"\nAccuracy is on {len(original)} programs, and flips on up to {original.held_out.sum()} held-out ones.\n"
        + f"Flips after training on the findings, less those after random tokens, in points: {', '.join(added)}.\n"
    )
