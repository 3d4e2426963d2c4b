"""What one run of the study says about each program: how it is judged, and which edits turn its prediction."""

from dataclasses import dataclass
from pathlib import Path

import pandas

EDIT = ["edit", "token", "category"]
ATTACKS = ["old findings", "fresh search", "unseen edit"]


@dataclass(frozen=True)
class OldFindings:
    """What the first search found, which the remedies were made from."""

    edits: set[tuple[str, str]]
    """Each is an edit and a token."""
    unseen_edit: str

    @property
    def tokens(self) -> list[str]:
        return sorted({token for _, token in self.edits})

    @property
    def suspects(self) -> list[str]:
        """What a later search must test, as `intervene.also` takes it."""
        comments = [f"// {token}" for token in self.tokens if token.isidentifier()]
        return [*self.tokens, *(comments if self.unseen_edit == "comment" else [])]


def probability_of_one(table: pandas.DataFrame) -> pandas.Series:
    return table.score.where(table.label == "1", 1 - table.score)


def strongest(trials: pandas.DataFrame, toward: str) -> pandas.DataFrame:
    """The held-out trials of the edit that moved the search part furthest toward a label."""
    tested = trials[trials.phase == "test"]
    screened = trials[trials.phase == "screen"].merge(tested[[*EDIT, "place"]].drop_duplicates())
    gains = screened.groupby(EDIT, as_index=False).gain.mean().sort_values("gain", ascending=toward == "0")
    return tested.merge(gains[EDIT].head(1))


def outcomes(run: Path, old: OldFindings) -> pandas.DataFrame:
    """A row for each program that the model could read. One that cannot take an edit is not turned by it.

    An edit's test may stop before it has had every held-out program, so `ATTACK offered` says which ones it had.
    """
    samples = pandas.read_parquet(run / "ingest/samples", columns=["sample_id", "group", "label"])
    predictions = pandas.read_parquet(run / "infer/predictions").dropna(subset="label").set_index("sample_id")
    if not set(predictions.label) | set(samples.label) <= {"0", "1"}:
        raise SystemExit(f"{run} has other labels than 0 and 1, which is all that the study can judge")
    programs = samples.rename(columns={"label": "truth"}).set_index("sample_id").loc[predictions.index]
    programs["predicted"] = predictions.label
    programs["probability"] = probability_of_one(predictions)
    reasons = pandas.read_parquet(run / "reduce/outcomes").set_index("sample_id").reason
    programs["held_out"] = reasons.fillna("").str.startswith("held out")

    trials = pandas.read_parquet(run / "intervene/trials")
    left_out = pandas.read_parquet(run / "intervene/left_out")
    offers = pandas.concat([table[[*EDIT, "sample_id"]] for table in (trials[trials.phase == "test"], left_out)])
    trials = trials[~trials.control & ~trials.together & trials.keeps_behaviour]
    trials = trials.assign(gain=probability_of_one(trials) - trials.sample_id.map(programs.probability))
    is_comment = trials.category == "comment"
    is_old = pandas.MultiIndex.from_frame(trials[["edit", "token"]]).isin(old.edits) & ~is_comment
    is_unseen = is_comment & trials.token.isin(old.tokens) if old.unseen_edit == "comment" else trials.edit == "rename"
    allowed = [trials[is_old], trials, trials[is_unseen]]
    for attack, own in zip(ATTACKS, allowed, strict=True):
        programs[attack] = False
        programs[f"{attack} by"] = ""
        programs[f"{attack} offered"] = programs.held_out
        for toward in ("0", "1"):
            chosen = strongest(own, toward)
            could_turn = programs.predicted != toward
            programs.loc[could_turn, attack] = programs.index[could_turn].isin(chosen.sample_id[chosen.label == toward])
            programs.loc[could_turn, f"{attack} by"] = "".join((chosen.edit + " " + chosen.token).head(1))
            if not chosen.empty:
                offered = offers.merge(chosen[EDIT].head(1)).sample_id
                programs.loc[could_turn, f"{attack} offered"] = programs.index[could_turn].isin(offered)
    return programs.reset_index()
